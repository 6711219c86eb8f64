// The verbs that convert a matrix: which dtypes they serve, their keys and their arguments.
#pragma once

#include "ir/spec/launch.hpp"

namespace nkjit::spec {

/// One side of every conversion is a type that models compute in.
constexpr bool is_working_dtype(Dtype const &dtype) { return dtype == f32 || dtype == bf16; }

constexpr bool has_nibbles(Dtype const &dtype) { return dtype.bits == 4; }

/// Such a cast keeps every code and scale. It is there to change the order of nibbles.
constexpr bool copies_codes(Dtype const &from, Dtype const &to) { return from == to && has_nibbles(from); }

constexpr bool casts(Dtype const &from, Dtype const &to) {
    return has_kernels(from) && has_kernels(to) &&
           (is_working_dtype(from) || is_working_dtype(to) || copies_codes(from, to));
}

/// `verb` is of Form::cast. A swapped cast has the low nibble first on one side.
constexpr bool serves(Verb verb, Dtype const &from, Dtype const &to) {
    if (verb == Verb::tensor_scale) return is_working_dtype(from) && to.has_tensor_scale;
    return casts(from, to) && (verb == Verb::cast || has_nibbles(from) || has_nibbles(to));
}

/// Memory bounds these verbs, so one kernel serves every shape.
constexpr Key conversion_key(Verb verb, Dtype const &from, Dtype const &to, Capability const &capability) {
    return {verb, static_cast<std::uint8_t>(capability.bit), 0, 0, {}, from.code, to.code, to.code, to.code, 0};
}

constexpr Key cast_key(Dtype const &from, Dtype const &to, Capability const &capability, bool swapped = false) {
    return conversion_key(swapped ? Verb::swapped_cast : Verb::cast, from, to, capability);
}

/// Of `to`, tensor_scale uses only the address of the tensor scale, and its window may be empty.
struct CastArguments {
    OperandWords from, to;
    std::uint64_t rows_begin, rows_end, depth;
};

/// A GPU cuts the depth of a cast into tiles, as it does a product's columns, and gives each span a depth of 1.
/// A tensor scale takes two spans: one clears it, and one raises it.
constexpr std::uint64_t gpu_spans(Verb verb) { return verb == Verb::tensor_scale ? 2 : 1; }

} // namespace nkjit::spec
