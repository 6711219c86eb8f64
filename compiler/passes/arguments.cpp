#include "compiler/passes/arguments.hpp"

#include "ir/dialect/tile.hpp"

namespace nkjit {

Arguments::Arguments(mlir::func::FuncOp kernel, unsigned count, mlir::Type address_type, Load load)
    : kernel_(kernel), count_(count) {
    mlir::Builder builder(kernel);
    std::int64_t words = 0;
    for (mlir::Value parameter : kernel.getArguments().take_front(count)) {
        auto const next = [&](mlir::Type type, llvm::StringRef suffix) {
            mlir::Value word = load(type, 8 * words++);
            if (auto const name = mlir::dyn_cast<mlir::NameLoc>(parameter.getLoc()))
                word.setLoc(mlir::NameLoc::get(builder.getStringAttr(name.getName().strref() + suffix)));
            return word;
        };
        if (mlir::isa<tile::MatrixType, tile::PackType>(parameter.getType()))
            words_[parameter] = {next(address_type, ""), next(builder.getI64Type(), "_stride"),
                                 next(builder.getI64Type(), "_rows")};
        else
            parameter.replaceAllUsesWith(next(parameter.getType(), ""));
    }
}

void Arguments::erase_parameters() {
    for (tile::RangeOp range : llvm::make_early_inc_range(kernel_.getOps<tile::RangeOp>())) range.erase();
    kernel_.front().eraseArguments(0, count_);
    kernel_.setType(mlir::FunctionType::get(kernel_.getContext(), kernel_.front().getArgumentTypes(), {}));
}

} // namespace nkjit
