// What the compiler needs to know of a CPU capability beyond its instructions.
#pragma once

#include "ir/spec/capability.hpp"
#include "ir/spec/dtype.hpp"

#include <string>

namespace nkjit {

struct Architecture {
    std::string_view triple;
    std::string_view baseline; // The LLVM processor that has no feature beyond the architecture's.
    std::string_view features; // Those of the usual calling convention, which that processor may lack.
};

struct RegisterFile {
    spec::Features needs;
    spec::Architecture architecture;
    unsigned vector_bits;
    unsigned vector_registers;
    bool masks_bytes;            // Loads and stores can skip any bytes, at no cost and with no fault.
    std::string_view constraint; // Names such a register in inline assembly. Empty if LLVM splits vectors into scalars.
};

/// An instruction that replaces each byte of a vector by its entry in a table.
struct ByteLookup {
    spec::Features needs;
    unsigned vector_bits;
    unsigned entries;       // Repeated to fill a vector, or split over two.
    bool ignores_high_bits; // Otherwise an index's top bit must be clear.
    std::string_view intrinsic;
    bool zeroes_past_end = false; // Any index past the entries gives 0. It follows all the table's vectors.
};

inline constexpr unsigned cache_line_bytes = 64;

class CpuTarget {
  public:
    explicit CpuTarget(spec::Capability const &capability);

    spec::Capability const &capability() const { return *capability_; }
    RegisterFile const &registers() const { return *registers_; }
    Architecture const &architecture() const;

    /// Whether one instruction converts a vector of this float type to a wider one.
    bool widens(spec::Dtype const &dtype) const;

    /// Whether a float multiplication and an addition may round as one. No baseline does, so all give the same bits.
    bool fuses() const;

    /// The cheapest look-up that covers `entries`, or else one that covers a part. Null if there is none.
    ByteLookup const *byte_lookup(unsigned vector_bits, std::size_t entries) const;

    /// The intrinsic that gives, for each 16-bit index of a vector, that slot of another. It ignores an index's high
    /// bits. Empty if there is none.
    std::string_view slot_lookup() const;

    /// The intrinsic that multiplies f32 lanes by 2 to the power of others. Empty if there is none.
    std::string_view exponent_scaling(unsigned vector_bits) const;

    /// The intrinsic that rounds a vector of f32 to bf16. Empty if there is none.
    std::string_view bf16_rounding() const;

    /// A scalable vector has so many bits, times LLVM's `vscale`.
    unsigned vscale_bits() const { return capability_->has(spec::feature::rvv) ? 64 : 128; }

    /// Exactly the capability's features, so that a kernel can use nothing higher: "+sse2,+avx".
    std::string llvm_features() const;

  private:
    spec::Capability const *capability_;
    RegisterFile const *registers_;
};

} // namespace nkjit
