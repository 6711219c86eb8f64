// A result of attention on its way to a file: f32, in the layout of the inputs.
#pragma once

#include "ir/spec/capability.hpp"
#include "tools/command/layout.hpp"
#include "tools/command/matrix.hpp"
#include "tools/command/output_file.hpp"

namespace nkjit::command {

class TensorResult {
  public:
    /// Reserves `file`, or with none makes a result that only kernels read. Kernels write heads of `kernel_depth`, of
    /// which the file keeps `shape.depth`. A depth of 0 stands for one number for each head, with no gap between
    /// tokens.
    TensorResult(OutputFile *file, Layout const &layout, TensorShape shape, std::uint64_t kernel_depth,
                 spec::Capability const &capability);

    /// Where kernels write, with a row for each token. It starts as zeros.
    float *cells() const { return reinterpret_cast<float *>(cells_); }
    std::uint64_t stride() const { return stride_; }

    /// Brings the cells to the file, if kernels could not write there themselves.
    void deliver() const;

  private:
    TensorShape shape_;
    std::vector<Axis> axes_;
    std::uint64_t head_bytes_, stride_;
    char *file_cells_ = nullptr, *cells_ = nullptr;
    std::shared_ptr<char> memory_;
};

} // namespace nkjit::command
