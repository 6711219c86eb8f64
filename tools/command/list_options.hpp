// The options that list kernels, read as the line of a manifest that they amount to.
#pragma once

#include "tools/command/bundle.hpp"
#include "tools/command/kernel_list.hpp"

namespace nkjit::command {

/// It looks for a GPU only once a kernel needs one.
Machine this_machine();

/// Runs `read`, and reports a field's mistake as that of the option of its name.
void as_options(std::function<void()> const &read);

void add_listed(KernelList &list, KernelLists const &lists, std::vector<std::string> const &shapes,
                std::vector<std::string> const &devices, FormulaOptions const &formula = {});

/// The values of a repeated option as one list, with no spaces about its commas.
std::string one_list(std::vector<std::string> const &values);

/// For any GPU. A list that is empty stands for `all`.
KernelList kernels_matching(KernelLists filter);

} // namespace nkjit::command
