#include "tools/command/gather.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace nkjit::command {
namespace {

bool is_row_major(Array const &array) {
    std::uint64_t const bytes = array.dtype->bytes(), count = array.units_in_row();
    return (array.steps.back() == bytes || count == 1) && is_dense(array.row_axes, count * bytes);
}

/// Where the units of one row lie.
struct Units {
    unsigned char const *first;
    std::uint64_t step, count;
};

Units units_of(Array const &array, std::uint64_t row) {
    return {array.data + offset_of(array.row_axes, row), array.steps.back(), array.units_in_row()};
}

template <unsigned bytes>
void copy_units(Units from, bool big_endian, unsigned char *to) {
    for (std::uint64_t index = 0; index != from.count; ++index) {
        std::uint64_t unit = 0;
        std::memcpy(&unit, from.first + index * from.step, bytes);
        if (big_endian) unit = __builtin_bswap64(unit) >> (64 - 8 * bytes);
        std::memcpy(to + index * bytes, &unit, bytes);
    }
}

/// `to` is cleared.
void pair_nibbles(Units from, unsigned char *to) {
    for (std::uint64_t index = 0; index != from.count; ++index)
        to[index / 2] |= (from.first[index * from.step] & 0xF) << (index % 2 ? 0 : 4);
}

} // namespace

std::optional<Matrix> view_in_place(Array const &array, std::uint64_t depth) {
    bool const aligned = reinterpret_cast<std::uintptr_t>(array.data) % array.dtype->bytes() == 0;
    if (depth != array.depth || !is_row_major(array) || array.big_endian || !aligned ||
        array.nibbles == Nibbles::one_a_byte || !array.is_padding.empty())
        return std::nullopt;
    nk_nvfp4_ref_t const parts{const_cast<unsigned char *>(array.data), nullptr, nullptr};
    return Matrix{array.dtype, array.rows, depth, array.dtype->bytes(depth), parts, array.file};
}

void gather(Array const &array, std::uint64_t first_row, Matrix const &to) {
    constexpr std::array copiers{copy_units<1>, copy_units<2>, copy_units<4>, copy_units<8>};
    auto const copy = copiers[std::countr_zero(array.dtype->bytes())];
    std::fill(to.codes(0), to.codes(to.rows), 0);
    for (std::uint64_t row = 0; row != to.rows; ++row) {
        if (!array.is_padding.empty() && array.is_padding[first_row + row]) continue;
        Units const units = units_of(array, first_row + row);
        if (array.nibbles == Nibbles::one_a_byte)
            pair_nibbles(units, to.codes(row));
        else
            copy(units, array.big_endian, to.codes(row));
    }
}

} // namespace nkjit::command
