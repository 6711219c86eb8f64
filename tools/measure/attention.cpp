#include "tools/measure/attention.hpp"

#include <cstring>

namespace nkjit::measure {
namespace {

constexpr nk_size_t every_task = NUMKONG_SIZE_MAX;

common::AttentionKernels kernels_for(AttentionProblem const &problem,
                                     common::FindKernel library = nk_find_kernel_punned) {
    return common::find_attention_kernels(problem.dtype, problem.capability, library);
}

Pack workspace_for(AttentionProblem const &problem, nk_attention_packed_workspace_size_punned_t size,
                   Workspace workspace) {
    AttentionShape const &shape = problem.shape;
    nk_size_t bytes = 0;
    if (workspace == Workspace::reported)
        check(size(shape.heads, shape.key_heads, shape.depth, problem.query_tokens(), shape.band.before,
                   shape.band.after, &bytes));
    return {allocate(bytes, problem.capability.mask()), bytes};
}

Contender unchecked_packing(std::string name, AttentionProblem const &problem, Pack const &pack) {
    auto call = [&problem, pack, kernel = kernels_for(problem).pack, keys = problem.keys.operand(),
                 values = problem.values.operand()] {
        AttentionShape const &shape = problem.shape;
        return kernel(shape.key_heads, shape.depth, problem.key_offsets.get(), nullptr, shape.segments, keys.pointer(),
                      problem.keys.stride, values.pointer(), problem.values.stride, pack.buffer.get(), 0, every_task,
                      stream());
    };
    return calling(std::move(name), problem.capability, std::move(call));
}

Contender forward(std::string name, AttentionProblem const &problem, Pack const &pack, Workspace workspace,
                  common::FindKernel library = nk_find_kernel_punned) {
    common::AttentionKernels const kernels = kernels_for(problem, library);
    auto call = [&problem, pack, kernel = kernels.forward, queries = problem.queries.operand(),
                 scratch = workspace_for(problem, kernels.forward_workspace_size, workspace)] {
        AttentionShape const &shape = problem.shape;
        auto const attend = [&](auto... arguments) {
            if (problem.query_dtype == problem.dtype) return kernel(arguments..., stream());
            return nk_jit_attention_mixed(common::code_of(problem.query_dtype), common::code_of(problem.dtype),
                                          arguments..., problem.capability.mask(), stream());
        };
        return attend(shape.heads, shape.key_heads, shape.depth, problem.query_offsets.get(), problem.query_tokens(),
                      problem.scale, shape.band.before, shape.band.after, queries.pointer(), problem.queries.stride,
                      pack.buffer.get(), problem.output.row(0), problem.output.stride, problem.log_sum_exp.row(0), 0,
                      every_task, scratch.buffer.get(), scratch.bytes);
    };
    Contender contender = calling(std::move(name), problem.capability, std::move(call));
    problem.output.spoil();
    problem.log_sum_exp.spoil();
    contender.run(1);
    require_right(contender, problem.output_mistake());
    require_right(contender, problem.log_sum_exp_mistake());
    return contender;
}

Contender gradients(std::string name, AttentionProblem const &problem, Pack const &pack, Workspace workspace,
                    common::FindKernel library) {
    forward("the forward pass", problem, pack, Workspace::reported);
    common::AttentionKernels const kernels = kernels_for(problem, library);
    auto call = [&problem, pack, kernel = kernels.gradients, queries = problem.queries.operand(),
                 scratch = workspace_for(problem, kernels.gradients_workspace_size, workspace)] {
        AttentionShape const &shape = problem.shape;
        return kernel(shape.heads, shape.key_heads, shape.depth, problem.query_offsets.get(), problem.query_tokens(),
                      problem.scale, shape.band.before, shape.band.after, queries.pointer(), problem.queries.stride,
                      pack.buffer.get(), problem.output.row(0), problem.output_gradient.row(0), problem.output.stride,
                      problem.log_sum_exp.row(0), problem.query_gradient.row(0), problem.query_gradient.stride,
                      problem.key_gradient.row(0), problem.value_gradient.row(0), problem.key_gradient.stride, 0,
                      shape.segments * shape.key_heads, scratch.buffer.get(), scratch.bytes, stream());
    };
    Contender contender = calling(std::move(name), problem.capability, std::move(call));
    for (Floats const *floats : {&problem.query_gradient, &problem.key_gradient, &problem.value_gradient})
        floats->spoil();
    contender.run(1);
    require_right(contender, problem.gradient_mistake());
    return contender;
}

/// With room for the problem's keys and no more.
class GrowingCache {
  public:
    explicit GrowingCache(AttentionProblem const &problem) : problem_(problem) {
        AttentionShape const &shape = problem.shape;
        nk_dtype_t const dtype = common::code_of(problem.dtype);
        nk_capability_t const mask = problem.capability.mask();
        nk_size_t bytes = 0;
        check(nk_jit_kv_cache_size(dtype, shape.key_heads, shape.depth, problem.key_tokens(), shape.segments,
                                   shape.keys, mask, &bytes));
        pack_ = {allocate(bytes, mask), bytes};
        nk_jit_kv_cache_t *cache = nullptr;
        check(nk_jit_kv_cache_reserve(dtype, shape.key_heads, shape.depth, problem.key_tokens(), shape.segments,
                                      shape.keys, pack_.buffer.get(), bytes, &cache, mask, stream()));
        cache_ = {cache, nk_jit_kv_cache_close};
    }

