#include "tools/command/attention.hpp"

#include "ir/spec/rounding.hpp"
#include "tools/command/memory.hpp"
#include "tools/command/parallel.hpp"
#include "tools/command/progress.hpp"

#include <algorithm>

namespace nkjit::command {
namespace {

using common::check;

/// Tasks differ in cost, so each thread takes several windows.
constexpr std::uint64_t windows_per_thread = 16;

std::shared_ptr<nk_u32_t> place_on(spec::Capability const &capability, Counts const &counts) {
    auto placed = std::reinterpret_pointer_cast<nk_u32_t>(
        allocate_on(capability, counts.size() * sizeof(nk_u32_t), "the offsets"));
    std::ranges::copy(counts, placed.get());
    return placed;
}

} // namespace

double Batch::visible_pairs() const {
    double pairs = 0;
    for (std::size_t segment = 0; segment != segments(); ++segment)
        pairs += band.visible_pairs(query_offsets[segment + 1] - query_offsets[segment], key_lengths[segment]);
    return pairs;
}

Attention::Attention(Batch const &batch, Matrix queries, Matrix const &keys, Matrix const &values,
                     spec::Capability const &capability, unsigned threads)
    : batch_(batch), queries_(std::move(queries)), dtype_(*keys.dtype), capability_(capability), threads_(threads),
      kernels_(common::find_attention_kernels(dtype_, capability)),
      query_offsets_(place_on(capability, batch.query_offsets)) {
    nk_size_t bytes = 0;
    check(kernels_.pack_size(batch.key_heads, batch.depth, keys.rows, batch.segments(), &bytes));
    pack_ = allocate_on(capability, bytes, "the packed keys and values");
    auto const offsets = place_on(capability, batch.key_offsets), lengths = place_on(capability, batch.key_lengths);
    std::uint64_t const count = batch.segments() * batch.key_heads;
    share_out(count, ceil_div(count, threads * windows_per_thread), nullptr, [&](Range tasks, void *, std::uint64_t) {
        return kernels_.pack(batch.key_heads, batch.depth, offsets.get(), lengths.get(), batch.segments(),
                             keys.operand(), keys.stride, values.operand(), values.stride, pack_.get(), tasks.begin,
                             tasks.end, nullptr);
    });
}

void Attention::share_out(std::uint64_t count, std::uint64_t step,
                          nk_attention_packed_workspace_size_punned_t workspace_size, Window const &window) const {
    if (count == 0) return;
    if (capability_.is_gpu()) step = count; // The library sizes a GPU's launches itself.
    std::uint64_t const windows = ceil_div(count, step);
    nk_size_t bytes = 0;
    if (workspace_size)
        check(workspace_size(batch_.heads, batch_.key_heads, batch_.depth, batch_.query_tokens(), batch_.band.before,
                             batch_.band.after, &bytes));
    std::vector<std::shared_ptr<char>> workspaces(std::min<std::uint64_t>(threads_, windows));
    if (bytes != 0)
        for (auto &workspace : workspaces) workspace = allocate_on(capability_, bytes, "a workspace");

    Progress progress(static_cast<double>(windows));
    run_tasks(windows, threads_, [&](std::uint64_t index, unsigned worker) {
        // The last queries see the most keys, and threads finish together if the long windows go first.
        std::uint64_t const begin = (windows - 1 - index) * step;
        check(window({begin, std::min(begin + step, count)}, workspaces[worker].get(), bytes));
        check(nk_stream_synchronize_best(capability_.mask(), nullptr));
        progress.advance(1);
    });
}

// Each window reads the keys that it sees once more, so it keeps whole the heads that share them, and takes many tokens
// unless that would leave threads idle.
std::uint64_t Attention::forward_step() const {
    constexpr std::uint64_t ample_tokens = 256;
    std::uint64_t const tokens = batch_.query_tokens(), share = tokens / threads_;
    if (share == 0) return ceil_div(tokens * batch_.key_heads, threads_) * (batch_.heads / batch_.key_heads);
    return std::max(share / windows_per_thread, std::min(ceil_div(share, 2), ample_tokens)) * batch_.heads;
}

void Attention::compute(Forward const &forward) const {
    auto const window = [&](Range tasks, void *workspace, std::uint64_t bytes) {
        return nk_jit_attention_mixed(
            code_of(*queries_.dtype), code_of(dtype_), batch_.heads, batch_.key_heads, batch_.depth,
            query_offsets_.get(), batch_.query_tokens(), batch_.scale, batch_.band.before, batch_.band.after,
            queries_.operand(), queries_.stride, pack_.get(), forward.output.cells(), forward.output.stride(),
            forward.log_sum_exp.cells(), tasks.begin, tasks.end, workspace, bytes, capability_.mask(), nullptr);
    };
    share_out(batch_.query_tokens() * batch_.heads, forward_step(), kernels_.forward_workspace_size, window);
}

void Attention::compute(Gradients const &gradients, Forward const &forward, Matrix const &output_gradient) const {
    auto const window = [&](Range tasks, void *workspace, std::uint64_t bytes) {
        return kernels_.gradients(
            batch_.heads, batch_.key_heads, batch_.depth, query_offsets_.get(), batch_.query_tokens(), batch_.scale,
            batch_.band.before, batch_.band.after, queries_.operand(), queries_.stride, pack_.get(),
            forward.output.cells(), static_cast<float const *>(output_gradient.operand()), forward.output.stride(),
            forward.log_sum_exp.cells(), gradients.queries.cells(), gradients.queries.stride(), gradients.keys.cells(),
            gradients.values.cells(), gradients.keys.stride(), tasks.begin, tasks.end, workspace, bytes, nullptr);
    };
    std::uint64_t const count = batch_.segments() * batch_.key_heads;
    share_out(count, ceil_div(count, threads_ * windows_per_thread), kernels_.gradients_workspace_size, window);
}

} // namespace nkjit::command
