// A matrix as it lies in a file, whatever the file's format.
#pragma once

#include "ir/spec/dtype.hpp"
#include "tools/command/input_file.hpp"

#include <memory>
#include <span>
#include <vector>

namespace nkjit::command {

/// What a format's header says of an array.
struct ArrayHeader {
    spec::Dtype const *dtype = nullptr;
    std::vector<std::uint64_t> shape;
    bool column_major = false;
    bool big_endian = false;
    std::uint64_t offset = 0; // Of the first element in the file.

    /// Empty if it overflows.
    std::optional<std::uint64_t> bytes() const;
};

/// A vector is a matrix of one row.
struct Array {
    std::string name; // As typed.
    spec::Dtype const *dtype;
    std::uint64_t rows, depth;
    bool column_major, big_endian;
    std::string_view bytes;
    std::shared_ptr<InputFile> file; // Owns `bytes`.
};

/// Opens "FILE.npy" or "FILE.safetensors:NAME", telling them apart by content. `requested` is --dtype, or null: it is
/// what gives a meaning to elements that NumPy saved as raw bytes.
Array open_array(std::string const &argument, spec::Dtype const *requested);

/// As Python prints it: "(3, 4)" or "(3,)".
std::string describe_shape(std::span<std::uint64_t const> shape);

/// Both formats store their lengths so.
std::uint64_t read_little_endian(std::string_view bytes);

} // namespace nkjit::command
