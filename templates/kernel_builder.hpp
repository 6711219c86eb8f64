// The words that templates are written in: one method for each operation, with types inferred and values named.
#pragma once

#include "templates/tile_arithmetic.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace nkjit::templates {

class KernelBuilder {
  public:
    KernelBuilder(mlir::ModuleOp module, spec::Key const &key);

    // Each of these adds a parameter to the kernel.
    mlir::Value matrix(llvm::StringRef name, spec::Dtype const &dtype);
    mlir::Value pack(llvm::StringRef name, spec::Dtype const &dtype, spec::PackLayout layout);
    mlir::Value cache(llvm::StringRef name, spec::Dtype const &dtype);
    mlir::Value array(llvm::StringRef name, spec::Dtype const &dtype);
    mlir::Value number(llvm::StringRef name, spec::Dtype const &dtype = spec::i64);
    mlir::Value window(llvm::StringRef name, spec::SizeClass size = spec::any_size);
    /// The range from 0 to a parameter, or to `exact` if that is not 0.
    mlir::Value extent(llvm::StringRef name, std::uint64_t exact);

    mlir::Value constant(std::int64_t value);
    /// The cells on and above the diagonal.
    llvm::SmallVector<mlir::Value> upper_band();
    /// Opens a grid, which holds all that is built afterwards, and gives its tile of each range.
    mlir::ValueRange grid(mlir::ValueRange ranges, mlir::ValueRange band = {});

    /// The same for any other grid, whose body takes ranges of these names.
    template <typename Grid, typename... Operands>
    mlir::ValueRange open(llvm::ArrayRef<llvm::StringRef> ranges, Operands... operands) {
        return enter(Grid::create(builder_, builder_.getUnknownLoc(), operands...).getRegion(), ranges);
    }

    /// For an operation that needs no type worked out.
    template <typename Op, typename... Operands>
    Op make(llvm::StringRef name, Operands... operands) {
        return Op::create(builder_, named(name), operands...);
    }

    mlir::Value load(mlir::Value source, mlir::Value rows, mlir::Value depth);
    mlir::Value load(tile::Plane plane, mlir::Value cache, mlir::Value keys, mlir::Value depth);
    mlir::Value load_each(mlir::Value array, mlir::Value range);
    mlir::Value decode(mlir::Value codes, spec::Dtype const &exact);
    /// `times` and `under` may be null.
    mlir::Value encode(mlir::Value values, spec::Dtype const &dtype, mlir::Value times, mlir::Value under);
    mlir::Value swap_nibbles(mlir::Value codes);
    mlir::Value dot(mlir::Value a, mlir::Value b, llvm::StringRef name = "dots", bool is_plain = false);
    /// The default name is made from that of `values`.
    mlir::Value reduce(tile::Reduction reduction, mlir::Value values, llvm::StringRef name = "");
    mlir::Value tensor_scale(mlir::Value source, mlir::Value rows);
    mlir::Value indices(mlir::Value range);
    void store(mlir::Value cells, mlir::Value destination, mlir::Value rows, mlir::Value columns);
    void store_field(tile::Reduction field, mlir::Value values, mlir::Value pack, mlir::Value rows);
    void fit_tensor_scale(mlir::Value values, mlir::Value matrix);

    // These give tiles of a sweep.
    mlir::Value read(mlir::Value array, mlir::ValueRange strides);
    mlir::Value offsets(mlir::ValueRange strides);
    mlir::Value splat(mlir::Value number);

    /// Lets C++ operators do arithmetic on a tile.
    Tile arithmetic(mlir::Value tile) { return {builder_, tile}; }

  private:
    mlir::Value parameter(llvm::Twine const &name, mlir::Type type);
    mlir::ValueRange enter(mlir::Region &body, llvm::ArrayRef<llvm::StringRef> ranges);
    mlir::Location named(llvm::Twine const &name);

    mlir::OpBuilder builder_;
    mlir::func::FuncOp kernel_;
};

} // namespace nkjit::templates
