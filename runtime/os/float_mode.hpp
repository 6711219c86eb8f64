// The floating-point mode that kernels are written for: round to nearest, keep subnormals, trap on nothing.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace nkjit::os {

#ifdef __x86_64__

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

#else

class DefaultFloatMode {
  public:
    DefaultFloatMode() noexcept {
        std::fegetenv(&callers_);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatMode() { std::fesetenv(&callers_); }
    DefaultFloatMode(DefaultFloatMode const &) = delete;
    DefaultFloatMode &operator=(DefaultFloatMode const &) = delete;

  private:
    std::fenv_t callers_{};
};

#endif

} // namespace nkjit::os
