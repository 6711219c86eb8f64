#include "tools/command/outputs.hpp"

#include "tools/command/error.hpp"

namespace nkjit::command {

OutputFile &Outputs::open(char const *option, std::string const &path) {
    Output &added = outputs_.emplace_back(option, path);
    for (Output const &other : outputs_)
        if (&other != &added && added.file.replaces_same_file(other.file))
            fail(other.option, " and ", option, " both name ", path);
    return added.file;
}

// A write to a pipe can fail where a rename hardly does, so pipes go first and a failure replaces nothing.
void Outputs::commit() {
    outputs_.sort(
        [](Output const &first, Output const &second) { return first.file.is_stream() && !second.file.is_stream(); });
    for (Output &output : outputs_) output.file.commit();
}

} // namespace nkjit::command
