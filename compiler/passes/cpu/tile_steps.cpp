#include "compiler/passes/cpu/tile_steps.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/cpu/mixed_codes.hpp"
#include "compiler/passes/cpu/vector_moves.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::cpu {

Address TileSteps::codes(Int step) const {
    ChunkForm const &form = unit_.b_form;
    Address const first = b_ + column_ * form.column_bytes;
    return form.block_steps ? first + (step / form.block_steps + 1) * form.block_scale_bytes : first;
}

llvm::MutableArrayRef<mlir::Value> TileSteps::cell(Values &sums, std::int64_t row, std::int64_t vector) const {
    return llvm::MutableArrayRef(sums).slice((row * tile_.vectors + vector) * unit_.sum_words(), unit_.sum_words());
}

mlir::Value TileSteps::load_a(Address a, std::int64_t row, std::int64_t part) const {
    return unit_.load_a(a + (pitch_ * row + part * a_.form.plane_bytes));
}

/// A vector's parts are used up before the next is unpacked, or they would not fit in the registers.
void TileSteps::step_by_vectors(Address a, llvm::ArrayRef<Address> b, Values &sums) const {
    for (std::int64_t vector = 0; vector != tile_.vectors; ++vector)
        for (auto const [part, columns] : llvm::enumerate(unit_.load_b(b[vector])))
            for (std::int64_t row = 0; row != tile_.rows; ++row)
                unit_.accumulate(cell(sums, row, vector), load_a(a, row, static_cast<std::int64_t>(part)), columns);
}

void TileSteps::step_by_halves(Address a, llvm::ArrayRef<Address> b, Values &sums) const {
    for (std::int64_t vector = 0; vector != tile_.vectors; ++vector)
        for (auto const [part, columns] : llvm::enumerate(unit_.load_b(b[vector]))) {
            Values rows;
            for (std::int64_t row = 0; row != tile_.rows; ++row)
                rows.push_back(load_a(a, row, static_cast<std::int64_t>(part)));
            add_widened(emitter_, *unit_.selection.instruction, llvm::MutableArrayRef(sums).drop_front(vector),
                        tile_.vectors, rows, columns);
        }
}

void TileSteps::step_by_parts(Address a, llvm::ArrayRef<Address> b, Values &sums) const {
    bool const is_decoded = unit_.is_decoded() || unit_.decodes_to_stack();
    for (std::int64_t part = 0; part != unit_.selection.parts(); ++part) {
        Values columns;
        for (std::int64_t row = 0; row != tile_.rows; ++row) {
            mlir::Value const in_row = load_a(a, row, part);
            for (std::int64_t vector = 0; vector != tile_.vectors; ++vector) {
                if (row == 0)
                    columns.push_back(is_decoded ? unit_.load_decoded_part(b[vector], part)
                                                 : unit_.load_b(b[vector]).front());
                auto const sum = cell(sums, row, vector);
                unit_.accumulate(sum, in_row, columns[vector]);
                // Or LLVM would convert B so early that the sums had no room.
                if (unit_.through_f16()) sum.front() = emitter_.pinned(sum.front());
            }
        }
    }
}

Values TileSteps::load_factors(Int step) const {
    std::int64_t const block_steps = unit_.b_form.block_steps;
    Values factors(tile_.vectors);
    for (std::int64_t vector = 0; block_steps && vector != tile_.vectors; ++vector)
        factors[vector] =
            MixedCodes::load_factors(emitter_, *unit_.selection.b, b_scales(vector, round_down(step, block_steps)));
    return factors;
}

/// Each sum waits for its last part, so vectors are decoded side by side.
Values TileSteps::multiply_mixed(Int step, std::int64_t count, mlir::ValueRange before, Values const &factors) const {
    ChunkForm const &form = unit_.b_form;
    spec::Selection const &selection = unit_.selection;
    Address const a = a_.first + step * a_.form.step_bytes, b = codes(step) + step * form.step_bytes;
    Values sums(before);
    std::int64_t const together = std::min(tile_.vectors, 4U);
    for (std::int64_t copy = 0; copy != count; ++copy)
        for (std::int64_t first = 0; first != tile_.vectors; first += together) {
            llvm::SmallVector<MixedCodes, 4> columns;
            for (std::int64_t vector = first; vector != first + together; ++vector)
                columns.emplace_back(emitter_, selection,
                                     b + (copy * form.step_bytes + vector * unit_.lanes() * form.column_bytes),
                                     factors[vector]);
            for (std::int64_t part = 0; part != selection.parts(); ++part)
                for (std::int64_t vector = first; vector != first + together; ++vector) {
                    mlir::Value const operand = columns[vector - first].part(part);
                    for (std::int64_t row = 0; row != tile_.rows; ++row) {
                        auto const sum = cell(sums, row, vector);
                        unit_.accumulate(sum, load_a(a + copy * a_.form.step_bytes, row, part), operand);
                        // Or LLVM would decode every part first, and spill them.
                        if (selection.b_operand() == spec::bf16) sum.front() = emitter_.pinned(sum.front());
                    }
                }
        }
    return sums;
}