    Pack const &pack() const { return pack_; }

    /// Leaves each segment with its keys before `range` as they were, and those of `range` appended.
    nk_status_t rewrite(common::Range range) const {
        Matrix const &keys = problem_.keys, &values = problem_.values;
        for (std::uint64_t segment = 0; segment != problem_.shape.segments; ++segment) {
            std::uint64_t const row = segment * problem_.shape.keys + range.begin;
            check(nk_jit_kv_cache_truncate(cache_.get(), segment, range.begin, stream()));
            check(nk_jit_kv_cache_append(cache_.get(), segment, keys.operand(row).pointer(), keys.stride,
                                         values.operand(row).pointer(), values.stride, range.size(), stream()));
        }
        return nk_success_k;
    }

  private:
    AttentionProblem const &problem_;
    Pack pack_;
    std::shared_ptr<nk_jit_kv_cache_t> cache_;
};

} // namespace

Pack pack_for(AttentionProblem const &problem) {
    AttentionShape const &shape = problem.shape;
    nk_size_t bytes = 0;
    check(kernels_for(problem).pack_size(shape.key_heads, shape.depth, problem.key_tokens(), shape.segments, &bytes));
    Pack pack{allocate(bytes, problem.capability.mask()), bytes};
    unchecked_packing({}, problem, pack).run(1);
    return pack;
}

// A cache is right if attention over it is.
Contender packing(std::string name, AttentionProblem const &problem, Pack const &pack) {
    Contender contender = unchecked_packing(std::move(name), problem, pack);
    std::memset(pack.buffer.get(), 0, pack.bytes);
    contender.run(1);
    forward(contender.name, problem, pack, Workspace::reported);
    return contender;
}

Contender appending(std::string name, AttentionProblem const &problem) {
    GrowingCache const cache(problem);
    common::Range const last{problem.shape.keys - problem.shape.queries, problem.shape.keys};
    check(cache.rewrite({0, last.begin}));
    Contender contender = calling(std::move(name), problem.capability, [cache, last] { return cache.rewrite(last); });
    contender.run(1);
    forward(contender.name, problem, cache.pack(), Workspace::reported);
    return contender;
}

Contender attending(std::string name, AttentionProblem const &problem, spec::Verb verb, Pack const &pack,
                    Workspace workspace, common::FindKernel library) {
    return (verb == spec::Verb::attention_packed ? forward : gradients)(std::move(name), problem, pack, workspace,
                                                                        library);
}

} // namespace nkjit::measure
