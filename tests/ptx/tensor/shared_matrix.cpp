#include "tensor/shared_matrix.hpp"

#include "tensor/product.hpp"

#include <cstring>

namespace ptx {
namespace {

constexpr u32 chunk_bytes = 16;
constexpr u64 offset_field = 0x3FFF, base_offset_field = u64{7} << 49;

[[noreturn]] void reject_descriptor(int lane, u64 descriptor, char const *why) {
    throw Fault(FaultKind::illegal, lane, "the matrix descriptor " + hex(descriptor) + " " + why);
}

} // namespace

SharedMatrix::SharedMatrix(int lane, u64 descriptor, u64 other_fields, bool transposed, u32 width)
    : start_((descriptor & offset_field) * chunk_bytes), leading_((descriptor >> 16 & offset_field) * chunk_bytes),
      stride_((descriptor >> 32 & offset_field) * chunk_bytes), width_(width), transposed_(transposed) {
    if (descriptor & base_offset_field) reject_descriptor(lane, descriptor, "has a base offset, which is not modelled");
    if (descriptor & ~(offset_field | offset_field << 16 | offset_field << 32 | other_fields))
        reject_descriptor(lane, descriptor, "sets bits that are reserved or not modelled");
    // Without a base offset the pattern starts at a multiple of its size, and a matrix starts in its first 128 bytes.
    if (start_ % (8 * width) >= 128) reject_descriptor(lane, descriptor, "starts in the middle of a swizzle pattern");
}

SharedMatrix SharedMatrix::of_wgmma(int lane, u64 descriptor, bool transposed) {
    constexpr std::array<u32, 4> widths{16, 128, 64, 32};
    return {lane, descriptor, u64{3} << 62, transposed, widths[descriptor >> 62]};
}

SharedMatrix SharedMatrix::of_tcgen05(int lane, u64 descriptor, bool transposed) {
    // But for this bit, the modes that are modelled are written as for wgmma.
    constexpr u64 version = u64{1} << 46;
    if (!(descriptor & version)) reject_descriptor(lane, descriptor, "lacks bit 46");
    return of_wgmma(lane, descriptor ^ version, transposed);
}

u32 SharedMatrix::address(u32 line, u32 along) const {
    // An atom is eight lines of `width_` bytes. The two offsets lead to the next atom in each direction.
    bool const swizzled = width_ > chunk_bytes;
    u32 const across_atoms = transposed_ && !swizzled ? leading_ : stride_;
    u32 const along_atoms = transposed_ && !swizzled ? stride_ : leading_;
    u32 const offset = swizzled && !transposed_ ? along : along / width_ * along_atoms + along % width_;
    return swizzle(start_ + line / 8 * across_atoms + line % 8 * width_ + offset, width_);
}

void SharedMatrix::read(Warp &warp, int lane, Rows const &rows, u8 *to, std::vector<Span> &held) const {
    auto const chunk = [&](u32 line, u32 along) {
        Span const span{address(line, along), rows.packed_bits ? rows.packed_bits * 2 : chunk_bytes};
        std::byte const *bytes = warp.block->shared.begin_async(warp, lane, span.address, span.size, chunk_bytes,
                                                                Access::read, Proxy::async);
        held.push_back(span);
        return bytes;
    };
    std::ptrdiff_t const size = rows.element_bytes, pitch = rows.bytes;
    if (transposed_) {
        int const per_chunk = chunk_bytes / size;
        for (int k = 0; k < pitch / size; ++k)
            for (int row = 0; row < rows.count; row += per_chunk) {
                std::byte const *from = chunk(k, (rows.first + row) * size);
                for (int i = 0; i < per_chunk; ++i)
                    std::memcpy(to + (row + i) * pitch + k * size, from + i * size, size);
            }
        return;
    }
    for (int row = 0; row < rows.count; ++row)
        for (int along = 0; along < pitch; along += chunk_bytes, to += chunk_bytes) {
            std::byte const *from = chunk(rows.first + row, along);
            if (rows.packed_bits)
                spread_elements(from, rows.packed_bits, padding_below(rows.packed_bits), to);
            else
                std::memcpy(to, from, chunk_bytes);
        }
}

} // namespace ptx
