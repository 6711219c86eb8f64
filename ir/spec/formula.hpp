// Formulas: the packed products that go beyond like by like, and their keys.
#pragma once

#include "ir/spec/key.hpp"

namespace nkjit::spec {

/// What a packed product computes. A null dtype stands for the one that the others imply.
struct Formula {
    Verb verb; // Of Form::packed.
    Dtype const *b, *a = nullptr, *sum = nullptr, *result = nullptr;
    std::uint32_t epilogue = 0; // The number of a program of Use::epilogue, or 0.

    static Formula of(Key const &key);

    /// With no dtype null.
    Formula completed() const;
    /// The inverse, for a completed one: with the usual dtypes null.
    Formula abridged() const;

    /// The dtype of a cell before any epilogue or rounding. The sum must not be null.
    Dtype const &measured() const;

    /// The part of a completed formula that breaks a rule, and the rule as the end of a sentence that starts "must".
    struct Fault {
        enum class Part : std::uint8_t { a, sum, result } part;
        char const *rule;
    };
    std::optional<Fault> fault() const;

    /// The generic one, for a completed formula with no fault.
    Key key(Capability const &capability, PackLayout layout) const;
};

/// Whether a key is a packed product's that no entry point of a verb and a dtype would make.
bool has_formula(Key const &key);

/// The most vectors that an epilogue reads. Its kernel takes, after the product's or the search's arguments, those of
/// its nodes in order: OperandWords for a vector, and a word for a number.
inline constexpr std::size_t most_epilogue_vectors = 16, most_epilogue_numbers = 256;

} // namespace nkjit::spec
