// The record of the kernels that this process has used, and the manifest that it is written to. Thread-safe.
#pragma once

#include "runtime/store/kernel_name.hpp"

namespace nkjit::used_kernels {

/// Adds a kernel to the record, and to the manifest if the settings name one. Warns if that cannot be written.
void record(store::KernelId const &kernel);

/// Appends the recorded kernels that the manifest at `path` lacks. Throws std::system_error.
void write_manifest(std::string const &path);

} // namespace nkjit::used_kernels
