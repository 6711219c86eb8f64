#include "tools/measure/kernels.hpp"

#include <cstring>

namespace nkjit::measure {
namespace {

/// The typed entry points of one dtype.
#define NKJIT_ENTRY_POINTS(operand, result)                                                                            \
    struct EntryPoints_##operand {                                                                                     \
        using Operand = nk_##operand##_t;                                                                              \
        using Result = nk_##result##_t;                                                                                \
        static constexpr auto pack_size = nk_dots_pack_size_##operand##_best;                                          \
        static constexpr auto pack = nk_dots_pack_##operand##_best;                                                    \
        static constexpr auto packed_workspace = nk_dots_packed_workspace_size_##operand##_best;                       \
        static constexpr auto packed = nk_dots_packed_##operand##_best;                                                \
        static constexpr auto symmetric_workspace = nk_dots_symmetric_workspace_size_##operand##_best;                 \
        static constexpr auto symmetric = nk_dots_symmetric_##operand##_best;                                          \
    };
NKJIT_OPERAND_DTYPES(NKJIT_ENTRY_POINTS)
#undef NKJIT_ENTRY_POINTS

/// Calls `use` with the entry points of `dtype`. They are types, so that a timed loop holds a plain direct call.
template <typename Use>
auto with_entry_points(spec::Dtype const &dtype, Use const &use) {
#define NKJIT_CASE(operand, result)                                                                                    \
    if (dtype == spec::operand) return use(EntryPoints_##operand{});
    NKJIT_OPERAND_DTYPES(NKJIT_CASE)
#undef NKJIT_CASE
    throw std::runtime_error("dtype " + std::string(dtype.name) + " has no kernels");
}

template <typename Element>
Element *elements(Buffer const &buffer) {
    return reinterpret_cast<Element *>(buffer.get());
}

Contender unchecked_packing(std::string name, Problem const &problem, Pack const &pack) {
    return with_entry_points(problem.dtype, [&]<typename Nk>(Nk) {
        return repeating(std::move(name), [&problem, pack] {
            Shape const shape = problem.shape;
            check(Nk::pack(elements<typename Nk::Operand>(problem.b), shape.columns, shape.depth,
                           problem.operand_stride(), pack.buffer.get(), 0, shape.columns, pack.mask, nullptr));
        });
    });
}

} // namespace

Pack pack_for(Problem const &problem, spec::Capability const &capability) {
    nk_size_t bytes = 0;
    check(with_entry_points(problem.dtype, [&]<typename Nk>(Nk) {
        return Nk::pack_size(problem.shape.columns, problem.shape.depth, capability.mask(), &bytes);
    }));
    Pack pack{allocate(bytes), bytes, capability.mask()};
    unchecked_packing({}, problem, pack).run(1);
    return pack;
}

Contender packing(std::string name, Problem const &problem, Pack const &pack) {
    // A pack is right if a product with it is.
    Contender contender = unchecked_packing(std::move(name), problem, pack);
    std::memset(pack.buffer.get(), 0, pack.bytes);
    contender.run(1);
    packed_product(contender.name, problem, pack, Workspace::reported);
    return contender;
}

Contender packed_product(std::string name, Problem const &problem, Pack const &pack, Workspace workspace) {
    return problem.checked(with_entry_points(problem.dtype, [&]<typename Nk>(Nk) {
        Shape const shape = problem.shape;
        nk_size_t bytes = 0;
        if (workspace == Workspace::reported)
            check(Nk::packed_workspace(shape.rows, shape.columns, shape.depth, pack.mask, &bytes));
        return repeating(std::move(name), [&problem, pack, shape, bytes, scratch = allocate(bytes)] {
            check(Nk::packed(elements<typename Nk::Operand>(problem.a), pack.buffer.get(),
                             elements<typename Nk::Result>(problem.c), shape.rows, shape.columns, shape.depth,
                             problem.operand_stride(), problem.result_stride(), scratch.get(), bytes, pack.mask,
                             nullptr));
        });
    }));
}

Contender symmetric_product(std::string name, Problem const &problem, spec::Capability const &capability,
                            Workspace workspace) {
    Contender contender = with_entry_points(problem.dtype, [&]<typename Nk>(Nk) {
        Shape const shape = problem.shape;
        nk_capability_t const mask = capability.mask();
        nk_size_t bytes = 0;
        if (workspace == Workspace::reported)
            check(Nk::symmetric_workspace(shape.rows, shape.depth, 0, shape.rows, mask, &bytes));
        return repeating(std::move(name), [&problem, mask, shape, bytes, scratch = allocate(bytes)] {
            check(Nk::symmetric(elements<typename Nk::Operand>(problem.a), shape.rows, shape.depth,
                                problem.operand_stride(), elements<typename Nk::Result>(problem.c),
                                problem.result_stride(), 0, shape.rows, scratch.get(), bytes, mask, nullptr));
        });
    });
    return problem.checked(std::move(contender), Cells::upper_triangle);
}

} // namespace nkjit::measure
