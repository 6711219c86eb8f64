#include "compiler/passes/simt/workgroup.hpp"

#include "compiler/passes/decode.hpp"
#include "compiler/passes/epilogue.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::simt {

namespace arith = mlir::arith;

Workgroup::Workgroup(GridForm const &grid_form, GpuSchedule const &grid_schedule, GpuTarget const &device,
                     Arguments const &arguments)
    : emitter(grid_form.grid), form(grid_form), schedule(grid_schedule), target(device), arguments_(arguments),
      band_(emitter, form.grid), window_(Interval::of(emitter, form.columns)),
      first_column_((window_.begin / schedule.tile().columns + widen(position(Position::tile_x))) *
                    schedule.tile().columns),
      rows_(window_), depth_(narrow(emitter.integer(form.depth))), span_begin_(word(0)), last_chunk_(span_begin_) {
    if (form.rows) {
        Interval const all = Interval::of(emitter, form.rows);
        Int const first = all.begin + widen(position(Position::tile_y)) * schedule.tile().rows;
        rows_ = {first, min(first + schedule.tile().rows, all.end)};
    }
    if (problem.depth == 0 || problem.depth > schedule.depth_span())
        span_begin_ = position(Position::span) * schedule.depth_span();
    Int const span_end = min(span_begin_ + schedule.depth_span(), depth_);
    last_chunk_ = max(span_end - 1, 0) / schedule.chunk_depth * schedule.chunk_depth;
}

Int Workgroup::widen(Int narrow) {
    return emitter.integer(emitter.createOrFold<arith::ExtUIOp>(emitter.getI64Type(), narrow.value()));
}

Int Workgroup::narrow(Int wide) {
    return emitter.integer(emitter.createOrFold<arith::TruncIOp>(emitter.getI32Type(), wide.value()));
}

Int Workgroup::position(Position which) {
    mlir::Location const name = mlir::NameLoc::get(emitter.getStringAttr(stringifyPosition(which)));
    return emitter.integer(PositionOp::create(emitter, name, emitter.getI32Type(), which));
}

mlir::Value Workgroup::shared(mlir::Type element) {
    auto const vector = mlir::dyn_cast<mlir::VectorType>(element);
    unsigned const bytes = vector ? schedule.vector_bytes() : element.getIntOrFloatBitWidth() / 8;
    return SharedOp::create(emitter, mlir::MemRefType::get(schedule.workgroup_bytes() / bytes, element));
}

mlir::Value Workgroup::shared_load(mlir::Value shared, Int index) {
    return SharedLoadOp::create(emitter, mlir::getElementTypeOrSelf(shared), shared, index.value());
}

Operand Workgroup::operand(mlir::Value parameter) {
    auto const [address, stride, rows, scales, tensor_scale] = arguments_.words(parameter);
    return {emitter.integer(address), emitter.integer(stride), emitter.integer(rows),
            tile::memory_dtype(parameter.getType()), mlir::isa<tile::PackType>(parameter.getType())};
}

Int Workgroup::is_visible() {
    if (!problem.banded) return emitter.flag(true);
    return band_.visible_columns(rows_, window_.within({first_column_, first_column_ + schedule.tile().columns}))
               .size() > 0;
}

Values Workgroup::for_each_chunk(mlir::ValueRange initial, llvm::function_ref<Values(Int, mlir::ValueRange)> body) {
    return emitter.fold("depth", span_begin_, last_chunk_ + 1, schedule.chunk_depth, initial, body);
}

Int Workgroup::row_address(Operand const &operand, Int row) {
    if (!operand.is_pack) return operand.address + row * operand.stride;
    std::int64_t const panel = problem.layout->panel_columns; // NOLINT(bugprone-unchecked-optional-access)
    auto const codes = static_cast<std::int64_t>(
        problem.layout->slabs_offset(operand.dtype)); // NOLINT(bugprone-unchecked-optional-access)
    return operand.address + row / panel * operand.stride + row % panel * spec::gpu_piece_bytes + codes;
}

Int Workgroup::piece_address(Operand const &operand, Int row_address, Int depth) {
    std::int64_t const pieces_apart = operand.is_pack ? spec::default_panel_columns : 1;
    return row_address + widen(depth / piece_depth(operand.dtype)) * (pieces_apart * spec::gpu_piece_bytes);
}

