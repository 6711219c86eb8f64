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

std::string CpuTarget::llvm_features() const {
    std::string features;
    for (std::size_t bit = 0; bit != spec::feature_names.size(); ++bit)
        if (capability_->has(spec::Features{1} << bit))
            features.append(features.empty() ? "+" : ",+").append(spec::feature_names[bit]);
    return features;
}

} // namespace nkjit
