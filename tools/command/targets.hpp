// `numkong-jit targets`: the capabilities, and what each multiplies with.
#pragma once

namespace nkjit::command {

void list_targets();

} // namespace nkjit::command
