// Lowers the operations that depend on the multiply instruction, for those of the kind spec::Unit::lane_dot.
#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/cpu/attention_pieces.hpp"
#include "compiler/passes/cpu/matrix_units.hpp"
#include "compiler/passes/cpu/mixed_codes.hpp"
#include "compiler/passes/cpu/peak.hpp"
#include "compiler/passes/cpu/register_tile.hpp"
#include "compiler/passes/cpu/scalable_dot.hpp"
#include "compiler/passes/cpu/vector_moves.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

/// Adds neighbouring 32-bit lanes, each of which may hold several sums, until `count` are left.
Int add_neighbours(CpuEmitter &emitter, mlir::Value sums, std::int64_t count) {
    auto const type = mlir::cast<mlir::VectorType>(sums.getType());
    std::int64_t const in_lane = 32 / type.getElementTypeBitWidth();
    for (std::int64_t lanes = type.getNumElements() / in_lane; lanes > count; lanes /= 2) {
        auto const every_other = [&](std::int64_t first) -> mlir::Value {
            llvm::SmallVector<std::int64_t> order;
            for (std::int64_t lane = first; lane < lanes; lane += 2)
                llvm::append_range(order, llvm::seq(lane * in_lane, (lane + 1) * in_lane));
            return mlir::vector::ShuffleOp::create(emitter, sums, sums, order);
        };
        sums = emitter.add(every_other(0), every_other(1));
    }
    return emitter.integer(sums);
}

/// Decodes the scales of a staged row's first `blocks`, and notes whether any is far.
void unpack_scales(CpuEmitter &emitter, LaneDot const &unit, RowForm const &form, Address slot, Int blocks) {
    mlir::Type const word = emitter.getI32Type();
    auto const unpack_vector = [&](Int block, mlir::ValueRange far) -> Values {
        Int const codes = unit.load_codes(slot + form.scale_codes + block);
        emitter.store(unit.a_scale_word(codes), slot + form.scales + block * unit.lane_bytes());
        if (unit.scales != ScaleForm::halves) return far;
        Int const any = any_of(is_far(codes, *unit.selection.a));
        return {select(any, emitter.constant(word, 1), emitter.integer(far.front()))};
    };
    Values const far = emitter.fold("block", blocks, unit.lanes(), emitter.zero(word), unpack_vector);
    if (unit.scales == ScaleForm::halves) emitter.store(far.front(), slot + form.far_scales);
}

/// What a vector of a staged row's steps is multiplied by, from `step` on. Null for 1.
mlir::Value staging_factors(CpuEmitter &emitter, LaneDot const &unit, Address scales, Int step) {
    mlir::Value const gain = unit.b_gain() == 1 ? nullptr : emitter.real(unit.total_type(), unit.b_gain());
    if (!unit.stages_scaled()) return gain;
    std::int64_t const block_steps = unit.b_form.block_steps;
    llvm::SmallVector<std::int64_t> blocks;
    for (std::int64_t lane = 0; lane != unit.lanes(); ++lane) blocks.push_back(lane / block_steps);
    mlir::Value const few =
        emitter.load(emitter.numbers(spec::f32, blocks.back() + 1), scales + step / block_steps * unit.lane_bytes());
    mlir::Value const factors = mlir::vector::ShuffleOp::create(emitter, few, few, blocks);
    return gain ? emitter.multiply(factors, gain) : factors;
}

/// The operands in each lane of `part`, times that lane's factor. The products must be exact.
mlir::Value scale_operands(CpuEmitter &emitter, LaneDot const &unit, mlir::Value part, mlir::Value factors) {
    auto const scaled = [&](Int bits) {
        mlir::Value const product = emitter.multiply(emitter.bitcast(bits, factors.getType()), factors);
        return emitter.integer(emitter.bitcast(product, bits.value().getType()));
    };
    Int const words = emitter.integer(emitter.bitcast(part, emitter.integers(32, unit.lanes())));
    if (unit.selection.a_operand() == spec::f32) return scaled(words);
    // A bf16 is the top of an f32.
    return (scaled(words << 16) >> 16) | (scaled(words & 0xFFFF0000) & 0xFFFF0000);
}

void store_each(CpuEmitter &emitter, llvm::ArrayRef<mlir::Value> vectors, Address first, std::int64_t apart) {
    for (auto const [index, vector] : llvm::enumerate(vectors))
        emitter.store(vector, first + static_cast<std::int64_t>(index) * apart);
}