/// Scaling the few sums in and out saves a multiply for each code. A power of two changes none of their bits, unless
/// one overflows or a factor over 1 makes one underflow. In either case the block is done again the long way.
Values TileSteps::multiply_in_block_units(Int first, mlir::ValueRange before) const {
    std::int64_t const steps = unit_.b_form.block_steps;
    Values const factors = load_factors(first);
    mlir::Value const one = emitter_.real(factors.front().getType(), 1);
    Values inverses, sums;
    for (mlir::Value const factor : factors) inverses.push_back(mlir::arith::DivFOp::create(emitter_, one, factor));
    for (auto const [index, sum] : llvm::enumerate(before))
        sums.push_back(emitter_.multiply(sum, inverses[index % tile_.vectors]));
    // With several rows, LLVM would spill the codes of a whole block in straight code.
    std::int64_t const unroll = tile_.rows == 1 ? steps : 1;
    sums = emitter_.fold("step", first, first + steps, unroll, sums, [&](Int step, mlir::ValueRange from) {
        return multiply_mixed(step, unroll, from, Values(tile_.vectors));
    });

    mlir::Value total;
    for (auto const [index, sum] : llvm::enumerate(sums)) {
        sum = emitter_.multiply(sum, factors[index % tile_.vectors]);
        total = total ? emitter_.add(total, sum) : sum;
    }
    mlir::Value all_factors = emitter_.subtract(total, total); // NaN if a sum is not finite.
    for (mlir::Value const factor : factors) all_factors = emitter_.add(all_factors, factor);
    Int const is_unsafe =
        emitter_.integer(mlir::arith::CmpFOp::create(emitter_, mlir::arith::CmpFPredicate::UGT, all_factors, one));
    auto const add_step = [&](Int step, mlir::ValueRange from) {
        return multiply_mixed(step, 1, from, load_factors(step));
    };
    return emitter_.either(
        any_of(is_unsafe), [&] { return emitter_.fold("step", first, first + steps, 1, before, add_step); },
        [&] { return sums; });
}

Values TileSteps::multiply(Address codes, Int step, std::int64_t count, mlir::ValueRange sums) const {
    if (spec::Selection const &selection = unit_.selection; selection.mixed_group && !unit_.is_decoded()) {
        // Only a small unit keeps the factors of common scales below 1.
        bool const has_units = count == unit_.b_form.block_steps && selection.b->scale->mantissa_bits == 0 &&
                               WordFloats::unit(*selection.b, emitter_.target()) < 1;
        return has_units ? multiply_in_block_units(step, sums) : multiply_mixed(step, count, sums, load_factors(step));
    }
    Values after(sums);
    ChunkForm const &form = unit_.b_form;
    Address const a = a_.first + step * a_.form.step_bytes;
    Address const b = codes + step * form.step_bytes;
    llvm::SmallVector<Address> vectors;
    for (std::int64_t copy = 0; copy != count; ++copy)
        for (std::int64_t vector = 0; vector != tile_.vectors; ++vector)
            vectors.push_back(b +
                              (emitter_.across(vector * unit_.lanes() * form.column_bytes) + copy * form.step_bytes));
    if (unit_.decodes_to_stack()) {
        Address const slot = unit_.decode_to_stack(vectors);
        for (auto const [index, at] : llvm::enumerate(vectors))
            at = slot + static_cast<std::int64_t>(index) * unit_.decoded_vector_bytes();
    }
    bool const unpacks = unit_.selection.unpacks() && !unit_.is_decoded() && !unit_.decodes_to_stack();
    for (std::int64_t copy = 0; copy != count; ++copy) {
        Address const in_a = a + copy * a_.form.step_bytes;
        auto const in_b = llvm::ArrayRef(vectors).slice(copy * tile_.vectors, tile_.vectors);
        if (unit_.selection.instruction->widens)
            step_by_halves(in_a, in_b, after);
        else
            unpacks ? step_by_vectors(in_a, in_b, after) : step_by_parts(in_a, in_b, after);
    }
    return after;
}

