// The files that one run writes. None appears until all are complete.
#pragma once

#include "tools/command/output_file.hpp"

#include <list>

namespace nkjit::command {

class Outputs {
  public:
    /// Fails if an earlier option named the same file.
    OutputFile &open(char const *option, std::string const &path);

    void commit();

  private:
    struct Output {
        Output(char const *name, std::string const &path) : option(name), file(path) {}

        char const *option;
        OutputFile file;
    };

    std::list<Output> outputs_;
};

} // namespace nkjit::command
