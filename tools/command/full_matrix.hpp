// Every cell of a product.
#pragma once

#include "tools/command/product.hpp"

namespace nkjit::command {

/// `cells` is a row-major matrix of the product's extent and result type.
void write_full_matrix(Product const &product, void *cells, unsigned threads);

} // namespace nkjit::command
