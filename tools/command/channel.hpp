// One thread's way to the device. A CPU's kernels work on the command's memory where it lies. A GPU cannot reach a
// mapped file, so its operands and results pass through unified memory, a block at a time.
#pragma once

#include "ir/spec/capability.hpp"
#include "tools/command/matrix.hpp"

namespace nkjit::command {

/// Rows of bytes.
struct Block {
    char *address = nullptr;
    std::uint64_t rows = 0, row_bytes = 0, stride = 0;
};

class Channel {
  public:
    explicit Channel(spec::Capability const &capability);

    nk_stream_t stream() const { return stream_.get(); }

    /// Where a kernel is to read `operand`, until the next `finish`. On a GPU, zeros fill it out to `rows`.
    Matrix send(Matrix const &operand, std::uint64_t rows);

    /// Where a kernel is to write `result`. On a GPU there is room for `rows` rows of `row_bytes`.
    Block expect(Block result, std::uint64_t rows, std::uint64_t row_bytes);

    /// Waits for the kernel, and delivers the result if one is expected.
    void finish();

  private:
    struct Stage {
        std::shared_ptr<char> memory;
        std::uint64_t bytes = 0;
    };

    std::shared_ptr<char> const &reserve(Stage &stage, std::uint64_t bytes) const;

    spec::Capability const *capability_;
    Stage operand_stage_, result_stage_;
    Block result_, staged_result_;
    std::shared_ptr<void> stream_; // Null on a CPU.
};

} // namespace nkjit::command
