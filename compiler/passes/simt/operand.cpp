#include "compiler/passes/simt/operand.hpp"

namespace nkjit::simt {
namespace {

std::int64_t as_signed(std::uint64_t bytes) { return static_cast<std::int64_t>(bytes); }

} // namespace

Operand::Operand(Workgroup &group, mlir::Value parameter)
    : group_(group), words_(group.words(parameter)), dtype_(tile::memory_dtype(parameter.getType())) {
    if (auto const pack = mlir::dyn_cast<tile::PackType>(parameter.getType())) layout_ = pack.layout();
}

Int Operand::in_panel(Int index, std::uint64_t offset, std::uint64_t column_bytes) const {
    std::int64_t const columns = layout().panel_columns;
    return integer(words_.address) + index / columns * integer(words_.stride) +
           index % columns * as_signed(column_bytes) + as_signed(offset);
}

Operand::Row Operand::row(Int index) const {
    if (is_pack()) {
        std::uint64_t const slabs = layout().slabs_offset(dtype_);
        return {in_panel(index, slabs + layout().slab_scale_bytes(dtype_), spec::gpu_piece_bytes),
                in_panel(index, slabs, 1)};
    }
    Int const stride = integer(words_.stride);
    Int const codes = integer(words_.address) + index * stride;
    if (!dtype_.block) return {codes, codes};
    return {codes, integer(words_.scales) + index * (stride / as_signed(dtype_.bytes(dtype_.block)))};
}

/// From a row's start to the piece or the scale that holds `depth`.
Int Operand::offset(Int depth, std::int64_t unit_depth, std::int64_t unit_bytes) const {
    if (!is_pack()) return widen(depth / unit_depth) * unit_bytes;
    std::int64_t const slab = as_signed(layout().slab_depth(dtype_));
    Int const slabs = widen(depth / slab) * as_signed(layout().slab_bytes(dtype_));
    if (slab == unit_depth) return slabs;
    return slabs + widen(depth % slab / unit_depth * (unit_bytes * layout().panel_columns));
}

Int Operand::codes_address(Row const &row, Int depth) const {
    return row.codes + offset(depth, piece_depth(dtype_), spec::gpu_piece_bytes);
}

Int Operand::scale_address(Row const &row, Int depth) const { return row.scales + offset(depth, dtype_.block, 1); }

bool Operand::has_whole_chunks() const {
    return group_.problem.depth != 0 && group_.problem.depth % group_.schedule.chunk_depth == 0;
}

/// A row's last bytes are read one at a time, since what follows them may not be the caller's.
mlir::Value Operand::fetch_tail(Int address, Int bytes) const {
    Emitter &emitter = group_.emitter;
    Int const zero = group_.word(0);
    return emitter.vector_of(emitter.fold("byte", bytes, 1, Values(4, zero), [&](Int byte, mlir::ValueRange before) {
        Int const code = integer(LoadOp::create(emitter, emitter.getI32Type(), address + widen(byte), true));
        Int const placed = code << (byte % 4 * 8);
        Values after;
        for (auto const [index, known] : llvm::enumerate(before))
            after.push_back(integer(known) | select(equal(byte / 4, as_signed(index)), placed, zero));
        return after;
    }));
}

mlir::Value Operand::fetch_codes(Row const &row, Int depth) const {
    Emitter &emitter = group_.emitter;
    mlir::Type const type = mlir::VectorType::get(4, emitter.getI32Type());
    Int const address = codes_address(row, depth);
    auto const whole = [&] { return Values{LoadOp::create(emitter, type, address, false)}; };
    if (has_whole_chunks()) return whole().front();

    Int const left = group_.depth() - depth;
    std::int64_t const piece = piece_depth(dtype_);
    auto const tail = [&] { return Values{fetch_tail(address, ceil_div(left * dtype_.bits, 8))}; };
    std::uint64_t const multiple = group_.problem.depth ? group_.problem.depth : dtype_.depth_multiple();
    bool const is_padded = is_pack() || multiple % piece == 0;
    auto const present = [&] { return is_padded ? whole() : emitter.either(left >= piece, whole, tail); };
    return emitter.either(left > 0, present, [&] { return Values{emitter.zero(type)}; }).front();
}

Values Operand::fetch(Row const &row, Int depth) const {
    Emitter &emitter = group_.emitter;
    Values piece{fetch_codes(row, depth)};
    for (std::int64_t index = 0; index != piece_scales(dtype_); ++index) {
        Int const first = depth + index * dtype_.block;
        auto const load = [&] {
            return Values{LoadOp::create(emitter, emitter.getI32Type(), scale_address(row, first), true)};
        };
        Int const exists = has_whole_chunks() ? emitter.flag(true) : first < group_.depth();
        piece.push_back(emitter.either(exists, load, [&] { return Values{group_.word(0)}; }).front());
    }
    return piece;
}

void Operand::store(Row const &row, Int depth, mlir::ValueRange piece) const {
    Emitter &emitter = group_.emitter;
    StoreOp::create(emitter, piece.front(), codes_address(row, depth));
    if (!dtype_.block) return;
    emitter.when(group_.starts_block(depth), [&] {
        for (auto const [index, scale] : llvm::enumerate(piece.drop_front()))
            StoreOp::create(emitter, scale, scale_address(row, depth + as_signed(index * dtype_.block)), true);
    });
}

Int Operand::field_address(Int index, tile::Reduction field) const {
    return in_panel(index, field_offset(field, layout(), dtype_), dtype_.sum->bytes());
}

Int Operand::tensor_scale_address(Int index) const {
    return in_panel(index, layout().second_field_offset(dtype_), spec::f32.bytes());
}

mlir::Value Operand::tensor_scale(Int index) const {
    if (!is_pack()) return load_tensor_scale(integer(words_.tensor_scale));
    return LoadOp::create(group_.emitter, group_.emitter.getF32Type(), tensor_scale_address(index), false);
}

mlir::Value load_tensor_scale(Int address) {
    Emitter &emitter = address.emitter();
    return LoadOrOp::create(emitter, emitter.getF32Type(), ~equal(address, 0), address,
                            emitter.real(emitter.getF32Type(), 1));
}

} // namespace nkjit::simt
