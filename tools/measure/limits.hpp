// What the core can do at best, as contenders. Each does the least work that a job needs and nothing else, so a
// kernel's share of a limit is the limit's time over its own.
#pragma once

#include "ir/spec/capability.hpp"
#include "tools/measure/kernels.hpp"

namespace nkjit::measure {

/// What a limit of arithmetic multiplies, and what it sums in.
struct Arithmetic {
    spec::Dtype const *operands, *sum;

    static Arithmetic of(spec::Dtype const &dtype) { return {&dtype, dtype.sum}; }
    /// Mixed operands are held against the wider, which is the rows' dtype.
    static Arithmetic of(spec::Formula const &formula) { return {formula.a, formula.sum}; }

    spec::Instruction const &instruction(spec::Capability const &capability) const;
};

/// Does `multiply_adds` on registers alone, with the best instruction that `capability` has for them.
Contender arithmetic_limit(std::string name, Arithmetic arithmetic, spec::Capability const &capability,
                           double multiply_adds);

/// Reads each byte of `pack` once, in several ways, since processors differ in which is fastest.
std::vector<Contender> read_limits(std::string const &name, Pack const &pack);

/// Copies the first `bytes` of each of `sources` as they are.
Contender copy_limit(std::string name, std::vector<Buffer> const &sources, std::size_t bytes);

} // namespace nkjit::measure
