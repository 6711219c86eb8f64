// C = A x B^T. A symmetric product is the same, with B read from a plain matrix and the grid under a band.
#include "templates/kernel_builder.hpp"
#include "templates/templates.hpp"

namespace nkjit::templates {

void build_product(mlir::ModuleOp module, spec::Key const &key) {
    bool const symmetric = key.verb == spec::Verb::dots_symmetric;
    spec::Dtype const &b_dtype = *spec::dtype_with_code(key.b_dtype);
    spec::Dtype const &sum = *spec::dtype_with_code(key.sum_dtype);

    KernelBuilder kernel(module, key);
    auto const a = kernel.matrix("a", *spec::dtype_with_code(key.a_dtype));
    auto const b = symmetric ? kernel.matrix("b", b_dtype) : kernel.pack("b", b_dtype, key.layout);
    auto const c = kernel.matrix("c", *spec::dtype_with_code(key.result_dtype));
    auto const rows = kernel.window("rows", spec::row_classes[key.row_class]);
    auto const columns = kernel.window("columns", spec::column_classes[key.column_class]);
    auto const depth = kernel.extent("depth", key.depth);

    auto const tile = symmetric ? kernel.grid({rows, columns}, kernel.upper_band()) : kernel.grid({rows, columns});
    auto const a_values = kernel.decode(kernel.load(a, tile[0], depth), sum);
    auto const b_values = kernel.decode(kernel.load(b, tile[1], depth), sum);
    kernel.store(kernel.dot(a_values, b_values), c, tile[0], tile[1]);
}

} // namespace nkjit::templates
