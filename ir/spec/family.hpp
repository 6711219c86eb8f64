// Families: the verbs that share a choice of capability for a dtype.
#pragma once

#include "ir/spec/verb.hpp"

namespace nkjit::spec {

enum class Family : std::uint8_t { products, attention, rope, casts, tensors };
inline constexpr std::size_t family_count = 5;

constexpr Family family_of(Verb verb) {
    Form const form = record_of(verb).form;
    if (form == Form::cast) return Family::casts;
    if (form == Form::sweep || form == Form::matmul) return Family::tensors;
    if (form == Form::rope) return Family::rope;
    return form == Form::fill || form == Form::attention ? Family::attention : Family::products;
}

/// Whether lists of verbs and dtypes can name its kernels. An expression names a tensor's.
constexpr bool is_listed(Verb verb) { return family_of(verb) != Family::tensors; }

} // namespace nkjit::spec
