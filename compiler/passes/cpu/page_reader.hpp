// Turns the words of a cache's page into an instruction's operands.
#pragma once

#include "compiler/passes/band.hpp"
#include "compiler/passes/cpu/cpu_emitter.hpp"
#include "compiler/passes/cpu/dialect.hpp"
#include "ir/spec/cache.hpp"

namespace nkjit::cpu {

/// Reads a window of one half of a page: some rows of words, by some columns. A column is a key, or a channel of the
/// values.
class PageReader {
  public:
    /// Leaves the window's scales at `spare`, as f32.
    PageReader(CpuEmitter &emitter, ReadingAttr reading, Address page, Address ahead, Int depth, Interval words,
               Interval columns, Address spare);

    /// The steps that a row of words holds.
    std::int64_t parts() const { return spec::word_codes(from_) * to_.bits / 32; }

    /// Emits one part when it is asked for, so that the others hold no registers meanwhile.
    using Parts = std::function<mlir::Value(std::int64_t)>;
    /// Gets a row's index in the window, each vector's parts, and what the row before returned.
    using Visit = llvm::function_ref<Values(Int, llvm::ArrayRef<Parts>, mlir::ValueRange)>;

    /// Goes down the rows of a strip that starts `column` into the window. It asks for as many bytes of the page ahead,
    /// but as a few ascending streams, which memory serves best.
    Values walk(Int column, std::int64_t vectors, mlir::ValueRange initial, Visit visit) const;

  private:
    void prepare_scales(Address page, Address ahead) const;
    bool reads_wholes() const;
    /// Each code of the words in order, as the f32 that its prepared scale makes its value.
    Parts floats(Int words) const;
    Parts operands(Int words, Parts const &scale) const;

    CpuEmitter &emitter_;
    spec::Dtype const &from_, &to_;
    bool is_values_, is_tensor_scaled_;
    std::int64_t lanes_;
    spec::PageForm<Int> form_;
    spec::PlaneForm<Int> plane_;
    Int pitch_;
    Interval words_, columns_;
    Address codes_, ahead_, spare_;
};

/// The f32 of each of a dtype's block scales, from codes in 32 bits.
mlir::Value scale_values(Int codes, spec::Dtype const &dtype);

mlir::Value lanes_of(Emitter &emitter, mlir::Value vector, std::int64_t first, std::int64_t count);

/// A vector of f32 as numbers of `operand`, rounded to nearest.
mlir::Value narrowed(CpuEmitter &emitter, mlir::Value floats, spec::Dtype const &operand);

} // namespace nkjit::cpu
