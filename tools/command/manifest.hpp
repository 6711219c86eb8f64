// A manifest: text that lists kernels, a line at a time. docs/bundles.md describes it.
#pragma once

#include "tools/command/kernel_list.hpp"

namespace nkjit::command {

/// What takes the place of each line's own, where it is not empty.
struct Retargeting {
    std::string targets; // With commas.
    std::vector<std::string> devices;
};

/// Adds the kernels that a manifest's `bytes` list. Throws an Error with the first few mistakes, each by line and
/// field. `name` is the file's. Any bytes will do: it touches no file and no device.
void read_manifest(std::string_view bytes, std::string_view name, KernelList &list, Retargeting const &changes = {});

} // namespace nkjit::command
