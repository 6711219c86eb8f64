#include "tests/support/documented_pack.hpp"

#include <algorithm>
#include <bit>

namespace nkjit::test {
namespace {

constexpr std::size_t header_bytes = 128, panel_columns = 64;

void append(Bytes &bytes, std::uint64_t value, std::size_t size) {
    for (std::size_t index = 0; index != size; ++index) bytes.push_back(value >> (8 * index));
}

/// Appends `size` bytes for each column of the panel that starts at `first`, and zeros for those past the last.
void append_field(Bytes &bytes, Operand const &b, std::size_t first, std::size_t size, auto const &value_of) {
    for (std::size_t column = first; column != first + panel_columns; ++column)
        append(bytes, column < b.rows ? value_of(column) : 0, size);
}

void append_slab(Bytes &bytes, Operand const &b, Buffer const &codes, std::size_t first, std::size_t begin,
                 std::size_t end, std::size_t group) {
    Format const &format = *b.format;
    for (std::size_t block = format.blocks(begin); block != format.blocks(end); ++block)
        append_field(bytes, b, first, 1,
                     [&](std::size_t column) { return block < format.blocks(b.depth) ? b.scale(column, block) : 0; });
    std::size_t const row_bytes = format.bytes(b.depth), group_bytes = format.bytes(group);
    for (std::size_t step = format.bytes(begin); step != format.bytes(end); step += group_bytes)
        for (std::size_t column = first; column != first + panel_columns; ++column)
            for (std::size_t index = step; index != step + group_bytes; ++index)
                bytes.push_back(column < b.rows && index < row_bytes ? codes.row(column)[index] : 0);
}

} // namespace

std::vector<std::uint64_t> exact_norms(Operand b) {
    b.tensor_scale.reset();
    std::vector<std::uint64_t> norms;
    for (std::size_t row = 0; row != b.rows; ++row) {
        double norm = 0;
        for (double const value : b.slice(row, row + 1).values()) norm += value * value;
        norms.push_back(!b.format->is_float()         ? static_cast<std::uint64_t>(norm)
                        : b.format->result_bytes == 8 ? std::bit_cast<std::uint64_t>(norm)
                                                      : std::bit_cast<std::uint32_t>(static_cast<float>(norm)));
    }
    return norms;
}

Bytes documented_pack(Operand const &b, std::vector<std::uint64_t> const &norms, nk_capability_t mask,
                      std::size_t group) {
    Format const &format = *b.format;
    Bytes bytes{'N', 'K', 'J', 'D', 'O', 'T', 'S', 0};
    append(bytes, 1, 4);
    append(bytes, format.dtype, 4);
    append(bytes, mask, 8);
    append(bytes, b.rows, 8);
    append(bytes, b.depth, 8);
    append(bytes, panel_columns, 2);
    append(bytes, group, 2);
    bytes.resize(header_bytes);

    auto const sum_of = [&](std::size_t column) {
        double sum = 0;
        for (double const value : b.slice(column, column + 1).values()) sum += value;
        return static_cast<std::int64_t>(sum);
    };
    auto const tensor_scale = std::bit_cast<std::uint32_t>(b.depth ? b.tensor_scale.value_or(1) : 1);
    Buffer const codes = b.place();
    std::size_t const slab = std::max(group, format.block());
    for (std::size_t first = 0; first < b.rows; first += panel_columns) {
        append_field(bytes, b, first, format.result_bytes, [&](std::size_t column) { return norms[column]; });
        if (format.is_any_of(nk_i8_k | nk_u8_k)) append_field(bytes, b, first, 4, sum_of);
        if (format.dtype == nk_nvfp4_k) append_field(bytes, b, first, 4, [&](std::size_t) { return tensor_scale; });
        for (std::size_t begin = 0; begin < b.depth; begin += slab)
            append_slab(bytes, b, codes, first, begin, begin + slab, group);
    }
    return bytes;
}

std::string difference(Bytes const &got, Bytes const &wanted) {
    if (got.size() != wanted.size()) return std::to_string(got.size()) + " bytes, not " + std::to_string(wanted.size());
    auto const [left, right] = std::ranges::mismatch(got, wanted);
    if (left == got.end()) return "";
    return "byte " + std::to_string(left - got.begin()) + " is " + std::to_string(*left) + ", not " +
           std::to_string(*right);
}

} // namespace nkjit::test