/// A row's last bytes are read one at a time, since what follows them may not be the caller's.
mlir::Value Workgroup::fetch_tail(Int address, Int bytes) {
    Values const words = emitter.fold("byte", bytes, 1, Values(4, word(0)), [&](Int byte, mlir::ValueRange before) {
        Int const code = emitter.integer(LoadOp::create(emitter, emitter.getI32Type(), address + widen(byte), true));
        Int const placed = code << (byte % 4 * 8);
        Values after;
        for (auto const [index, known] : llvm::enumerate(before))
            after.push_back(emitter.integer(known) |
                            select(equal(byte / 4, static_cast<std::int64_t>(index)), placed, word(0)));
        return after;
    });
    return emitter.vector_of(words);
}

mlir::Value Workgroup::fetch(Operand const &operand, Int row_address, Int depth) {
    mlir::Type const piece_type = mlir::VectorType::get(4, emitter.getI32Type());
    Int const address = piece_address(operand, row_address, depth);
    auto const whole = [&] { return Values{LoadOp::create(emitter, piece_type, address, false)}; };
    if (problem.depth != 0 && problem.depth % schedule.chunk_depth == 0) return whole().front();

    Int const left = depth_ - depth;
    std::int64_t const piece = piece_depth(operand.dtype);
    auto const tail = [&] { return Values{fetch_tail(address, ceil_div(left * operand.dtype.bits, 8))}; };
    bool const is_padded = operand.is_pack || (problem.depth != 0 && problem.depth % piece == 0);
    auto const present = [&] { return is_padded ? whole() : emitter.either(left >= piece, whole, tail); };
    return emitter.either(left > 0, present, [&] { return Values{emitter.zero(piece_type)}; }).front();
}

Values Workgroup::unpack(mlir::Value piece, spec::Dtype const &dtype) {
    spec::Dtype const &wanted = *schedule.instruction->left;
    Values words = emitter.elements_of(piece);
    if (wanted.bits < 32) return words;

    Values numbers;
    bool const widens = target.widens(dtype);
    for (mlir::Value const packed : words) {
        if (widens && dtype.bits < 32) {
            // There may be no integers this narrow, so the word becomes a vector of floats directly.
            auto const floats = mlir::VectorType::get(32 / dtype.bits, tile::number_type(emitter.getContext(), dtype));
            for (mlir::Value const number : emitter.elements_of(emitter.bitcast(emitter.vector_of(packed), floats)))
                numbers.push_back(
                    arith::ExtFOp::create(emitter, tile::number_type(emitter.getContext(), wanted), number));
            continue;
        }
        for (std::int64_t shift = 0; shift != 32; shift += dtype.bits) {
            Int const code = (emitter.integer(packed) >> shift) & ((std::int64_t{1} << dtype.bits) - 1);
            numbers.push_back(emit_decode(code, dtype, wanted, widens));
        }
    }
    return numbers;
}

mlir::Value Workgroup::with_earlier_spans(mlir::Value sum, Int address) {
    auto const added = [&] { return Values{emitter.add(LoadOp::create(emitter, sum.getType(), address, false), sum)}; };
    return emitter.either(span_begin_ > 0, added, [&] { return Values{sum}; }).front();
}

ResultRow Workgroup::result_row(Int in_tile) {
    Operand const c = operand(form.destination);
    Int const row = rows_.begin + widen(in_tile);
    Interval const visible = band_.visible_columns({row, row + 1}, window_);
    auto const in_this_tile = [&](Int column) {
        return narrow(min(max(column - first_column_, 0), schedule.tile().columns));
    };
    return {c.address + row * c.stride + first_column_ * static_cast<std::int64_t>(c.dtype.bytes()),
            {in_this_tile(visible.begin), select(row < rows_.end, in_this_tile(visible.end), word(0))}};
}

void Workgroup::write(ResultRow const &row, Int column, mlir::Value sum) {
    emitter.when(row.columns.contains(column), [&] {
        Int const address = row.address + widen(column * static_cast<std::int64_t>(problem.result->bytes()));
        mlir::Value const total = with_earlier_spans(sum, address);
        auto const store = [&](mlir::Value value) {
            StoreOp::create(emitter, value, address);
            return Values{};
        };
        Int const finishes = problem.has_epilogue ? span_begin_ + schedule.depth_span() >= depth_ : emitter.flag(false);
        emitter.either(
            finishes, [&] { return store(emit_epilogue(emitter, form, total, {}, {})); }, [&] { return store(total); });
    });
}

} // namespace nkjit::simt
