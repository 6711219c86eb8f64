// The key: everything that the code of a kernel depends on.
#pragma once

#include "ir/spec/pack.hpp"

#include <string>
#include <type_traits>

namespace nkjit::spec {

/// The counts that one kernel serves. Rows and columns change from call to call, so they are never exact in a key.
struct SizeClass {
    std::uint64_t least, most;

    constexpr bool operator==(SizeClass const &) const = default;
};

inline constexpr SizeClass any_size{0, INT64_MAX};

/// A key holds an index into these. Index 0 is the shape-generic form.
inline constexpr std::array row_classes{any_size,        SizeClass{1, 1}, SizeClass{2, 2},  SizeClass{3, 3},
                                        SizeClass{4, 4}, SizeClass{5, 5}, SizeClass{6, 47}, SizeClass{48, INT64_MAX}};
inline constexpr std::array column_classes{any_size, SizeClass{1, 32}, SizeClass{33, INT64_MAX}};

template <std::size_t class_count>
constexpr std::uint8_t class_index(std::array<SizeClass, class_count> const &classes, std::uint64_t count) {
    for (std::size_t index = 1; index != class_count; ++index)
        if (classes[index].least <= count && count <= classes[index].most) return static_cast<std::uint8_t>(index);
    return 0;
}

/// How many shapes of one verb, dtype and capability get kernels of their own before the generic form takes over.
inline constexpr unsigned max_specialisations = 48;

/// Plain bytes with no padding, so that it can be hashed and can cross the compiler's C interface.
struct Key {
    Verb verb;
    std::uint8_t capability; // Its bit.
    std::uint8_t row_class;
    std::uint8_t column_class;
    PackLayout layout;
    std::uint32_t a_dtype, b_dtype, sum_dtype, result_dtype;
    std::uint32_t depth;       // Exact, or 0 for any.
    std::uint32_t program = 0; // An expression's or an epilogue's, as number_of_program() gives it.

    constexpr bool operator==(Key const &) const = default;

    /// The key of the kernel that serves every shape.
    constexpr Key generic() const {
        Key key = *this;
        key.row_class = key.column_class = 0;
        key.depth = 0;
        return key;
    }

    /// The key for a call that computes `rows` x `columns` cells of depth `exact_depth`.
    constexpr Key specialised(std::uint64_t rows, std::uint64_t columns, std::uint64_t exact_depth) const {
        Key key = generic();
        // Packing is bound by memory, and a triangle has rows of every length.
        Form const form = record_of(verb).form;
        if (form == Form::packed || form == Form::symmetric) key.depth = static_cast<std::uint32_t>(exact_depth);
        if (form != Form::packed) return key;
        key.row_class = class_index(row_classes, rows);
        key.column_class = class_index(column_classes, columns);
        return key;
    }
};
static_assert(std::has_unique_object_representations_v<Key> && sizeof(Key) % 8 == 0);

constexpr Key generic_key(Verb verb, Dtype const &dtype, Capability const &capability, PackLayout layout) {
    return {verb,
            static_cast<std::uint8_t>(capability.bit),
            0,
            0,
            layout,
            dtype.code,
            dtype.code,
            dtype.sum->code,
            result_dtype(record_of(verb).metric, dtype).code,
            0};
}

/// Whether every field names a record that exists. The other functions of a key assume so.
bool is_valid(Key const &key);

/// For people: "dots_packed bf16 genoa, 6 to 47 rows, 33 or more columns, depth 768".
std::string describe(Key const &key);

/// For linkers: "dots_packed_bf16".
std::string symbol_name(Key const &key);

} // namespace nkjit::spec
