// Copies B's codes into a pack, beside the sums over each of its rows that products would otherwise repeat.
#include "templates/kernel_builder.hpp"
#include "templates/templates.hpp"

namespace nkjit::templates {

void build_pack(mlir::ModuleOp module, spec::Key const &key) {
    spec::Dtype const &dtype = *spec::dtype_with_code(key.b_dtype);

    KernelBuilder kernel(module, key);
    auto const b = kernel.matrix("b", dtype);
    auto const pack = kernel.pack("pack", dtype, key.layout);
    auto const columns = kernel.window("columns");
    auto const depth = kernel.extent("depth", key.depth);

    auto const tile = kernel.grid(columns)[0];
    auto const codes = kernel.load(b, tile, depth);
    kernel.store(codes, pack, tile, depth);
    auto const values = kernel.decode(codes, *dtype.sum);
    auto const keep = [&](tile::Reduction field) {
        kernel.store_field(field, kernel.reduce(field, values), pack, tile);
    };
    keep(tile::Reduction::squares);
    if (spec::PackLayout::keeps_sums(dtype)) keep(tile::Reduction::sum);
}

} // namespace nkjit::templates
