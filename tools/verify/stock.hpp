// The kernels that one device can be given: any, by the compiler, or only those of a bundle.
#pragma once

#include "runtime/store/bundle.hpp"

namespace nkjit::verify {

class Stock {
  public:
    /// The compiler's.
    Stock() = default;

    Stock(store::Bundle const &bundle, spec::Capability const &capability, spec::GpuDevice const &device);

    /// Those of one capability.
    explicit Stock(std::vector<spec::Key> held) : held_(std::move(held)) {}

    bool is_empty() const { return held_ && held_->empty(); }

    /// Its kernels that are forms of `key`. The compiler's are all represented by the generic form.
    std::vector<spec::Key> forms_of(spec::Key const &key) const;

    /// The one of them that would serve a call that asks for `key`.
    std::optional<spec::Key> form_for(spec::Key const &key) const;

  private:
    std::optional<std::vector<spec::Key>> held_;
};

/// Whether they differ at most in their shapes, their layouts and their formulas.
bool is_form_of(spec::Key const &form, spec::Key const &key);

} // namespace nkjit::verify
