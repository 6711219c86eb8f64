// Converts a matrix to another dtype, or finds the tensor scale to convert it under.
#include "ir/spec/cast.hpp"

#include "templates/kernel_builder.hpp"
#include "templates/templates.hpp"

namespace nkjit::templates {

void build_cast(mlir::ModuleOp module, spec::Key const &key) {
    spec::Dtype const &from_dtype = *spec::dtype_with_code(key.a_dtype);
    spec::Dtype const &to_dtype = *spec::dtype_with_code(key.b_dtype);
    spec::Dtype const &widest = spec::f32.holds(from_dtype) ? spec::f32 : spec::f64;
    spec::Dtype const &exact = from_dtype.is_float() ? widest : spec::i32;
    bool const swaps = key.verb == spec::Verb::swapped_cast;

    KernelBuilder kernel(module, key);
    auto const from = kernel.matrix("from", from_dtype);
    auto const to = kernel.matrix("to", to_dtype);
    auto const rows = kernel.window("rows");
    auto const depth = kernel.extent("depth", key.depth);

    auto const tile = kernel.grid(rows)[0];
    auto codes = kernel.load(from, tile, depth);
    if (key.verb == spec::Verb::tensor_scale) {
        kernel.fit_tensor_scale(kernel.decode(codes, exact), to);
        return;
    }
    if (swaps && spec::has_nibbles(from_dtype)) codes = kernel.swap_nibbles(codes);
    if (!spec::copies_codes(from_dtype, to_dtype)) {
        auto const values = kernel.decode(codes, exact);
        auto const times = from_dtype.has_tensor_scale ? kernel.tensor_scale(from, tile) : nullptr;
        auto const under = to_dtype.has_tensor_scale ? kernel.tensor_scale(to, tile) : nullptr;
        codes = kernel.encode(values, to_dtype, times, under);
        if (swaps && spec::has_nibbles(to_dtype)) codes = kernel.swap_nibbles(codes);
    }
    kernel.store(codes, to, tile, depth);
}

} // namespace nkjit::templates
