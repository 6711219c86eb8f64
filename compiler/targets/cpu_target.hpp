// What the compiler needs to know of a CPU capability beyond its instructions.
#pragma once

#include "ir/spec/capability.hpp"
#include "ir/spec/dtype.hpp"

#include <string>

namespace nkjit {

struct Architecture {
    std::string_view triple;
    std::string_view baseline;          // The LLVM processor that has no feature beyond the architecture's.
    std::string_view vector_constraint; // Names a vector register in inline assembly.
};

struct RegisterFile {
    spec::Features needs;
    Architecture const *architecture;
    unsigned vector_bits;
    unsigned vector_registers;
    bool masks_bytes; // Loads and stores can skip any bytes, at no cost and with no fault.
};

inline constexpr unsigned cache_line_bytes = 64;

class CpuTarget {
  public:
    explicit CpuTarget(spec::Capability const &capability);

    spec::Capability const &capability() const { return *capability_; }
    RegisterFile const &registers() const { return *registers_; }
    Architecture const &architecture() const { return *registers_->architecture; }

    /// Whether one instruction converts a vector of this float type to a wider one.
    bool widens(spec::Dtype const &dtype) const;

    /// Exactly the capability's features, so that a kernel can use nothing higher: "+sse2,+avx".
    std::string llvm_features() const;

  private:
    spec::Capability const *capability_;
    RegisterFile const *registers_;
};

} // namespace nkjit
