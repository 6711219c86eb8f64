// The library's attention as contenders. Like the products, each has been checked before it is handed out.
#pragma once

#include "tools/measure/attention_problem.hpp"
#include "tools/measure/kernels.hpp"

namespace nkjit::measure {

/// The dtype whose peak attention is held to. Weights are never narrow, so narrow operands are widened to meet them.
constexpr spec::Dtype attention_peak_dtype(spec::Dtype const &dtype) { return dtype.is_narrow() ? spec::bf16 : dtype; }

/// The keys and the values, packed for the problem's capability.
Pack pack_for(AttentionProblem const &problem);

// `problem` must outlive the contenders.
Contender packing(std::string name, AttentionProblem const &problem, Pack const &pack);

/// Cuts each segment of a growing cache short by as many tokens as it has queries, and appends them again.
Contender appending(std::string name, AttentionProblem const &problem);

/// `verb` is the forward pass or the gradients.
Contender attending(std::string name, AttentionProblem const &problem, spec::Verb verb, Pack const &pack,
                    Workspace workspace, common::FindKernel library = nk_find_kernel_punned);

} // namespace nkjit::measure
