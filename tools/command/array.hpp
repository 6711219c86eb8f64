// A matrix as it lies in a file, whatever the file's format.
#pragma once

#include "ir/spec/dtype.hpp"
#include "tools/command/input_file.hpp"

#include <memory>
#include <span>
#include <vector>

namespace nkjit::command {

/// How a file holds 4-bit codes.
enum class Nibbles : std::uint8_t {
    high_first, // As the library does. Also said of codes of any other width.
    low_first,
    one_a_byte,
};

/// What a format's header says of an array.
struct ArrayHeader {
    spec::Dtype const *dtype = nullptr;
    std::vector<std::uint64_t> shape;
    bool column_major = false;
    bool big_endian = false;
    std::uint64_t offset = 0; // Of the first element in the file.
    Nibbles nibbles = Nibbles::high_first;
    bool boolean = false; // Its dtype is u8.

    /// Empty if it overflows.
    std::optional<std::uint64_t> bytes() const;
};

/// A vector is a matrix of one row.
struct Array {
    std::string name; // As typed.
    spec::Dtype const *dtype;
    std::uint64_t rows, depth;
    bool column_major, big_endian;
    Nibbles nibbles;
    bool boolean;
    unsigned char const *data;
    std::shared_ptr<InputFile> file; // Owns `data`.
};

/// Opens "FILE.npy" or "FILE.safetensors:NAME", telling them apart by content. `requested` is --dtype, or null: it is
/// what gives a meaning to elements that NumPy saved as raw bytes.
Array open_array(std::string const &argument, spec::Dtype const *requested);

/// As Python prints it: "(3, 4)" or "(3,)".
std::string describe_shape(std::span<std::uint64_t const> shape);

/// Both formats store their lengths so.
std::uint64_t read_little_endian(std::string_view bytes);

} // namespace nkjit::command
