// Lowers the operations that depend on the multiply instruction, for those of the kind spec::Unit::lane_dot.
#include "compiler/passes/cpu/attention_pieces.hpp"
#include "compiler/passes/cpu/passes.hpp"
#include "compiler/passes/cpu/register_tile.hpp"
#include "ir/spec/launch.hpp"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

/// Adds neighbouring lanes until `count` are left.
mlir::Value add_neighbours(CpuEmitter &emitter, mlir::Value sums, std::int64_t count) {
    for (std::int64_t lanes = mlir::cast<mlir::VectorType>(sums.getType()).getNumElements(); lanes > count;
         lanes /= 2) {
        auto const every_other = [&](std::int64_t first) -> mlir::Value {
            llvm::SmallVector<std::int64_t> order;
            for (std::int64_t lane = first; lane < lanes; lane += 2) order.push_back(lane);
            return mlir::vector::ShuffleOp::create(emitter, sums, sums, order);
        };
        sums = emitter.add(every_other(0), every_other(1));
    }
    return sums;
}

void lower_unpack_rows(CpuEmitter &emitter, UnpackRowsOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    spec::Selection const &selection = unit.selection;
    RowForm const form(selection, emitter.target(), op.getChunkSteps());
    Int const steps = emitter.integer(op.getSteps());
    std::int64_t const run_steps = selection.run_steps();
    emitter.loop("row", emitter.integer(op.getRows()), 1, [&](Int row) {
        Address const slot = emitter.address(op.getSlots()) + row * static_cast<std::int64_t>(op.getPitch());
        auto const unpack_vector = [&](Int step, mlir::ValueRange before) {
            Address const at = slot + step * unit.lane_bytes();
            Values sums(before);
            for (auto const [index, part] : llvm::enumerate(unit.load_as_a(at, *selection.a))) {
                emitter.store(part, at + static_cast<std::int64_t>(index) * form.plane_bytes);
                for (mlir::Value &sum : sums) sum = unit.multiply_add(sum, part, unit.ones());
            }
            return sums;
        };
        if (selection.b_bias == 0)
            emitter.loop("step", steps, unit.lanes(), [&](Int step) { unpack_vector(step, {}); });
        else {
            // Whole runs in whole vectors. A depth of 0 has a run too, whose correction is 0.
            std::int64_t const stretch = std::max(run_steps, unit.lanes());
            emitter.loop("run", max(steps, 1), stretch, [&](Int first) {
                Values const sums = emitter.fold("step", first, min(first + stretch, steps), unit.lanes(),
                                                 emitter.zero(unit.sum_type()), unpack_vector);
                Int const runs =
                    emitter.integer(add_neighbours(emitter, unit.gather(sums.front()), stretch / run_steps));
                emitter.store(runs * -selection.b_bias,
                              slot + form.corrections + first / run_steps * unit.lane_bytes());
            });
        }
        if (unit.scales == ScaleForm::none) return;
        emitter.loop("block", steps / run_steps, unit.lanes(), [&](Int block) {
            for (auto const [index, word] :
                 llvm::enumerate(unit.load_scale_codes(slot + form.scale_codes + block, *selection.a)))
                emitter.store(word, slot + (form.scales + static_cast<std::int64_t>(index) * form.run_plane_bytes) +
                                        block * unit.lane_bytes());
        });
    });
}

void lower_decode_chunk(CpuEmitter &emitter, DecodeChunkOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    ChunkForm const &from = unit.b_form;
    ChunkForm const to(unit.selection, emitter.target(), /*decoded=*/true);
    Address const source = emitter.address(op.getSource());
    Address const destination = emitter.address(op.getDestination());
    // Each value that `load` gives for a vector of columns goes to a row of its own.
    auto const decode_row = [&](Address codes, std::int64_t column_bytes, Address rows,
                                llvm::function_ref<Values(Address)> load) {
        constexpr std::int64_t vectors = 2;
        emitter.loop("column", emitter.constant(spec::default_panel_columns), vectors * unit.lanes(), [&](Int first) {
            for (std::int64_t column = 0; column != vectors * unit.lanes(); column += unit.lanes())
                for (auto const [row, value] :
                     llvm::enumerate(load(codes + first * column_bytes + column * column_bytes)))
                    emitter.store(value,
                                  rows + first * to.column_bytes +
                                      (static_cast<std::int64_t>(row) * to.row_bytes + column * to.column_bytes));
        });
    };
    Int const steps = emitter.integer(op.getSteps());
    emitter.loop("step", steps, 1, [&](Int step) {
        decode_row(source + step_offset(from, step), from.column_bytes, destination + step_offset(to, step),
                   [&](Address at) { return unit.load_b(at); });
    });
    if (unit.scales == ScaleForm::none) return;
    emitter.loop("step", steps, from.block_steps, [&](Int step) {
        decode_row(source + step * from.stream_bytes(), from.scale_column_bytes, destination + step * to.stream_bytes(),
                   [&](Address at) { return unit.load_b_scale(at); });
    });
}

