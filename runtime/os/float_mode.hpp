// The floating-point mode that kernels are written for: round to nearest, keep subnormals, trap on nothing.
#pragma once

#include <xmmintrin.h>

namespace nkjit::os {

/// Holds the thread in the default mode while it lives. Nearly every caller is in it already, and then pays one read
/// of MXCSR; writing it stalls the pipeline.
class DefaultFloatMode {
  public:
    DefaultFloatMode() noexcept : callers_(_mm_getcsr()) {
        if (differs()) _mm_setcsr(default_mode);
    }
    ~DefaultFloatMode() {
        if (differs()) _mm_setcsr(callers_);
    }
    DefaultFloatMode(DefaultFloatMode const &) = delete;
    DefaultFloatMode &operator=(DefaultFloatMode const &) = delete;

  private:
    static constexpr unsigned default_mode = 0x1F80, exception_flags = 0x3F;

    bool differs() const { return (callers_ & ~exception_flags) != default_mode; }

    unsigned callers_;
};

} // namespace nkjit::os
