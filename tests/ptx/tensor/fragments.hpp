// Which lane and register hold which part of a matrix, for `mma` and for each warp's 16 rows of a `wgmma`.
#pragma once

#include "reader/decoder.hpp"
#include "tensor/product.hpp"

namespace ptx {

using Fragment = std::vector<Reg>;

/// Takes `m16n8k16` into the product.
void take_shape(Decoder &d, Product &product);

Fragment decode_factor(Decoder &d, std::size_t index, Product const &product, int rows);
/// With Access::write, as destinations.
Fragment decode_sums(Decoder &d, std::size_t index, Product const &product, Access access);

/// `rows` is m for A and n for B.
void gather_factor(Warp const &warp, Fragment const &fragment, Product const &product, int rows, Factor &factor);
void gather_sums(Warp const &warp, Fragment const &fragment, Product const &product, Sums &sums);
void scatter_sums(Warp const &warp, Fragment const &fragment, Product const &product, Sums const &sums);

} // namespace ptx
