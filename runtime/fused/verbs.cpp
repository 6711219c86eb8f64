#include "runtime/fused/verbs.hpp"

#include "runtime/cpu_kernels.hpp"
#include "runtime/gpu_products.hpp"
#include "runtime/kinds.hpp"
#include "runtime/os/float_mode.hpp"

#include <cmath>
#include <cstring>

namespace nkjit::fused {
namespace {

nk_status_t find_dtype(char const *name, nk_dtype_t given, spec::Dtype const *&dtype) {
    auto const code = static_cast<std::uint32_t>(given);
    dtype = spec::dtype_with_code(code);
    if (dtype || code == 0) return nk_success_k;
    return fail(nk_missing_kernel_k, name, " is ", in_hex(code), ", but must be a dtype, or 0 for the usual one");
}

nk_status_t take_vectors(nk_jit_formula_t const &formula, std::uint64_t columns, Call &call) {
    call.epilogue = formula.epilogue;
    if (!formula.epilogue) return nk_success_k;
    for (Epilogue::Leaf const &leaf : formula.epilogue->leaves) {
        if (!leaf.vector) continue;
        NKJIT_TRY(check_not_null("formula->vectors", static_cast<void const *>(formula.vectors)));
        call.vectors[*leaf.vector] = address_of(formula.vectors[*leaf.vector]);
        bool const is_empty = columns == 0 && *leaf.vector < formula.epilogue->column_vectors;
        if (call.vectors[*leaf.vector] == 0 && !is_empty)
            return fail(nk_unexpected_dimensions_k, "formula->vectors[", std::uint64_t{*leaf.vector},
                        "] is null, but the epilogue reads it as ", formula.epilogue->names[*leaf.vector].c_str());
    }
    return nk_success_k;
}

/// Checks all but the results. There is at least one row, and the window is clamped.
nk_status_t describe(Checked const &checked, Operands const &operands, Call &call) {
    std::uint64_t const rows = operands.rows, columns = operands.columns, depth = operands.depth;
    Window const window = operands.window;
    spec::ProductArguments &product = call.arguments.product;
    product = {{}, {}, {}, 0, rows, window.begin, window.end, depth};
    StoredPack stored{};
    NKJIT_TRY(products::open_operand(*checked.product, operands.b_packed, columns, depth, operands.capabilities, stored,
                                     product.b));
    NKJIT_TRY(
        check_matrix({"a", "a_stride", operands.a, operands.a_stride, rows, depth, checked.formula.a}, product.a));
    NKJIT_TRY(check_workspace(operands.workspace,
                              products::workspace_for(*stored.capability, *checked.formula.a, rows, depth)));
    call.key = checked.formula.key(*stored.capability, stored.layout)
                   .specialised(rows, std::max<std::uint64_t>(window.size(), 1), depth);
    return take_vectors(*checked.given, columns, call);
}

nk_status_t run(Call const &call, Operands const &operands) {
    if (spec::capability_with_bit(call.key.capability)->is_gpu()) return gpu_products::run_fused(call, operands.stream);
    Call::Words words; // NOLINT(cppcoreguidelines-pro-type-member-init): few of them are used.
    return run_on_cpu(call.key, call.lay_out(words).data(), operands.workspace);
}

/// The bits of the worst result that reaches `threshold`, if any does.
std::optional<std::uint64_t> limit_of(double threshold, spec::Dtype const &result, bool prefers_largest) {
    os::DefaultFloatMode const mode;
    if (result == spec::f64) return std::bit_cast<std::uint64_t>(threshold);
    if (result == spec::f32) {
        auto nearest = static_cast<float>(threshold);
        if (prefers_largest ? nearest < threshold : nearest > threshold)
            nearest = std::nextafter(nearest, prefers_largest ? HUGE_VALF : -HUGE_VALF);
        return std::bit_cast<std::uint32_t>(nearest);
    }
    auto const least = static_cast<double>(result.least_whole()), most = static_cast<double>(result.most_whole());
    if (prefers_largest ? threshold > most : threshold < least) return std::nullopt;
    double const whole = std::clamp(prefers_largest ? std::ceil(threshold) : std::floor(threshold), least, most);
    return static_cast<std::uint32_t>(static_cast<std::int64_t>(whole));
}

} // namespace

std::span<std::byte const> Call::lay_out(Words &words) const noexcept {
    constexpr std::size_t vector_bytes = sizeof(spec::OperandWords);
    static_assert(sizeof(arguments) + spec::most_epilogue_vectors * vector_bytes + 8 * spec::most_epilogue_numbers <=
                  sizeof(words));
    std::span<std::byte> const bytes = std::as_writable_bytes(std::span(words));
    std::size_t filled = 0;
    auto const add = [&](auto const &argument) {
        std::memcpy(&bytes[filled], &argument, sizeof(argument));
        filled += sizeof(argument);
    };
    spec::is_search(key.verb) ? add(arguments) : add(arguments.product);
    for (Epilogue::Leaf const &leaf : epilogue ? epilogue->leaves : std::span<Epilogue::Leaf const>())
        leaf.vector ? add(spec::OperandWords{vectors[*leaf.vector], sizeof(float), 0})
                    : add(std::uint64_t{std::bit_cast<std::uint32_t>(leaf.number)});
    return bytes.first(filled);
}

nk_status_t check_formula(nk_jit_formula_t const *given, bool searches, Checked &checked) noexcept {
    NKJIT_TRY(check_not_null("formula", given));
    Product const *product = nullptr;
    NKJIT_TRY(find_product(given->kind, spec::Form::packed, given->dtype, product));
    spec::Formula formula{searches ? spec::search_verb(product->metric) : product->packed, product->plan->dtype};
    formula.epilogue = given->epilogue ? given->epilogue->program : 0;
    constexpr std::array names{"a_dtype", "sum_dtype", "result_dtype"}; // Indexed by a fault's part.
    NKJIT_TRY(find_dtype(names[0], given->a_dtype, formula.a));
    NKJIT_TRY(find_dtype(names[1], given->sum_dtype, formula.sum));
    NKJIT_TRY(find_dtype(names[2], given->result_dtype, formula.result));
    formula = formula.completed();
    checked = {product, formula, given};
    std::optional<spec::Formula::Fault> const fault = formula.fault();
    if (!fault) return nk_success_k;
    auto const part = static_cast<std::size_t>(fault->part);
    return fail(nk_missing_kernel_k, names[part], " is ",
                std::array{formula.a, formula.sum, formula.result}[part]->name, " for a pack of ", formula.b->name,
                ", but must ", fault->rule);
}

nk_status_t workspace_size(Checked const &checked, std::uint64_t rows, std::uint64_t depth, nk_size_t *bytes,
                           nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(products::check_call(*checked.product, depth, capabilities, choice));
    NKJIT_TRY(check_not_null("bytes", bytes));
    *bytes = products::workspace_for(*choice->capability, *checked.formula.a, rows, depth);
    return nk_success_k;
}

nk_status_t multiply(Checked const &checked, Operands operands, void *c, std::uint64_t c_stride) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(products::check_call(*checked.product, operands.depth, operands.capabilities, choice));
    Window const window = operands.window = operands.window.clamped(operands.columns);
    if (operands.rows == 0 || window.size() == 0) return nk_success_k;

