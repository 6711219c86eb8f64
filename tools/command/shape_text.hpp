// A shape as people type it.
#pragma once

#include "tools/common/shape.hpp"

#include <charconv>
#include <optional>
#include <string_view>

namespace nkjit::command {

/// "128x4096x768". Empty unless it is three sizes, each from 1 to INT64_MAX.
inline std::optional<common::Shape> read_shape(std::string_view text) {
    common::Shape shape{};
    char const *next = text.data(), *const end = next + text.size();
    for (std::uint64_t *size : {&shape.rows, &shape.columns, &shape.depth}) {
        if (size != &shape.rows) {
            if (next == end || (*next != 'x' && *next != 'X')) return std::nullopt;
            ++next;
        }
        auto const [stop, error] = std::from_chars(next, end, *size);
        if (error != std::errc{} || *size == 0 || *size > INT64_MAX) return std::nullopt;
        next = stop;
    }
    return next == end ? std::optional(shape) : std::nullopt;
}

} // namespace nkjit::command