void lower_unpack_rows(CpuEmitter &emitter, UnpackRowsOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    spec::Selection const &selection = unit.selection;
    RowForm const form(selection, emitter.target(), op.getChunkSteps());
    Int const steps = emitter.integer(op.getSteps());
    std::int64_t const run_steps = selection.run_steps();
    emitter.loop("row", emitter.integer(op.getRows()), 1, [&](Int row) {
        Address const slot = emitter.address(op.getSlots()) + row * static_cast<std::int64_t>(op.getPitch());
        if (unit.scales != ScaleForm::none) unpack_scales(emitter, unit, form, slot, steps / run_steps);
        auto const unpack_vector = [&](Int step, mlir::ValueRange before) {
            Address const at = slot + step * unit.lane_bytes();
            mlir::Value const factors = staging_factors(emitter, unit, slot + form.scales, step);
            Values sums(before);
            Values parts = unit.load_as_a(at + staged_codes_offset(selection, form), *selection.a);
            for (mlir::Value &part : parts) {
                for (mlir::Value &sum : sums) sum = unit.multiply_add(sum, part, unit.ones());
                if (factors) part = scale_operands(emitter, unit, part, factors);
            }
            if (selection.instruction->is_matrix())
                store_each(emitter, interleaved(emitter, parts), slot + step * (unit.lane_bytes() * selection.parts()),
                           unit.vector_bytes());
            else
                store_each(emitter, parts, at, form.plane_bytes);
            return sums;
        };
        if (selection.b_bias == 0) {
            emitter.loop("step", steps, unit.lanes(), [&](Int step) { unpack_vector(step, {}); });
            return;
        }
        // Whole runs in whole vectors. A depth of 0 has a run too, whose correction is 0.
        std::int64_t const stretch = std::max(run_steps, unit.lanes());
        emitter.loop("run", max(steps, 1), stretch, [&](Int first) {
            Values const sums = emitter.fold("step", first, min(first + stretch, steps), unit.lanes(),
                                             emitter.zero(unit.sum_type()), unpack_vector);
            Int const runs = add_neighbours(emitter, unit.starts_corrected() ? sums.front() : unit.gather(sums.front()),
                                            stretch / run_steps);
            Address const words = slot + first / run_steps * unit.lane_bytes();
            mlir::Value corrections = runs * -selection.b_bias;
            if (unit.scales_corrections()) {
                mlir::Type const floats = shaped_like(corrections.getType(), emitter.getF32Type());
                corrections = emitter.multiply(mlir::arith::SIToFPOp::create(emitter, floats, corrections),
                                               emitter.load(floats, words + form.scales));
            }
            emitter.store(corrections, words + form.corrections);
        });
    });
}

/// Decodes one step of a panel into the planes that vectors of any length can read.
void decode_to_planes(CpuEmitter &emitter, LaneDot const &unit, Address codes, Address planes, ChunkForm const &to) {
    constexpr std::int64_t vectors = 4;
    spec::Instruction const &instruction = *unit.selection.instruction;
    Strips const strips{emitter.constant(spec::default_panel_columns), vectors, unit.stretches()};
    for_each_strip(emitter, instruction, strips, [&](Int first) {
        for (std::int64_t vector = 0; vector != vectors; ++vector) {
            Int const column = first + emitter.across(vector * unit.lanes());
            Address at = planes + column * to.column_bytes;
            for (mlir::Value const part : unit.decode_b(codes + column * unit.b_form.column_bytes)) {
                instruction.widens ? store_planes(emitter, instruction, part, at, unit.part_bytes() / 2)
                                   : emitter.store(part, at);
                at = at + unit.part_bytes();
            }
        }
    });
}

