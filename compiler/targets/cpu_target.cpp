#include "compiler/targets/cpu_target.hpp"

#include <algorithm>

namespace nkjit {
namespace {

using enum spec::Architecture;
namespace feature = spec::feature;

// clang-format off
/// In the order of spec::Architecture.
constexpr std::array architectures{
    Architecture{"x86_64-unknown-linux-gnu",      "x86-64",       ""},
    Architecture{"aarch64-unknown-linux-gnu",     "generic",      "+neon,+reserve-x18"}, // Apple's systems keep x18.
    Architecture{"riscv64-unknown-linux-gnu",     "generic-rv64", "+m,+a,+f,+d,+c"},
    Architecture{"powerpc64le-unknown-linux-gnu", "ppc64le",      ""},
    Architecture{"loongarch64-unknown-linux-gnu", "generic-la64", "+f,+d,+ual,-lsx"},
    Architecture{"wasm32-unknown-unknown",        "generic",      ""},
};

/// A capability has the first of its architecture whose features it has.
constexpr std::array register_files{
    RegisterFile{feature::avx512bw, x86_64,      512, 32, true,  "v"},
    RegisterFile{feature::avx2,     x86_64,      256, 16, false, "v"},
    RegisterFile{feature::sse2,     x86_64,      128, 16, false, "v"},

    RegisterFile{feature::portable, aarch64,     128, 32, false, "w"},

    RegisterFile{feature::rvv,      riscv64,     128, 32, false, ""},
    RegisterFile{feature::portable, riscv64,     128, 8,  false, ""},

    RegisterFile{feature::portable, ppc64le,     128, 32, false, "v"},

    RegisterFile{feature::lasx,     loongarch64, 256, 32, false, "f"},
    RegisterFile{feature::portable, loongarch64, 128, 8,  false, ""},

    // An engine on x86-64 has no more.
    RegisterFile{feature::simd128,  wasm32,      128, 16, false, "r"},
    RegisterFile{feature::portable, wasm32,      128, 8,  false, ""},
};
// clang-format on

/// Any of these has a fused multiply-add.
constexpr spec::Features fusing = feature::fma | feature::neon | feature::rvv | feature::power9_vector | feature::lasx;

struct Widening {
    spec::Dtype const *from;
    spec::Features needs;
};

constexpr std::array widenings{Widening{&spec::f32, feature::sse2},          Widening{&spec::f32, feature::portable},
                               Widening{&spec::f16, feature::f16c},          Widening{&spec::f16, feature::neon},
                               Widening{&spec::f16, feature::power9_vector}, Widening{&spec::f16, feature::lasx},
                               Widening{&spec::f16, feature::zvfh}};

/// The first that covers a table is taken. vpermb leads vpshufb because it needs no mask on its indices.
constexpr std::array byte_lookups{
    ByteLookup{feature::avx2, 256, 16, false, "llvm.x86.avx2.pshuf.b"},
    ByteLookup{feature::avx512vbmi, 512, 64, true, "llvm.x86.avx512.permvar.qi.512"},
    ByteLookup{feature::avx512vbmi, 512, 128, true, "llvm.x86.avx512.vpermi2var.qi.512"},
    ByteLookup{feature::avx512bw, 512, 16, false, "llvm.x86.avx512.pshuf.b.512"},
    ByteLookup{feature::neon, 128, 16, false, "llvm.aarch64.neon.tbl1", true},
    ByteLookup{feature::neon, 128, 64, false, "llvm.aarch64.neon.tbl4", true},
    ByteLookup{feature::power9_vector, 128, 32, true, "llvm.ppc.altivec.vperm"},
    ByteLookup{feature::lasx, 256, 32, false, "llvm.loongarch.lasx.xvshuf.b"},
    ByteLookup{feature::simd128, 128, 16, false, "llvm.wasm.swizzle", true},
};

} // namespace

CpuTarget::CpuTarget(spec::Capability const &capability)
    : capability_(&capability), registers_(&*std::ranges::find_if(register_files, [&](RegisterFile const &file) {
          return file.architecture == capability.architecture && capability.has(file.needs);
      })) {}

Architecture const &CpuTarget::architecture() const {
    return architectures[static_cast<std::size_t>(capability_->architecture)];
}

bool CpuTarget::fuses() const { return (capability_->features & fusing) != 0; }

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

std::string_view CpuTarget::slot_lookup() const {
    return capability_->has(feature::avx512bw) ? "llvm.x86.avx512.permvar.hi.512" : "";
}

std::string_view CpuTarget::exponent_scaling(unsigned vector_bits) const {
    return capability_->has(feature::avx512f) && vector_bits == 512 ? "llvm.x86.avx512.mask.scalef.ps.512" : "";
}

std::string_view CpuTarget::bf16_rounding() const {
    return capability_->has(feature::avx512bf16) ? "llvm.x86.avx512bf16.cvtneps2bf16.512" : "";
}

std::string CpuTarget::llvm_features() const {
    std::string features(architecture().features);
    for (std::size_t bit = 0; bit != spec::feature_names.size(); ++bit)
        if (capability_->has(spec::Features{1} << bit) && !spec::feature_names[bit].empty())
            features.append(features.empty() ? "+" : ",+").append(spec::feature_names[bit]);
    // Linux lets scalars be misaligned, and chips with vectors take them at speed.
    if (capability_->has(feature::rvv)) features += ",+unaligned-scalar-mem";
    return features;
}

} // namespace nkjit
