// What the core can do at best, as contenders. Each does the least work that a job needs and nothing else, so a
// kernel's share of a limit is the limit's time over its own.
#pragma once

#include "ir/spec/capability.hpp"
#include "tools/measure/kernels.hpp"

namespace nkjit::measure {

/// Does `multiply_adds` on registers alone, with the instruction that `capability` multiplies `dtype` with.
Contender arithmetic_limit(std::string name, spec::Dtype const &dtype, spec::Capability const &capability,
                           double multiply_adds);

/// The dtype whose instruction a formula is held against. f16 stands for a plain multiply-add of f32.
inline spec::Dtype const &peak_dtype(spec::Formula const &formula) {
    return *formula.a == spec::f32 && *formula.sum == spec::f32 ? spec::f16 : *formula.a;
}

/// Reads each byte of `pack` once, in several ways, since processors differ in which is fastest.
std::vector<Contender> read_limits(std::string const &name, Pack const &pack);

/// Copies the first `bytes` of each of `sources` as they are.
Contender copy_limit(std::string name, std::vector<Buffer> const &sources, std::size_t bytes);

} // namespace nkjit::measure
