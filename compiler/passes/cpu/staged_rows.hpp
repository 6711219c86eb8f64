// A block of A in scratch. Staging decodes, biases and pads it once, and gives its rows a constant pitch.
#pragma once

#include "compiler/passes/cpu/blocking.hpp"

namespace nkjit::cpu {

class StagedRows {
  public:
    StagedRows(Blocking &blocking, Address slots, Interval const &block_rows, Interval const &block_chunks)
        : rows(block_rows), chunks(block_chunks), blocking_(blocking), slots_(slots) {}

    Interval const rows, chunks;

    void stage(Operand const &a) const;
    /// The RowForm of one chunk of one row.
    Address slot(Int chunk_index, Int row) const;
    /// Whether the block needs `cpu.multiply_far`, once it is staged.
    Int has_far_scales() const;

  private:
    RowForm form() const;

    Blocking &blocking_;
    Address slots_;
};

} // namespace nkjit::cpu
