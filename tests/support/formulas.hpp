// Formulas and searches on guarded memory, beside the plain product. A judgement is empty when all is well.
#pragma once

#include "tests/support/caller.hpp"

namespace nkjit::test {

/// "x * c + r" as f32, where c is of columns and r of rows. The metric is the caller's.
std::string judge_epilogue(Format const &format, Caller const &caller);

/// The best `k` of a window among some allowed columns, against a sort of the product's cells.
std::string judge_search(Operand const &a, Operand const &b, Caller const &caller, Range window, std::size_t k);

} // namespace nkjit::test
