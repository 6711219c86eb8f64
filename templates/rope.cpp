// Rotates channels i and i + depth / 2 of every head by their token's angle.
#include "templates/kernel_builder.hpp"
#include "templates/templates.hpp"

namespace nkjit::templates {

void build_rope(mlir::ModuleOp module, spec::Key const &key) {
    spec::Dtype const &dtype = *spec::dtype_with_code(key.a_dtype);

    KernelBuilder kernel(module, key);
    auto const x = kernel.matrix("x", dtype);
    auto const cosines = kernel.matrix("cos", spec::f32);
    auto const sines = kernel.matrix("sin", spec::f32);
    auto const y = kernel.matrix("y", dtype);
    auto const tokens = kernel.window("tokens");
    auto const heads = kernel.number("heads");
    auto depth = kernel.extent("depth", key.depth).getDefiningOp<tile::RangeOp>();
    mlir::Value const half = kernel.arithmetic(depth.getEnd()) >> 1;
    mlir::Value const low = kernel.make<tile::RangeOp>("low", depth.getBegin(), half, nullptr, nullptr);
    mlir::Value const high = kernel.make<tile::RangeOp>("high", half, depth.getEnd(), nullptr, nullptr);

    auto const tile = kernel.open<tile::HeadwiseOp>({"rows", "row_tokens"}, tokens, heads, depth.getResult());
    auto const read = [&](mlir::Value matrix, mlir::Value rows, mlir::Value columns) {
        return kernel.arithmetic(kernel.decode(kernel.load(matrix, rows, columns), spec::f32));
    };
    auto const write = [&](Tile values, mlir::Value columns) {
        kernel.store(kernel.encode(values, dtype, nullptr, nullptr), y, tile[0], columns);
    };
    // One operation to a statement, since C++ leaves the order of operands open.
    Tile const first = read(x, tile[0], low), second = read(x, tile[0], high);
    Tile const cos = read(cosines, tile[1], low), sin = read(sines, tile[1], low);
    Tile const first_cos = first * cos, first_sin = first * sin;
    write(first_cos - second * sin, low);
    write(first_sin + second * cos, high);
}

} // namespace nkjit::templates
