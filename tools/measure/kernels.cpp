#include "tools/measure/kernels.hpp"

#include <cstring>

namespace nkjit::measure {
namespace {

common::Kernels kernels_for(Problem const &problem, spec::Metric metric = spec::Metric::dots) {
    return common::find_kernels(metric, problem.dtype, problem.capability);
}

Contender unchecked_packing(std::string name, Problem const &problem, Pack const &pack) {
    return calling(std::move(name), problem.capability,
                   [&problem, pack, kernel = kernels_for(problem).pack, b = problem.b.operand()] {
                       Shape const shape = problem.shape;
                       return kernel(b.pointer(), shape.columns, shape.depth, problem.b.stride, pack.buffer.get(), 0,
                                     shape.columns, stream());
                   });
}

} // namespace

Pack pack_for(Problem const &problem) {
    nk_size_t bytes = 0;
    check(kernels_for(problem).pack_size(problem.shape.columns, problem.shape.depth, &bytes));
    Pack pack{allocate(bytes, problem.capability.mask()), bytes};
    unchecked_packing({}, problem, pack).run(1);
    return pack;
}

Contender packing(std::string name, Problem const &problem, Pack const &pack) {
    // A pack is right if a product with it is.
    Contender contender = unchecked_packing(std::move(name), problem, pack);
    std::memset(pack.buffer.get(), 0, pack.bytes);
    contender.run(1);
    packed_product(contender.name, problem, spec::Metric::dots, pack, Workspace::reported);
    return contender;
}

Contender packed_product(std::string name, Problem const &problem, spec::Metric metric, Pack const &pack,
                         Workspace workspace, common::FindKernel library) {
    common::Kernels const kernels = common::find_kernels(metric, problem.dtype, problem.capability, library);
    Shape const shape = problem.shape;
    nk_size_t bytes = 0;
    if (workspace == Workspace::reported)
        check(kernels.packed_workspace_size(shape.rows, shape.columns, shape.depth, &bytes));
    Buffer const scratch = allocate(bytes, problem.capability.mask());
    auto call = [=, &problem, a = problem.a.operand(), c_stride = problem.result_stride()] {
        return kernels.packed(a.pointer(), pack.buffer.get(), problem.c.get(), shape.rows, shape.columns, shape.depth,
                              problem.a.stride, c_stride, scratch.get(), bytes, stream());
    };
    return problem.checked(calling(std::move(name), problem.capability, std::move(call)),
                           spec::product_verb(metric, spec::Form::packed));
}

Contender fused_product(std::string name, Problem const &problem, Pack const &pack, Workspace workspace) {
    nk_jit_formula_t const formula = common::c_formula(problem.formula);
    nk_capability_t const mask = problem.capability.mask();
    Shape const shape = problem.shape;
    nk_size_t bytes = 0;
    if (workspace == Workspace::reported)
        check(nk_jit_fused_workspace_size(&formula, shape.rows, shape.depth, mask, &bytes));
    Buffer const scratch = allocate(bytes, mask);
    if (!spec::is_search(problem.formula.verb)) {
        auto call = [=, &problem, a = problem.a.operand()] {
            return nk_jit_fused_packed(&formula, a.pointer(), pack.buffer.get(), problem.c.get(), shape.rows,
                                       shape.columns, shape.depth, problem.a.stride, problem.result_stride(), 0,
                                       shape.columns, scratch.get(), bytes, mask, stream());
        };
        return problem.checked(calling(std::move(name), problem.capability, std::move(call)), problem.formula.verb);
    }

    std::uint64_t const places = shape.rows * searched_places;
    auto const indices = std::reinterpret_pointer_cast<nk_i64_t>(allocate(places * sizeof(nk_i64_t), mask));
    Buffer const values = allocate(problem.formula.result->bytes(places), mask);
    Contender contender = calling(std::move(name), problem.capability, [=, &problem, a = problem.a.operand()] {
        return nk_jit_top_k(&formula, a.pointer(), pack.buffer.get(), shape.rows, shape.columns, shape.depth,
                            problem.a.stride, 0, shape.columns, nullptr, searched_places, indices.get(), values.get(),
                            scratch.get(), bytes, mask, stream());
    });
    contender.run(1);
    require_right(contender, problem.first_mistake(searched_places, indices.get(), values.get()));
    return contender;
}

Contender bound_dots(std::string name, Problem const &problem, Pack const &pack) {
    auto const [rows, columns, depth] = problem.shape;
    nk_jit_product_t *made = nullptr;
    check(nk_jit_product_bind_packed(nk_kernel_dots_packed_k, common::code_of(problem.dtype), pack.buffer.get(), rows,
                                     columns, depth, problem.a.stride, problem.result_stride(), &made,
                                     problem.capability.mask(), nullptr));
    auto call = [&problem, a = problem.a.operand(),
                 handle = std::shared_ptr<nk_jit_product_t>(made, nk_jit_product_free)] {
        return nk_jit_product_run(handle.get(), a.pointer(), problem.c.get(), nullptr, 0);
    };
    return problem.checked(calling(std::move(name), problem.capability, std::move(call)), spec::Verb::dots_packed);
}

Contender symmetric_product(std::string name, Problem const &problem, spec::Metric metric, Workspace workspace) {
    common::Kernels const kernels = kernels_for(problem, metric);
    Shape const shape = problem.shape;
    nk_size_t bytes = 0;
    if (workspace == Workspace::reported)
        check(kernels.symmetric_workspace_size(shape.rows, shape.depth, 0, shape.rows, &bytes));
    Buffer const scratch = allocate(bytes, problem.capability.mask());
    auto call = [=, &problem, a = problem.a.operand(), c_stride = problem.result_stride()] {
        return kernels.symmetric(a.pointer(), shape.rows, shape.depth, problem.a.stride, problem.c.get(), c_stride, 0,
                                 shape.rows, scratch.get(), bytes, stream());
    };
    return problem.checked(calling(std::move(name), problem.capability, std::move(call)),
                           spec::product_verb(metric, spec::Form::symmetric));
}

} // namespace nkjit::measure
