// What the library says: the last error and the log. Nothing here allocates or throws, so it can report a full heap.
#pragma once

#include "runtime/exports.hpp"

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace nkjit {

/// One part of a sentence: text, or a number in decimal.
struct Piece {
    std::string_view text;
    std::uint64_t number = 0;
    bool is_number = false;

    Piece(char const *words) : text(words) {}
    Piece(std::string_view words) : text(words) {}
    Piece(std::uint64_t value) : number(value), is_number(true) {}
};

/// Makes the joined `pieces` this thread's last error, logs it, and returns `status`.
[[gnu::cold]] nk_status_t fail_with(nk_status_t status, std::initializer_list<Piece> pieces) noexcept;

/// Out of line, so that a check that passes sets up no sentence.
template <typename... Pieces>
[[gnu::cold, gnu::noinline]] nk_status_t fail(nk_status_t status, Pieces... pieces) noexcept {
    return fail_with(status, {Piece(pieces)...});
}

/// Writes the joined `pieces` to stderr as one line, if NUMKONG_JIT_LOG asks for it.
void log_line(std::initializer_list<Piece> pieces) noexcept;

/// Writes such a line unasked. It is for a setting that cannot be honoured, where no call fails to say so.
void warn(std::initializer_list<Piece> pieces) noexcept;

/// Text that converts to a Piece and lives as long as the expression that holds it.
struct ShortText {
    std::array<char, 160> characters{};

    operator Piece() const { return characters.data(); }
};

/// "0x1f".
ShortText in_hex(std::uint64_t number) noexcept;

/// "0x8001 (serial,haswell)".
ShortText describe_mask(nk_capability_t mask) noexcept;

} // namespace nkjit

/// Leaves the function with the status of `call`, unless that is success.
#define NKJIT_TRY(call)                                                                                                \
    do {                                                                                                               \
        if (nk_status_t const tried = (call); tried != nk_success_k) [[unlikely]]                                      \
            return tried;                                                                                              \
    } while (false)
