// The safetensors format: a length, a JSON header that places each named tensor, then the tensors.
#pragma once

#include "tools/command/array.hpp"

namespace nkjit::command {

bool looks_like_safetensors(std::string_view start);

/// If the file has no such `tensor`, the error lists those that it has.
ArrayHeader read_safetensors_header(InputFile &file, std::string const &tensor);

} // namespace nkjit::command
