// A described GPU, with the instructions that it has.
#pragma once

#include "ir/spec/gpu_device.hpp"
#include "ir/spec/instruction.hpp"

#include <list>
#include <vector>

namespace nkjit {

class GpuTarget {
  public:
    explicit GpuTarget(spec::GpuDevice const &device);
    GpuTarget(GpuTarget const &) = delete; // Records point at its names.

    spec::GpuDevice const &device() const { return device_; }

    /// The lane instructions whose features it has, and a record for each matrix shape that it lists.
    std::vector<spec::Instruction> const &instructions() const { return instructions_; }
    spec::Instruction const *instruction_named(std::string_view name) const;

    /// Whether its own conversion of this float type to a wider one keeps every value, subnormals too.
    bool widens(spec::Dtype const &dtype) const;

  private:
    spec::GpuDevice device_;
    std::list<std::string> matrix_names_;
    std::vector<spec::Instruction> instructions_;
};

} // namespace nkjit
