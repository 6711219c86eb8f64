// How the runtime calls a kernel: its arguments as 64-bit words, in the order of its template's parameters, and
// scratch.
#pragma once

#include "ir/spec/key.hpp"

namespace nkjit::spec {

/// The words of a `!tile.matrix` or a `!tile.pack`.
struct OperandWords {
    std::uint64_t address; // Of cell (0, 0), or of a pack's first panel.
    std::uint64_t stride;  // Bytes from row to row, or from panel to panel.
    std::uint64_t rows;    // Packing reads zeros past it. A pack's rows are the columns of the product.

    // Only a matrix of a block-scaled dtype has these. A pack keeps its own.
    std::uint64_t scales = 0;       // The address of row 0's. Rows are `stride` over the bytes of a block apart.
    std::uint64_t tensor_scale = 0; // The address of an f32, or 0 for a scale of 1.
};

/// For a packed product, and for a symmetric one, where `b` is `a` again. Neither window is empty.
struct ProductArguments {
    OperandWords a, b, c;
    std::uint64_t rows_begin, rows_end, columns_begin, columns_end, depth;
};

/// For dots_pack. The window that has the last column runs on to the end of its panel, which zeroes the padding.
struct PackArguments {
    OperandWords b, pack;
    std::uint64_t columns_begin, columns_end, depth;
};

/// For peak, which runs `iterations` x `peak_sums` instructions.
struct PeakArguments {
    std::uint64_t iterations;
};
inline constexpr unsigned peak_sums = 24;

/// Of any kernel's arguments. CUDA and Metal take 4 KiB by value, with a few words of their own.
inline constexpr std::size_t most_argument_words = 480;

/// A GPU kernel's push constants. Its workgroup (x, y) computes tile (first_x + x, first_y + y), so a grid of any size
/// can be dispatched in slices. Tile x starts at the multiple of Launch::tile_columns at or before `columns_begin`,
/// plus x tiles, and tile y at `rows_begin` plus y tiles.
///
/// Drivers end a long invocation, so the grid runs once for each Launch::depth_span of the depth, and at least once,
/// with a barrier between the runs. A search has more spans and a larger carry: see SearchSpans.
struct GpuDispatch {
    std::uint64_t arguments; // Their address on the device, a multiple of 8.
    std::uint32_t first_x, first_y;
    std::uint32_t span;
    std::uint32_t unused = 0;
    std::uint64_t carry = 0; // With several spans, the address of Launch::carry_bytes for each tile. A multiple of 8.
};

/// A CUDA kernel takes all by value, so that a graph can hold its launch: `first_x`, `first_y`, `span` and `carry`, the
/// launch's tensor maps, and then the words of its arguments, up to the last that it reads.
inline constexpr unsigned cuda_dispatch_parameters = 4;

/// CPU kernels keep their buffers in `scratch`: `scratch_alignment`-aligned, and at least `least_scratch_bytes` long.
using CpuKernel = void (*)(void const *arguments, void *scratch, std::uint64_t scratch_bytes);

inline constexpr std::uint64_t scratch_alignment = 128;

/// What a call with no workspace takes from its stack. A 256 KiB thread keeps room for frames and the caller.
inline constexpr std::uint64_t least_scratch_bytes = std::uint64_t{128} << 10;

/// The workspace worth having for `rows` rows of A: 0, or more than `least_scratch_bytes`. It lets a block hold more
/// rows, so that B is read fewer times. It does not depend on the capability, so it suits a pack of any.
constexpr std::uint64_t workspace_bytes(Dtype const &dtype, std::uint64_t rows, std::uint64_t depth) {
    constexpr std::uint64_t most = std::uint64_t{512} << 10;                     // Half of a common L2 cache.
    std::uint64_t const staged_bits = std::min(dtype.sum->bits, 4 * dtype.bits); // At most, for an element.
    std::uint64_t const staged = std::min(rows, most) * std::min(depth, 8 * most) * staged_bits / 8;
    return staged > least_scratch_bytes ? most : 0;
}

} // namespace nkjit::spec
