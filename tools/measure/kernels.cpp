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

/// A GPU's calls only queue, so a batch ends by waiting for them.
template <typename Call>
Contender calling(std::string name, Problem const &problem, Call call) {
    return {std::move(name), [mask = problem.capability.mask(), call = std::move(call)](std::uint64_t repeats) {
                for (std::uint64_t index = 0; index != repeats; ++index) check(call(mask));
                check(nk_stream_synchronize_best(mask, nullptr));
            }};
}

Contender unchecked_packing(std::string name, Problem const &problem, Pack const &pack) {
    return with_entry_points(problem.dtype, [&]<typename Nk>(Nk) {
        return calling(std::move(name), problem, [&problem, pack](nk_capability_t mask) {
            Shape const shape = problem.shape;
            return Nk::pack(elements<typename Nk::Operand>(problem.b), shape.columns, shape.depth,
                            problem.operand_stride(), pack.buffer.get(), 0, shape.columns, mask, nullptr);
        });
    });
}

} // namespace

Pack pack_for(Problem const &problem) {
    nk_capability_t const mask = problem.capability.mask();
    nk_size_t bytes = 0;
    check(with_entry_points(problem.dtype, [&]<typename Nk>(Nk) {
        return Nk::pack_size(problem.shape.columns, problem.shape.depth, mask, &bytes);
    }));
    Pack pack{allocate(bytes, mask), bytes};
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
            check(Nk::packed_workspace(shape.rows, shape.columns, shape.depth, problem.capability.mask(), &bytes));
        Buffer const scratch = allocate(bytes, problem.capability.mask());
        return calling(std::move(name), problem, [&problem, pack, shape, bytes, scratch](nk_capability_t mask) {
            return Nk::packed(elements<typename Nk::Operand>(problem.a), pack.buffer.get(),
                              elements<typename Nk::Result>(problem.c), shape.rows, shape.columns, shape.depth,
                              problem.operand_stride(), problem.result_stride(), scratch.get(), bytes, mask, nullptr);
        });
    }));
}

Contender symmetric_product(std::string name, Problem const &problem, Workspace workspace) {
    Contender contender = with_entry_points(problem.dtype, [&]<typename Nk>(Nk) {
        Shape const shape = problem.shape;
        nk_size_t bytes = 0;
        if (workspace == Workspace::reported)
            check(Nk::symmetric_workspace(shape.rows, shape.depth, 0, shape.rows, problem.capability.mask(), &bytes));
        Buffer const scratch = allocate(bytes, problem.capability.mask());
        return calling(std::move(name), problem, [&problem, shape, bytes, scratch](nk_capability_t mask) {
            return Nk::symmetric(elements<typename Nk::Operand>(problem.a), shape.rows, shape.depth,
                                 problem.operand_stride(), elements<typename Nk::Result>(problem.c),
                                 problem.result_stride(), 0, shape.rows, scratch.get(), bytes, mask, nullptr);
        });
    });
    return problem.checked(std::move(contender), Cells::upper_triangle);
}

} // namespace nkjit::measure
