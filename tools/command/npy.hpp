// NumPy's .npy format: a magic string, a version, a header that is a Python dictionary, then the elements.
#pragma once

#include "tools/command/array.hpp"
#include "tools/command/output_file.hpp"

namespace nkjit::command {

bool looks_like_npy(std::string_view start);

/// `requested` is --dtype, or null.
ArrayHeader read_npy_header(InputFile &file, spec::Dtype const *requested);

/// Makes `file` a row-major array of zeros, and returns its first element.
char *allocate_npy(OutputFile &file, spec::Dtype const &dtype, std::vector<std::uint64_t> const &shape);

} // namespace nkjit::command