Values TileSteps::less_a_bias(mlir::ValueRange totals, Address column_sums) const {
    Values after(totals);
    for (std::int64_t vector = 0; vector != tile_.vectors; ++vector) {
        Address const at = column_sums + column_ * unit_.lane_bytes() + emitter_.across(vector * unit_.vector_bytes());
        Int const excess = unit_.excess(emitter_.load(unit_.total_type(), at));
        for (std::size_t index = vector; index < after.size(); index += tile_.vectors)
            after[index] = emitter_.integer(after[index]) - excess;
    }
    return after;
}

/// Row `row`'s word in `plane`, for the run that starts at `step`.
Address TileSteps::run_word(std::int64_t row, std::int64_t plane, Int step) const {
    return a_.first + step / unit_.selection.run_steps() * unit_.lane_bytes() + (row * a_.pitch + plane);
}

Address TileSteps::b_scales(std::int64_t vector, Int step) const {
    ChunkForm const &form = unit_.b_form;
    return b_ + column_ * form.scale_column_bytes + step * form.stream_bytes() +
           emitter_.across(vector * unit_.lanes() * form.scale_column_bytes);
}

Values TileSteps::start_run(Int step) const {
    Values sums;
    for (std::int64_t row = 0; row != tile_.rows; ++row)
        sums.append(tile_.vectors,
                    unit_.starts_corrected()
                        ? emitter_.bitcast(unit_.load_a(run_word(row, a_.form.corrections, step)), unit_.sum_type())
                        : emitter_.zero(unit_.sum_type()));
    return sums;
}

void TileSteps::load_row_words(std::int64_t row, Int step) {
    auto const word = [&](std::int64_t plane, mlir::VectorType type) {
        return emitter_.splat(emitter_.load(type.getElementType(), run_word(row, plane, step)), type);
    };
    if (unit_.scales != ScaleForm::none && !unit_.stages_scaled()) a_scale_ = word(a_.form.scales, unit_.total_type());
    if (unit_.selection.b_bias && !unit_.starts_corrected())
        correction_ = word(a_.form.corrections,
                           unit_.scales_corrections() ? unit_.total_type() : emitter_.integers(32, unit_.lanes()));
}

mlir::Value TileSteps::corrected(mlir::Value sum) const {
    mlir::Value const gathered = unit_.gather(sum);
    return correction_ ? emitter_.add(gathered, correction_) : gathered;
}

mlir::Value TileSteps::times_a_factor(mlir::Value sum) const {
    if (unit_.stages_scaled()) return sum;
    if (unit_.selection.takes_wholes())
        sum = mlir::arith::SIToFPOp::create(emitter_, unit_.total_type(), unit_.gather(sum));
    return correction_ ? emitter_.multiply_add(sum, a_scale_, correction_, emitter_.target().fuses())
                       : emitter_.multiply(sum, a_scale_);
}

mlir::Value TileSteps::add_run(std::size_t index, mlir::Value total, mlir::ValueRange sums, Int step) {
    auto const row = static_cast<std::int64_t>(index / tile_.vectors);
    auto const vector = static_cast<std::int64_t>(index % tile_.vectors);
    // Or LLVM would load the scales while the steps still need every register.
    mlir::Value const sum = index == 0 ? emitter_.pinned(sums[index]) : sums[index];
    if (vector == 0) load_row_words(row, step);
    if (unit_.scales == ScaleForm::none) return unit_.add_run(total, corrected(sum), {}, {});
    if (index == 0) b_scales_.clear();
    if (row == 0) b_scales_.push_back(unit_.load_b_scale_word(b_scales(vector, step)));
    if (!unit_.scales_by_factors()) return unit_.add_run(total, corrected(sum), a_scale_, b_scales_[vector]);
    return emitter_.multiply_add(times_a_factor(sum), b_scales_[vector], total, emitter_.target().fuses());
}

/// A block with a near scale gets the very arithmetic of `add_run`, so that its neighbours change no bit of it.
mlir::Value TileSteps::add_far_run(mlir::Value total, mlir::Value sum, Int step) {
    mlir::Value const if_near = add_run(0, total, sum, step);
    Address const code = a_.first + a_.form.scale_codes + step / unit_.selection.run_steps();
    mlir::Value const codes = emitter_.splat(emitter_.load(emitter_.getI8Type(), code), unit_.total_type());
    Int const a_codes = emitter_.integer(emitter_.decode(codes, spec::u8, spec::i32));
    mlir::Value const if_far =
        add_scaled(emitter_, total, times_a_factor(sum), unit_.scale_of(a_codes, *unit_.selection.a),
                   unit_.load_b_scale(b_scales(0, step)), emitter_.target().fuses());
    return mlir::arith::SelectOp::create(emitter_, is_far(a_codes, *unit_.selection.a), if_far, if_near);
}

} // namespace nkjit::cpu