/// One function for each of the schedule's tiles, and a chain of tests to pick among them.
void dispatch(CpuEmitter &emitter, MultiplyOp op, Outliner &outliner, std::size_t index = 0) {
    llvm::ArrayRef<RegisterTile> const tiles = op.getSchedule().getTiles();
    RegisterTile const tile = tiles[index];
    auto const call = [&] {
        outliner.call(emitter, op, "multiply_" + llvm::Twine(tile.rows) + "x" + llvm::Twine(tile.vectors),
                      [&](mlir::ValueRange operands) { lower_tile(emitter, {operands, op}, tile); });
        return Values{};
    };
    auto const try_next = [&] {
        dispatch(emitter, op, outliner, index + 1);
        return Values{};
    };
    Int const matches = equal(emitter.integer(op.getTile()), static_cast<std::int64_t>(index));
    emitter.either(matches | (index + 1 == tiles.size()), call, try_next);
}

void lower_peak(CpuEmitter &emitter, PeakOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    // These bits are a normal number in every float type, so no instruction takes a slow path.
    mlir::Value const ordinary = emitter.constant(emitter.integers(16, unit.vector_bytes() / 2), 0x3C01);
    mlir::Value const b = emitter.pinned(unit.typed(ordinary));
    unsigned const chains = spec::peak_sums * emitter.target().registers().vector_registers / 32;
    Values initial{unit.typed(ordinary)};
    while (initial.size() <= chains) initial.push_back(emitter.pinned(emitter.zero(unit.sum_type())));
    auto const run = [&](Int, mlir::ValueRange before) {
        Values after(before);
        for (unsigned index = 0; index != spec::peak_sums; ++index) {
            after.front() = emitter.pinned(after.front());
            mlir::Value &sums = after[1 + index % chains];
            sums = emitter.pinned(unit.multiply_add(sums, after.front(), b));
        }
        return after;
    };
    emitter.fold("iteration", emitter.integer(op.getIterations()), 1, initial, run);
}

} // namespace

void build_peak(mlir::ModuleOp module, spec::Key const &key, CpuTarget const &target) {
    spec::Dtype const &dtype = *spec::dtype_with_code(key.a_dtype);
    auto builder = mlir::ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
    auto kernel =
        mlir::func::FuncOp::create(builder, spec::symbol_name(key), builder.getFunctionType(builder.getI64Type(), {}));
    builder.setInsertionPointToStart(kernel.addEntryBlock());
    if (auto const selection = spec::select(target.capability(), dtype, dtype, *dtype.sum, key.layout.group))
        PeakOp::create(builder, kernel.getArgument(0), multiplier_attribute(module.getContext(), *selection));
    mlir::func::ReturnOp::create(builder);
}

mlir::LogicalResult lower_lane_dots(mlir::ModuleOp module, CpuTarget const &target) {
    outline_each<UnpackRowsOp>(module, target, lower_unpack_rows);
    outline_each<DecodeChunkOp>(module, target, lower_decode_chunk);
    outline_each<ReduceOp>(module, target, lower_reduce);
    outline_each<PeakOp>(module, target, lower_peak);
    lower_attention_tiles(module, target);
    Outliner outliner;
    for (MultiplyOp op : collect<MultiplyOp>(module)) {
        CpuEmitter emitter(op, target);
        dispatch(emitter, op, outliner);
        op.erase();
    }
    return mlir::success();
}

} // namespace nkjit::cpu
