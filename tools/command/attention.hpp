// A batch of attention, packed once and shared out among threads by windows of the library's tasks.
#pragma once

#include "tools/command/segments.hpp"
#include "tools/command/tensor_result.hpp"
#include "tools/common/attention.hpp"

#include <functional>

namespace nkjit::command {

struct Batch {
    std::uint64_t heads, key_heads, depth;
    Counts query_offsets, key_offsets, key_lengths;
    common::Band band;
    float scale;

    std::uint64_t segments() const { return key_lengths.size(); }
    std::uint64_t query_tokens() const { return query_offsets.back(); }

    /// For one head.
    double visible_pairs() const;
};

struct Forward {
    TensorResult output, log_sum_exp;
};

struct Gradients {
    TensorResult queries, keys, values;
};

/// Every matrix has a row for each token, and lies where `capability` reaches it.
class Attention {
  public:
    /// `batch` must outlive it, but the keys and values need not.
    Attention(Batch const &batch, Matrix queries, Matrix const &keys, Matrix const &values,
              spec::Capability const &capability, unsigned threads);

    void compute(Forward const &forward) const;

    /// `forward` has been computed.
    void compute(Gradients const &gradients, Forward const &forward, Matrix const &output_gradient) const;

  private:
    using Window = std::function<nk_status_t(Range tasks, void *workspace, std::uint64_t workspace_bytes)>;

    /// Runs `count` tasks, `step` at a time. `workspace_size` is null if they take none.
    void share_out(std::uint64_t count, std::uint64_t step, nk_attention_packed_workspace_size_punned_t workspace_size,
                   Window const &window) const;

    std::uint64_t forward_step() const;

    Batch const &batch_;
    Matrix queries_;
    spec::Dtype const &dtype_; // The pack's.
    spec::Capability const &capability_;
    unsigned threads_;
    common::AttentionKernels kernels_;
    std::shared_ptr<nk_u32_t> query_offsets_;
    std::shared_ptr<char> pack_;
};

} // namespace nkjit::command
