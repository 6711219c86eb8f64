// The library's functions for a dtype and a metric that are known only at run time.
#pragma once

#include "ir/spec/formula.hpp"
#include "tools/common/library.hpp"

namespace nkjit::common {

/// The library's own finder, or that of another copy of it.
using FindKernel = decltype(&nk_find_kernel_punned);

struct Finder {
    spec::Dtype const &dtype;
    spec::Capability const &capability;
    FindKernel find = nk_find_kernel_punned;

    template <typename Punned>
    void operator()(nk_kernel_kind_t kind, Punned &function) const {
        nk_kernel_punned_t found = nullptr;
        nk_capability_t chosen = 0;
        check(find(kind, code_of(dtype), capability.mask(), &found, &chosen));
        function = reinterpret_cast<Punned>(found);
    }
};

/// The kinds that name one metric's functions.
struct KernelKinds {
    nk_kernel_kind_t packed, packed_workspace_size, symmetric, symmetric_workspace_size;
};

KernelKinds kinds_of(spec::Metric metric);

/// A completed formula as the library takes it, but for its epilogue.
nk_jit_formula_t c_formula(spec::Formula const &formula);

/// Each is bound to the dtype and the capability.
struct Kernels {
    nk_dots_pack_size_punned_t pack_size;
    nk_dots_pack_punned_t pack;
    nk_dots_packed_workspace_size_punned_t packed_workspace_size;
    nk_dots_packed_punned_t packed;
    nk_dots_symmetric_workspace_size_punned_t symmetric_workspace_size;
    nk_dots_symmetric_punned_t symmetric;
};

/// Throws the library's sentence if `metric` does not serve `dtype`.
Kernels find_kernels(spec::Metric metric, spec::Dtype const &dtype, spec::Capability const &capability,
                     FindKernel library = nk_find_kernel_punned);

/// A matrix as those functions take it: its codes, or a reference to them and their scales.
class Operand {
  public:
    /// `scales` is null unless the dtype is block-scaled.
    explicit Operand(void const *codes, void const *scales = nullptr, float const *tensor_scale = nullptr)
        : reference_{static_cast<nk_e2m1x2_t const *>(codes), static_cast<nk_ue4m3_t const *>(scales), tensor_scale} {}

    /// Valid while this object is.
    void const *pointer() const {
        return reference_.scales ? static_cast<void const *>(&reference_) : reference_.elements;
    }

  private:
    nk_nvfp4_cref_t reference_; // The references of the other block-scaled dtypes are its first two fields.
};

} // namespace nkjit::common