    Call call;
    NKJIT_TRY(describe(checked, operands, call));
    spec::OperandWords &words = call.arguments.product.c;
    NKJIT_TRY(check_rows({"c", "c_stride", c, c_stride, operands.rows, window.size(), checked.formula.result}, words));
    words.address -= checked.formula.result->bytes(window.begin); // Kernels index C from column 0.
    return run(call, operands);
}

nk_status_t search(Checked const &checked, Operands operands, nk_u8_t const *allowed, std::optional<double> threshold,
                   Places const &places) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(products::check_call(*checked.product, operands.depth, operands.capabilities, choice));
    if (places.count > spec::most_places)
        return fail(nk_unexpected_dimensions_k, places.count_name, " is ", places.count, ", but may be at most ",
                    spec::most_places);
    if (threshold && std::isnan(*threshold))
        return fail(nk_unexpected_dimensions_k, "threshold is NaN, but must be a number or an infinity");
    if (operands.rows == 0 || (places.count == 0 && !threshold)) return nk_success_k;

    spec::Dtype const &result = *checked.formula.result;
    std::optional<std::uint64_t> const limit =
        threshold ? limit_of(*threshold, result, spec::prefers_largest(checked.product->metric)) : 0;
    operands.window = operands.window.clamped(operands.columns);
    if (operands.window.size() == 0 || !limit) operands.window = {0, 0};

    Call call;
    NKJIT_TRY(describe(checked, operands, call));
    spec::SearchArguments &arguments = call.arguments;
    auto const check_places = [&](char const *name, void const *data, spec::Dtype const &dtype, std::uint64_t count,
                                  spec::OperandWords &words) {
        return check_rows({name, "the size of a row", data, dtype.bytes(count), operands.rows, count, &dtype}, words);
    };
    NKJIT_TRY(check_places("indices", places.indices, spec::i64, places.count, arguments.indices));
    NKJIT_TRY(check_places("values", places.values, result, places.count, arguments.product.c));
    if (threshold) NKJIT_TRY(check_places("counts", places.counts, spec::u64, 1, arguments.counts));
    arguments.allowed = {address_of(allowed), 0, 1};
    arguments.places = places.count;
    arguments.limit = limit.value_or(0);
    return run(call, operands);
}

nk_status_t warm_up(Checked const &checked, WarmShape shape, nk_stream_t stream,
                    nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(products::check_call(*checked.product, shape.depth, capabilities, choice));
    if ((shape.rows == 0 || shape.columns == 0) && !shape.is_every()) return nk_success_k;
    spec::Key const key = checked.formula.key(*choice->capability, choice->layout);
    return nkjit::warm_up(key.specialised(shape.rows, shape.columns, shape.depth), shape, stream);
}

} // namespace nkjit::fused
