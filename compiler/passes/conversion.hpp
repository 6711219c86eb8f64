// The arithmetic of a cast, on single numbers or on vectors. Every device shares it, and differs only in how it moves
// the codes. Codes are in integers of 32 bits, or of 64 if they need them.
#pragma once

#include "compiler/passes/cast_form.hpp"
#include "compiler/passes/emitter.hpp"

namespace nkjit {

class Conversion {
  public:
    /// What the device's own instructions can be trusted with.
    struct Hardware {
        bool widens;           // As for emit_decode().
        bool rounds_quotients; // As IEEE 754 does.
    };

    struct BlockScale {
        Int code;
        mlir::Value factor; // For block_codes().
    };

    /// Gives the f32 tensor scale of a side, and is called only for one that uses it.
    using ReadTensorScale = llvm::function_ref<mlir::Value(CastForm::Side const &)>;

    Conversion(Emitter &emitter, CastForm const &form, Hardware hardware, ReadTensorScale read);

    /// The numbers of the source's block scales, and of its codes under such a scale, or under none.
    mlir::Value scale_values(Int codes) const;
    mlir::Value values(Int codes, mlir::Value scale = nullptr) const;

    /// The destination's codes, if it has no blocks.
    Int codes(mlir::Value values) const;

    /// If it has: the scale for a block from the largest of its magnitudes(), and then its codes.
    Int magnitudes(mlir::Value values) const;
    BlockScale block_scale(Int largest) const;
    Int block_codes(mlir::Value values, mlir::Value factor) const;

    /// The bits of the destination's tensor scale, from the largest of all finite_magnitudes().
    Int finite_magnitudes(mlir::Value values) const;
    Int tensor_scale(Int largest) const;

  private:
    mlir::Value divide(mlir::Value dividend, mlir::Value divisor) const;
    /// `values` times a tensor scale, or null for 1.
    mlir::Value times(mlir::Value values, mlir::Value scale) const;

    Emitter &emitter_;
    spec::Dtype const &from_, &to_;
    Hardware hardware_;
    mlir::Value from_tensor_scale_, to_tensor_scale_;
};

} // namespace nkjit
