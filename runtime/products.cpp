// Each verb checks all of its arguments and finds its kernel before it writes anything.
#include "runtime/products.hpp"

#include "runtime/cpu_kernels.hpp"
#include "runtime/gpu_products.hpp"

#include <cstring>

namespace nkjit::products {
namespace {

/// What every verb that takes a depth starts with.
nk_status_t begin(Plan const &plan, nk_capability_t capabilities, std::uint64_t depth, Choice const *&choice) {
    NKJIT_TRY(plan.choose(capabilities, choice));
    return check_depth(*plan.dtype, depth);
}

nk_status_t check_norms_fit(Product const &product, std::uint64_t depth) {
    if (depth <= product.most_depth) return nk_success_k;
    return fail(nk_unexpected_dimensions_k, "depth is ", depth, ", but may be at most ", product.most_depth, " for ",
                spec::name_of(product.metric), " of ", product.plan->dtype->name, ", or a squared norm could wrap");
}

nk_status_t check_pack_size(spec::PackLayout layout, spec::Dtype const &dtype, std::uint64_t columns,
                            std::uint64_t depth, nk_size_t &bytes) {
    std::optional<std::uint64_t> const size = spec::pack_bytes(layout, dtype, columns, depth);
    if (!size)
        return fail(nk_unexpected_dimensions_k, "columns is ", columns, ", so the size of a pack of depth ", depth,
                    " overflows");
    bytes = *size;
    return nk_success_k;
}

[[gnu::flatten]] spec::OperandWords pack_words(void const *b_packed, spec::PackLayout layout, spec::Dtype const &dtype,
                                               std::uint64_t columns, std::uint64_t depth) {
    return {address_of(b_packed) + sizeof(spec::PackHeader), layout.panel_bytes(dtype, depth), columns};
}

/// With any call left in it, the key would be stored piecemeal and read back whole, which small products feel.
[[gnu::always_inline, gnu::flatten]] inline spec::Key key_for(spec::Verb verb, spec::Dtype const &dtype,
                                                              spec::Capability const &capability,
                                                              spec::PackLayout layout, std::uint64_t rows,
                                                              std::uint64_t columns, std::uint64_t depth) {
    return spec::generic_key(verb, dtype, capability, layout).specialised(rows, columns, depth);
}

nk_status_t workspace_size(Plan const &plan, std::uint64_t rows, std::uint64_t depth, nk_size_t *bytes,
                           nk_capability_t capabilities) {
    Choice const *choice = nullptr;
    NKJIT_TRY(begin(plan, capabilities, depth, choice));
    NKJIT_TRY(check_not_null("bytes", bytes));
    *bytes = workspace_for(*choice->capability, *plan.dtype, rows, depth);
    return nk_success_k;
}

/// The pack that a product multiplies by. On the CPU its header says; a GPU's is not read, so that the call can queue.
nk_status_t find_pack(Plan const &plan, void const *b_packed, std::uint64_t columns, std::uint64_t depth,
                      nk_capability_t capabilities, Choice const *gpu, StoredPack &pack) {
    if (gpu) [[unlikely]] {
        nk_size_t bytes = 0;
        pack = {gpu->capability, gpu->layout, columns, depth};
        NKJIT_TRY(check_not_null("b_packed", b_packed));
        return check_pack_size(gpu->layout, *plan.dtype, columns, depth, bytes);
    }
    NKJIT_TRY(open_pack(plan, b_packed, capabilities, usable_capabilities(capabilities), pack));
    NKJIT_TRY(check_same("columns", columns, pack.columns, "b_packed"));
    return check_same("depth", depth, pack.depth, "b_packed");
}

/// What a verb does with a call that has passed the checks below.
struct Multiply {
    Workspace workspace;
    nk_stream_t stream;

    [[gnu::always_inline]] nk_status_t operator()(spec::Key const &key, spec::Capability const &capability,
                                                  spec::ProductArguments const &arguments, std::uint64_t) const {
        if (capability.is_gpu()) [[unlikely]] // With a copy of the key, so that only this branch stores it.
            return gpu_products::multiply(spec::Key(key), arguments, stream);
        return run_on_cpu(key, &arguments, workspace);
    }
};

/// What a handle does with it.
struct Keep {
    std::optional<Call> &call;
    Workspace workspace{}; // It comes with each run.

