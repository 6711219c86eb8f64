#include "tests/support/formulas.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace nkjit::test {
namespace {

template <typename Number>
Number read(Buffer const &buffer, std::size_t row, std::size_t column) {
    Number number{};
    std::memcpy(&number, buffer.row(row) + column * sizeof(Number), sizeof(Number));
    return number;
}

/// 1, 2, 3 and so on, times `step`.
Buffer ramp(std::size_t count, float step, Placement placement) {
    Buffer numbers(1, count * sizeof(float), placement);
    for (std::size_t index = 0; index != count; ++index) {
        float const number = step * static_cast<float>(index + 1);
        std::memcpy(numbers.data() + index * sizeof(float), &number, sizeof(float));
    }
    numbers.make_read_only();
    return numbers;
}

nk_jit_formula_t formula_of(Format const &format, Caller const &caller) {
    nk_jit_formula_t formula{};
    formula.kind = format.measure(caller.metric).packed_kind;
    formula.dtype = format.dtype;
    return formula;
}

double number_in(Cells const &cells, Format const &format, std::size_t row, std::size_t column) {
    bool const is_signed = !cells.measure->has_float_results && format.is_any_of(nk_i8_k | nk_i4_k);
    return is_signed ? static_cast<std::int32_t>(cells.at(row, column)) : cells.value(row, column);
}

std::string place(std::size_t row, std::size_t column) {
    return "row " + std::to_string(row) + ", column " + std::to_string(column);
}

} // namespace

std::string judge_epilogue(Format const &format, Caller const &caller) {
    Operand const b = Operand::random(format, 67, format.depth(37), Values::exact, 1), a = b.slice(0, 9);
    Pack const pack = caller.pack(b);
    Cells const plain = caller.packed(a, pack);

    std::array const names{"c", "r"};
    nk_jit_epilogue_t *made = nullptr;
    succeed(nk_jit_epilogue_create("x * c + r", names.data(), 1, 1, &made));
    std::shared_ptr<nk_jit_epilogue_t> const epilogue(made, nk_jit_epilogue_free);
    Buffer const by_column = ramp(b.rows, 1, caller.placement), by_row = ramp(a.rows, -3, caller.placement);
    std::array const vectors{reinterpret_cast<float const *>(by_column.data()),
                             reinterpret_cast<float const *>(by_row.data())};
    nk_jit_formula_t formula = formula_of(format, caller);
    formula.epilogue = made;
    formula.vectors = vectors.data();

    constexpr std::size_t first = 3;
    Placed const rows(a, caller.placement);
    Buffer const c(a.rows, (b.rows - first) * sizeof(float), caller.placement);
    succeed(nk_jit_fused_packed(&formula, rows.data(), pack.buffer.data(), c.data(), a.rows, b.rows, a.depth,
                                rows.stride(), c.stride(), first, b.rows, nullptr, 0, caller.mask, nullptr));
    for (std::size_t row = 0; row != a.rows; ++row)
        for (std::size_t column = first; column != b.rows; ++column) {
            double const scaled = number_in(plain, format, row, column) * read<float>(by_column, 0, column);
            double const error = read<float>(c, row, column - first) - (scaled + read<float>(by_row, 0, row));
            if (!(std::abs(error) <= 1e-6 * (std::abs(scaled) + 30))) return place(row, column) + " is wrong";
        }
    return c.is_blank_outside_rows() ? "" : "it wrote outside C";
}

std::string judge_search(Operand const &a, Operand const &b, Caller const &caller, Range window, std::size_t k) {
    Format const &format = *a.format;
    Pack const pack = caller.pack(b);
    Cells const plain = caller.packed(a, pack);

    constexpr std::uint8_t pattern = 0b1101'1011;
    Placement const dense{.padding = 0, .gap = caller.placement.gap, .at_start = caller.placement.at_start};
    Buffer const allowed(std::vector((b.rows + 7) / 8, pattern), dense), indices(a.rows, k * sizeof(nk_i64_t), dense),
        values(a.rows, k * plain.measure->result_bytes, dense);
    allowed.make_read_only();
    Placed const rows(a, caller.placement);
    nk_jit_formula_t const formula = formula_of(format, caller);
    nk_size_t bytes = 0;
    if (caller.with_workspace) succeed(nk_jit_fused_workspace_size(&formula, a.rows, a.depth, caller.mask, &bytes));
    Buffer const workspace(1, bytes, {.at_start = true});
    succeed(nk_jit_top_k(&formula, rows.data(), pack.buffer.data(), a.rows, b.rows, a.depth, rows.stride(),
                         window.begin, window.end, allowed.data(), k, reinterpret_cast<nk_i64_t *>(indices.data()),
                         values.data(), bytes ? workspace.data() : nullptr, bytes, caller.mask, nullptr));

    Cells const found = Cells::read(*plain.measure, values, a.rows, k);
    for (std::size_t row = 0; row != a.rows; ++row) {
        std::vector<std::pair<double, nk_i64_t>> ranked;
        for (std::size_t column = window.begin; column < std::min(window.end, b.rows); ++column)
            if (double const number = number_in(plain, format, row, column);
                (pattern << column % 8 & 0x80) != 0 && !std::isnan(number))
                ranked.emplace_back(caller.metric == Metric::dots ? -number : number, column);
        std::ranges::sort(ranked);
        for (std::size_t rank = 0; rank != k; ++rank) {
            nk_i64_t const wanted = rank < ranked.size() ? ranked[rank].second : -1;
            if (read<nk_i64_t>(indices, row, rank) != wanted) return place(row, rank) + " has the wrong index";
            if (wanted >= 0 && found.at(row, rank) != plain.at(row, wanted))
                return place(row, rank) + " has other bits";
        }
    }
    bool const is_tidy = indices.is_blank_outside_rows() && values.is_blank_outside_rows();
    return is_tidy ? "" : "it wrote outside its results";
}

} // namespace nkjit::test
