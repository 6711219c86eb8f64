// Replays a sweep's body on some neighbouring columns: a vector of them on a CPU, and one on a GPU.
#pragma once

#include "compiler/passes/real.hpp"
#include "compiler/passes/sweep_form.hpp"

#include <mlir/IR/IRMapping.h>

namespace nkjit {

using Indices = llvm::SmallVector<Int>;

/// An extent, a stride or a count of parts, where the emitter is.
Int known_ahead(Emitter &emitter, mlir::Value number);
Indices extents_of(Emitter &emitter, SweepForm &form);
/// In elements.
Int offset_at(Indices const &indices, mlir::ValueRange strides);

/// About how many instructions the body takes for a vector.
unsigned weight_of(SweepForm &form);

class Cells {
  public:
    /// `shape` is a vector's type, or else any number's.
    Cells(Emitter &emitter, SweepForm &form, mlir::Type shape, bool fuses)
        : emitter_(emitter), form_(form), shape_(shape), fuses_(fuses) {}
    virtual ~Cells() = default;

    struct Outcome {
        mlir::Value combined; // Null if nothing is.
        Values kept;
    };

    /// In a chain, emits all that is the same at every step, and gives what the first step recalls.
    Values start(Indices const &indices);
    /// Emits the rest. The last of `indices` is that of the first column.
    Outcome run(Indices const &indices, mlir::ValueRange recalled = {});

    /// Column i is at `offset` + i x `stride` elements.
    virtual mlir::Value load(mlir::Value array, Int offset, Int stride) = 0;
    virtual void store(mlir::Value values, mlir::Value array, Int offset, Int stride) = 0;
    virtual mlir::Value offsets(Int offset, Int stride) = 0;

  private:
    void replay(mlir::Operation &op, Indices const &indices, mlir::IRMapping &lowered);

    Emitter &emitter_;
    SweepForm &form_;
    mlir::Type shape_;
    bool fuses_;
    mlir::IRMapping steady_;
};

} // namespace nkjit
