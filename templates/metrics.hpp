// Each distance, as the epilogue of a product.
#pragma once

#include "templates/tile_arithmetic.hpp"

namespace nkjit::templates {

/// The distances for the dots `d`, the squared norms `p` of the rows, and those `q` of the columns, all summed in
/// `sum`.
Tile distances(spec::Metric metric, Tile d, Tile p, Tile q, spec::Dtype const &sum);

} // namespace nkjit::templates
