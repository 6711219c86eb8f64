#include "compiler/passes/simt/bytes.hpp"

#include "compiler/passes/encode.hpp"

namespace nkjit::simt {

Int widen(Int word) { return resized(word, 64); }

Int narrow(Int wide) { return resized(wide, 32); }

Int position(Emitter &emitter, Position which) {
    mlir::Location const name = mlir::NameLoc::get(emitter.getStringAttr(stringifyPosition(which)));
    return emitter.integer(PositionOp::create(emitter, name, emitter.getI32Type(), which));
}

Int load_integer(Int address, unsigned bits) {
    Emitter &emitter = address.emitter();
    return emitter.integer(LoadOp::create(emitter, emitter.getIntegerType(std::max(bits, 32U)), address, bits == 8));
}

Values load_aligned(Int address, std::int64_t bytes) {
    Emitter &emitter = address.emitter();
    if (bytes < 4) return load_bytewise(address, bytes, emitter.constant(emitter.getI32Type(), bytes));
    if (bytes == 4) return {load_integer(address)};
    mlir::Type const words = mlir::VectorType::get(bytes / 4, emitter.getI32Type());
    return emitter.elements_of(LoadOp::create(emitter, words, address, /*byte=*/false));
}

void store_aligned(mlir::ValueRange words, Int address, std::int64_t bytes) {
    Emitter &emitter = address.emitter();
    if (bytes >= 4) {
        StoreOp::create(emitter, bytes == 4 ? words[0] : emitter.vector_of(words), address, /*byte=*/false);
        return;
    }
    for (std::int64_t byte = 0; byte != bytes; ++byte)
        StoreOp::create(emitter, emitter.integer(words[0]) >> (8 * byte), address + byte, /*byte=*/true);
}

Values load_bytewise(Int address, std::int64_t bytes, Int present) {
    Int const zero = present.like(0);
    Values words((bytes + 3) / 4, zero);
    for (std::int64_t byte = 0; byte != bytes; ++byte) {
        Int const code = load_integer(address + resized(min(present - 1, byte), 64), 8);
        words[byte / 4] =
            zero.emitter().integer(words[byte / 4]) | select(present > byte, code << (byte % 4 * 8), zero);
    }
    return words;
}

} // namespace nkjit::simt
