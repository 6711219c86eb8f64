#include "compiler/targets/cpu_target.hpp"

#include <algorithm>

namespace nkjit {
namespace {

constexpr Architecture x86_64{"x86_64-unknown-linux-gnu", "x86-64", "v"};

/// A capability has the first of these whose features it has.
constexpr std::array register_files{
    RegisterFile{spec::feature::avx512bw, &x86_64, 512, 32, true},
    RegisterFile{spec::feature::avx2, &x86_64, 256, 16, false},
    RegisterFile{spec::feature::sse2, &x86_64, 128, 16, false},
};

struct Widening {
    spec::Dtype const *from;
    spec::Features needs;
};

constexpr std::array widenings{Widening{&spec::f32, spec::feature::sse2}, Widening{&spec::f16, spec::feature::f16c}};

/// The first that covers a table is taken. vpermb leads vpshufb because it needs no mask on its indices.
constexpr std::array byte_lookups{
    ByteLookup{spec::feature::avx2, 256, 16, false, "llvm.x86.avx2.pshuf.b"},
    ByteLookup{spec::feature::avx512vbmi, 512, 64, true, "llvm.x86.avx512.permvar.qi.512"},
    ByteLookup{spec::feature::avx512vbmi, 512, 128, true, "llvm.x86.avx512.vpermi2var.qi.512"},
    ByteLookup{spec::feature::avx512bw, 512, 16, false, "llvm.x86.avx512.pshuf.b.512"},
};

} // namespace

CpuTarget::CpuTarget(spec::Capability const &capability)
    : capability_(&capability), registers_(&*std::ranges::find_if(register_files, [&](RegisterFile const &file) {
          return capability.has(file.needs);
      })) {}

bool CpuTarget::widens(spec::Dtype const &dtype) const {
    return std::ranges::any_of(widenings, [&](Widening const &widening) {
        return *widening.from == dtype && capability_->has(widening.needs);
    });
}

ByteLookup const *CpuTarget::byte_lookup(unsigned vector_bits, std::size_t entries) const {
    ByteLookup const *partial = nullptr;
    for (ByteLookup const &lookup : byte_lookups) {
        if (!capability_->has(lookup.needs) || lookup.vector_bits != vector_bits) continue;
        if (lookup.entries >= entries) return &lookup;
        partial = &lookup;
    }
    return partial;
}

std::string_view CpuTarget::exponent_scaling(unsigned vector_bits) const {
    return capability_->has(spec::feature::avx512f) && vector_bits == 512 ? "llvm.x86.avx512.mask.scalef.ps.512" : "";
}

std::string_view CpuTarget::bf16_rounding() const {
    return capability_->has(spec::feature::avx512bf16) ? "llvm.x86.avx512bf16.cvtneps2bf16.512" : "";
}

std::string CpuTarget::llvm_features() const {
    std::string features;
    for (std::size_t bit = 0; bit != spec::feature_names.size(); ++bit)
        if (capability_->has(spec::Features{1} << bit))
            features.append(features.empty() ? "+" : ",+").append(spec::feature_names[bit]);
    return features;
}

} // namespace nkjit
