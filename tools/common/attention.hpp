// The library's attention for a dtype that is known only at run time.
#pragma once

#include "ir/spec/attention.hpp"
#include "tools/common/kernels.hpp"
#include "tools/common/shape.hpp"

namespace nkjit::common {

/// The keys that a query sees on either side of its position.
struct Band {
    static constexpr std::uint64_t unbounded = UINT64_MAX;
    std::uint64_t before = unbounded, after = unbounded;

    /// Which of a segment's `keys` are seen by the one of its `queries` that has the index `query`.
    Range seen_by(std::uint64_t query, std::uint64_t queries, std::uint64_t keys) const;

    /// Over a segment's queries, for one head.
    double visible_pairs(std::uint64_t queries, std::uint64_t keys) const;
};

/// Segments that are all of one size.
struct AttentionShape {
    std::uint64_t queries, keys, depth;
    std::uint64_t heads, key_heads;
    std::uint64_t segments = 1;
    Band band{};

    /// The rows of a segment that share a key-value head.
    std::uint64_t rows() const { return queries * (heads / key_heads); }

    /// What the library compiles for a call of this shape.
    spec::Key key(spec::Verb verb, spec::Dtype const &dtype, spec::Capability const &capability) const {
        return spec::attention_key(verb, dtype, capability, depth, rows());
    }
};

/// Two products go forward and five back, each of `depth` multiply-adds for a visible pair.
constexpr double products_in(spec::Verb verb) { return verb == spec::Verb::attention_packed_gradients ? 5 : 2; }

/// What the library chooses on this processor, which need not be what it chooses for the dtype's dots.
spec::Capability const &native_for_attention(spec::Verb verb, spec::Dtype const &dtype);

/// Each is bound to the dtype and the capability, and is null if its verb does not serve the dtype.
struct AttentionKernels {
    nk_attention_pack_size_punned_t pack_size;
    nk_attention_pack_punned_t pack;
    nk_attention_packed_workspace_size_punned_t forward_workspace_size;
    nk_attention_packed_punned_t forward;
    nk_attention_packed_workspace_size_punned_t gradients_workspace_size;
    nk_attention_packed_gradients_punned_t gradients;
    nk_attention_rope_punned_t rope;
};

AttentionKernels find_attention_kernels(spec::Dtype const &dtype, spec::Capability const &capability,
                                        FindKernel library = nk_find_kernel_punned);

} // namespace nkjit::common