/// A vector of columns goes through a block at a time, so that its scales are decoded once.
void decode_mixed_chunk(CpuEmitter &emitter, LaneDot const &unit, DecodeChunkOp::Adaptor op) {
    spec::Selection const &selection = unit.selection;
    ChunkForm const &from = unit.b_form;
    ChunkForm const to(selection, emitter.target(), /*decoded=*/true);
    bool const has_planes = selection.instruction->is_matrix() || selection.instruction->is_scalable();
    std::int64_t const column_bytes = unit.lane_bytes() * (has_planes ? 1 : selection.parts());
    std::int64_t const part_bytes = has_planes ? spec::default_panel_columns * unit.lane_bytes() : unit.vector_bytes();
    std::int64_t const steps = std::max<std::int64_t>(from.block_steps, 1);
    emitter.loop("step", emitter.integer(op.getSteps()), steps, [&](Int first) {
        Address const block = emitter.address(op.getSource()) + first * from.stream_bytes();
        emitter.loop("column", emitter.constant(spec::default_panel_columns), unit.lanes(), [&](Int column) {
            mlir::Value const factors =
                from.block_steps ? MixedCodes::load_factors(emitter, *selection.b, block + column) : nullptr;
            Address const source = block + (column * from.column_bytes + from.block_scale_bytes);
            Address const place =
                emitter.address(op.getDestination()) + (first * to.step_bytes + column * column_bytes);
            for (std::int64_t step = 0; step != steps; ++step) {
                MixedCodes const codes(emitter, selection, source + step * from.step_bytes, factors);
                for (std::int64_t part = 0; part != selection.parts(); ++part)
                    emitter.store(codes.part(part), place + (step * to.step_bytes + part * part_bytes));
            }
        });
    });
}

void lower_decode_chunk(CpuEmitter &emitter, DecodeChunkOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    if (unit.selection.mixed_group) {
        decode_mixed_chunk(emitter, unit, op);
        return;
    }
    ChunkForm const &from = unit.b_form;
    ChunkForm const to(unit.selection, emitter.target(), /*decoded=*/true);
    Address const source = emitter.address(op.getSource());
    Address const destination = emitter.address(op.getDestination());
    // `count` columns, of `column_bytes` each, become the vectors that `load` gives, one after another.
    auto const decode = [&](Address codes, std::int64_t column_bytes, Int count, Address first,
                            llvm::function_ref<Values(Address)> load) {
        constexpr std::int64_t vectors = 2;
        emitter.loop("column", count, vectors * unit.lanes(), [&](Int column) {
            Values decoded;
            for (std::int64_t vector = 0; vector != vectors; ++vector)
                decoded.append(load(codes + column * column_bytes + vector * unit.lanes() * column_bytes));
            std::int64_t const parts = std::ssize(decoded) / vectors;
            if (!unit.selection.instruction->is_matrix()) {
                store_each(emitter, decoded, first + column * (parts * unit.lane_bytes()), unit.vector_bytes());
                return;
            }
            constexpr std::int64_t panel = spec::default_panel_columns;
            Address const at = first + (round_down(column, panel) * (parts - 1) + column) * unit.lane_bytes();
            for (std::int64_t vector = 0; vector != vectors; ++vector)
                store_each(emitter, llvm::ArrayRef(decoded).slice(vector * parts, parts),
                           at + vector * unit.vector_bytes(), panel * unit.lane_bytes());
        });
    };
    auto const decode_steps = [&](Int first, Int count) {
        if (unit.selection.instruction->is_scalable()) {
            emitter.loop("step", first, first + count, first.like(1), [&](Int step) {
                decode_to_planes(emitter, unit, source + step_offset(from, step), destination + step_offset(to, step),
                                 to);
            });
            return;
        }
        decode(source + step_offset(from, first), from.column_bytes, count * spec::default_panel_columns,
               destination + step_offset(to, first), [&](Address at) { return unit.decode_b(at); });
    };
    Int const steps = emitter.integer(op.getSteps());
    if (unit.scales == ScaleForm::none) {
        decode_steps(emitter.constant(0), steps);
        return;
    }
    emitter.loop("step", steps, from.block_steps, [&](Int step) {
        decode(source + step * from.stream_bytes(), from.scale_column_bytes,
               emitter.constant(spec::default_panel_columns), destination + step * to.stream_bytes(),
               [&](Address at) { return Values{unit.load_b_scale_word(at)}; });
        decode_steps(step, emitter.constant(from.block_steps));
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

} // namespace

mlir::LogicalResult lower_lane_dots(mlir::ModuleOp module, CpuTarget const &target) {
    outline_each<UnpackRowsOp>(module, target, lower_unpack_rows);
    outline_each<DecodeChunkOp>(module, target, lower_decode_chunk);
    outline_each<ReduceOp>(module, target, lower_reduce);
    outline_each<MultiplyStreamsOp>(module, target, lower_streams);
    outline_each<MultiplyFarOp>(module, target, lower_far);
    outline_each<PeakOp>(module, target, lower_lane_peak);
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