    nk_status_t operator()(spec::Key const &key, spec::Capability const &, spec::ProductArguments const &arguments,
                           std::uint64_t workspace_bytes) const {
        call = {key, arguments, workspace_bytes};
        return nk_success_k;
    }
};

/// Stands in for memory that is yet to be given. It passes as a matrix of any dtype.
constexpr nk_u8_t any_byte = 0;
constexpr nk_nvfp4_cref_t any_matrix{&any_byte, &any_byte, nullptr};

/// Checks a packed product, and calls `use` unless there is nothing to compute.
[[gnu::always_inline, gnu::flatten]] inline nk_status_t
with_packed_call(Product const &product, void const *a, void const *b_packed, void const *c, nk_size_t rows,
                 nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride, Window wanted,
                 nk_capability_t capabilities, auto const &use) {
    Plan const &plan = *product.plan;
    spec::Dtype const &dtype = *plan.dtype;
    Choice const *gpu = nullptr; // On the CPU, the pack makes the choice.
    if (!usable_capabilities(capabilities)) NKJIT_TRY(plan.choose_gpu(capabilities, gpu));
    NKJIT_TRY(check_depth(dtype, depth));
    NKJIT_TRY(check_norms_fit(product, depth));
    Window const window = wanted.clamped(columns);
    if (rows == 0 || window.size() == 0) return nk_success_k;

    StoredPack stored{};
    NKJIT_TRY(find_pack(plan, b_packed, columns, depth, capabilities, gpu, stored));
    spec::ProductArguments arguments{
        {}, pack_words(b_packed, stored.layout, dtype, columns, depth), {}, 0, rows, window.begin, window.end, depth};
    NKJIT_TRY(check_matrix({"a", "a_stride", a, a_stride, rows, depth, &dtype}, arguments.a));
    NKJIT_TRY(check_rows({"c", "c_stride", c, c_stride, rows, window.size(), product.result}, arguments.c));
    spec::Capability const &capability = *stored.capability;
    std::uint64_t const workspace_bytes = workspace_for(capability, dtype, rows, depth);
    NKJIT_TRY(check_workspace(use.workspace, workspace_bytes));

    // Kernels index C from column 0, which may lie before the caller's memory. That is no pointer, but a fine integer.
    arguments.c.address -= product.result->bytes(window.begin);

    return use(key_for(product.packed, dtype, capability, stored.layout, rows, window.size(), depth), capability,
               arguments, workspace_bytes);
}

/// The same for a symmetric product.
[[gnu::always_inline, gnu::flatten]] inline nk_status_t
with_symmetric_call(Product const &product, void const *vectors, nk_size_t vector_count, nk_size_t depth,
                    nk_size_t stride, void const *result, nk_size_t result_stride, Window wanted,
                    nk_capability_t capabilities, auto const &use) {
    spec::Dtype const &dtype = *product.plan->dtype;
    Choice const *choice = nullptr;
    NKJIT_TRY(begin(*product.plan, capabilities, depth, choice));
    NKJIT_TRY(check_norms_fit(product, depth));
    Window const window = wanted.clamped(vector_count);
    if (window.size() == 0) return nk_success_k;

    // No row of the window has a cell of the upper triangle to the left of its first.
    spec::ProductArguments arguments{{}, {}, {}, window.begin, window.end, window.begin, vector_count, depth};
    NKJIT_TRY(check_matrix({"vectors", "stride", vectors, stride, vector_count, depth, &dtype}, arguments.a));
    NKJIT_TRY(check_rows({"result", "result_stride", result, result_stride, vector_count, vector_count, product.result},
                         arguments.c));
    arguments.b = arguments.a;

    spec::Capability const &capability = *choice->capability;
    std::uint64_t const workspace_bytes = workspace_for(capability, dtype, window.size(), depth);
    NKJIT_TRY(check_workspace(use.workspace, workspace_bytes));
    return use(key_for(product.symmetric, dtype, capability, choice->layout, window.size(), vector_count, depth),
               capability, arguments, workspace_bytes);
}

} // namespace

nk_status_t pack_size(Plan const &plan, nk_size_t columns, nk_size_t depth, nk_size_t *bytes,
                      nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(begin(plan, capabilities, depth, choice));
    NKJIT_TRY(check_not_null("bytes", bytes));
    return check_pack_size(choice->layout, *plan.dtype, columns, depth, *bytes);
}

nk_status_t pack(Plan const &plan, void const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                 void *b_packed, nk_size_t columns_begin, nk_size_t columns_end, nk_stream_t stream,
                 nk_capability_t capabilities) noexcept {
    spec::Dtype const &dtype = *plan.dtype;
    Choice const *choice = nullptr;
    NKJIT_TRY(begin(plan, capabilities, depth, choice));

    // A pack of no columns is its header alone, which no window could otherwise write.
    Window const window = Window{columns_begin, columns_end}.clamped(columns);
    if (window.size() == 0 && !(columns == 0 && b_packed)) return nk_success_k;

    spec::PackLayout const layout = choice->layout;
    nk_size_t bytes = 0;
    NKJIT_TRY(check_pack_size(layout, dtype, columns, depth, bytes));
    NKJIT_TRY(check_not_null("b_packed", b_packed));
    spec::PackArguments arguments{
        {}, pack_words(b_packed, layout, dtype, columns, depth), window.begin, window.end, depth};
    if (columns != 0) NKJIT_TRY(check_matrix({"b", "b_stride", b, b_stride, columns, depth, &dtype}, arguments.b));

    // Columns past the last read as zeros, so packing them clears the rest of the last panel.
    if (window.end == columns)
        arguments.columns_end += (layout.panel_columns - columns % layout.panel_columns) % layout.panel_columns;

    spec::Key const key = key_for(spec::Verb::dots_pack, dtype, *choice->capability, layout, 0, window.size(), depth);
    spec::PackHeader const header{
        .dtype = dtype.code, .capability = choice->mask, .columns = columns, .depth = depth, .layout = layout};
    if (choice->capability->is_gpu()) return gpu_products::pack(key, arguments, header, stream);
    if (columns != 0) NKJIT_TRY(run_on_cpu(key, &arguments));
    if (window.begin == 0) std::memcpy(b_packed, &header, sizeof(header));
    return nk_success_k;
}

nk_status_t packed_shape(Plan const &plan, void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                         nk_stream_t stream, nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(plan.choose(capabilities, choice));
    NKJIT_TRY(check_not_null("columns", columns));
    NKJIT_TRY(check_not_null("depth", depth));
    StoredPack stored{};
    if (choice->capability->is_gpu()) {
        spec::PackHeader header;
        NKJIT_TRY(check_not_null("b_packed", b_packed));
        NKJIT_TRY(gpu_products::read_header(b_packed, choice->mask, stream, header));
        NKJIT_TRY(open_pack(plan, &header, capabilities, choice->mask, stored));
    } else {
        NKJIT_TRY(open_pack(plan, b_packed, capabilities, usable_capabilities(capabilities), stored));
    }
    *columns = stored.columns;
    *depth = stored.depth;
    return nk_success_k;
}

nk_status_t packed_workspace_size(Plan const &plan, nk_size_t rows, nk_size_t, nk_size_t depth, nk_size_t *bytes,
                                  nk_capability_t capabilities) noexcept {
    return workspace_size(plan, rows, depth, bytes, capabilities);
}

// Small products feel every nanosecond here. Flattening keeps the key and the checks' structures in registers.
[[gnu::flatten]] nk_status_t packed_columns(Product const &product, void const *a, void const *b_packed, void *c,
                                            nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                            nk_size_t c_stride, nk_size_t columns_begin, nk_size_t columns_end,
                                            void *workspace, nk_size_t workspace_bytes, nk_stream_t stream,
                                            nk_capability_t capabilities) noexcept {
    return with_packed_call(product, a, b_packed, c, rows, columns, depth, a_stride, c_stride,
                            {columns_begin, columns_end}, capabilities, Multiply{{workspace, workspace_bytes}, stream});
}

nk_status_t symmetric_workspace_size(Plan const &plan, nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                     nk_size_t rows_end, nk_size_t *bytes, nk_capability_t capabilities) noexcept {
    return workspace_size(plan, Window{rows_begin, rows_end}.clamped(vector_count).size(), depth, bytes, capabilities);
}

nk_status_t symmetric(Product const &product, void const *vectors, nk_size_t vector_count, nk_size_t depth,
                      nk_size_t stride, void *result, nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                      void *workspace, nk_size_t workspace_bytes, nk_stream_t stream,
                      nk_capability_t capabilities) noexcept {
    return with_symmetric_call(product, vectors, vector_count, depth, stride, result, result_stride,
                               {rows_begin, rows_end}, capabilities, Multiply{{workspace, workspace_bytes}, stream});
}

nk_status_t plan_packed(Product const &product, void const *b_packed, nk_size_t rows, nk_size_t columns,
                        nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride, nk_capability_t capabilities,
                        std::optional<Call> &call) noexcept {
    return with_packed_call(product, &any_matrix, b_packed, &any_matrix, rows, columns, depth, a_stride, c_stride,
                            {0, columns}, capabilities, Keep{call});
}

nk_status_t plan_symmetric(Product const &product, nk_size_t vector_count, nk_size_t depth, nk_size_t stride,
                           nk_size_t result_stride, Window rows, nk_capability_t capabilities,
                           std::optional<Call> &call) noexcept {
    return with_symmetric_call(product, &any_matrix, vector_count, depth, stride, &any_matrix, result_stride, rows,
                               capabilities, Keep{call});
}

nk_status_t check_call(Product const &product, std::uint64_t depth, nk_capability_t capabilities,
                       Choice const *&choice) noexcept {
    NKJIT_TRY(begin(*product.plan, capabilities, depth, choice));
    return check_norms_fit(product, depth);
}

nk_status_t open_operand(Product const &product, void const *b_packed, std::uint64_t columns, std::uint64_t depth,
                         nk_capability_t capabilities, StoredPack &pack, spec::OperandWords &words) noexcept {
    Plan const &plan = *product.plan;
    Choice const *gpu = nullptr;
    if (!usable_capabilities(capabilities)) NKJIT_TRY(plan.choose_gpu(capabilities, gpu));
    NKJIT_TRY(find_pack(plan, b_packed, columns, depth, capabilities, gpu, pack));
    words = pack_words(b_packed, pack.layout, *plan.dtype, columns, depth);
    return nk_success_k;
}

nk_status_t warm_up(Product const &product, spec::Verb verb, WarmShape shape, nk_stream_t stream,
                    nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(check_call(product, shape.depth, capabilities, choice));
    if (verb == product.packed && (shape.rows == 0 || shape.columns == 0) && !shape.is_every()) return nk_success_k;
    spec::Key const key = key_for(verb, *product.plan->dtype, *choice->capability, choice->layout, shape.rows,
                                  shape.columns, shape.depth);
    return nkjit::warm_up(key, shape, stream);
}

} // namespace nkjit::products
