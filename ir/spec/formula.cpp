#include "ir/spec/formula.hpp"

namespace nkjit::spec {
namespace {

Dtype const &usual_sum(Dtype const &a, Dtype const &b) { return a == b ? *b.sum : f32; }

/// `formula` has its sum.
Dtype const &usual_result(Formula const &formula) { return formula.epilogue ? f32 : formula.measured(); }

} // namespace

Formula Formula::of(Key const &key) {
    return {key.verb,
            dtype_with_code(key.b_dtype),
            dtype_with_code(key.a_dtype),
            dtype_with_code(key.sum_dtype),
            dtype_with_code(key.result_dtype),
            key.program};
}

Formula Formula::completed() const {
    Formula whole = *this;
    if (!a) whole.a = b;
    if (!sum) whole.sum = &usual_sum(*whole.a, *b);
    if (!result) whole.result = &usual_result(whole);
    return whole;
}

Formula Formula::abridged() const {
    auto const unless = [](Dtype const *dtype, Dtype const &usual) { return *dtype == usual ? nullptr : dtype; };
    return {verb, b, unless(a, *b), unless(sum, usual_sum(*a, *b)), unless(result, usual_result(*this)), epilogue};
}

Dtype const &Formula::measured() const { return sum->is_float() ? *sum : result_dtype(record_of(verb).metric, *b); }

std::optional<Formula::Fault> Formula::fault() const {
    using Part = Fault::Part;
    if (*a != *b && !is_mixed(*a, *b))
        return Fault{Part::a, "be the pack's dtype, or bf16 or f32 against a pack of narrower numbers"};
    if (*sum != usual_sum(*a, *b) && !(*sum == f32 && *b == f32))
        return Fault{Part::sum, "be the operands' usual sum; only f32 by f32 has a choice, of f64 or f32"};
    if (*result == usual_result(*this) || *result == f32) return std::nullopt;
    if (is_search(verb)) return Fault{Part::result, "be the usual result or f32, in a search"};
    if (*result == bf16 || *result == f16) return std::nullopt;
    return Fault{Part::result,
                 epilogue ? "be f32, bf16 or f16, after an epilogue" : "be the usual result, f32, bf16 or f16"};
}

Key Formula::key(Capability const &capability, PackLayout layout) const {
    Key made = generic_key(verb, *b, capability, layout);
    made.a_dtype = a->code;
    made.result_dtype = result->code;
    made.program = epilogue;
    // RVV packs f32 in pairs, which only its widening instruction reads. There the sum stays f64, and is rounded.
    if (*a != *b || capability.is_gpu() || layout.group == 1) made.sum_dtype = sum->code;
    return made;
}

bool has_formula(Key const &key) {
    if (record_of(key.verb).form != Form::packed) return false;
    return is_search(key.verb) || key.generic() != generic_key(key.verb, *dtype_with_code(key.b_dtype),
                                                               *capability_with_bit(key.capability), key.layout);
}

} // namespace nkjit::spec
