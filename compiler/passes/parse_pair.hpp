// The "6x4" of a schedule's text form.
#pragma once

#include <mlir/IR/OpImplementation.h>

namespace nkjit {

template <typename Pair>
mlir::FailureOr<Pair> parse_pair(mlir::AsmParser &parser) {
    llvm::SMLoc const location = parser.getCurrentLocation();
    llvm::SmallVector<std::int64_t> sizes;
    if (parser.parseDimensionList(sizes, /*allowDynamic=*/false, /*withTrailingX=*/false)) return mlir::failure();
    if (sizes.size() != 2 || std::max(sizes[0], sizes[1]) > UINT16_MAX)
        return parser.emitError(location, "expected two small sizes, such as 6x4");
    return Pair{static_cast<unsigned>(sizes[0]), static_cast<unsigned>(sizes[1])};
}

} // namespace nkjit
