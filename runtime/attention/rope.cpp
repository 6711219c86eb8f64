// Rotary position embedding.
#include "runtime/attention/checks.hpp"
#include "runtime/attention/verbs.hpp"
#include "runtime/cpu_kernels.hpp"
#include "runtime/gpu_attention.hpp"

namespace nkjit::attention {

nk_status_t rope(Plan const &plan, void const *x, nk_f32_t const *cos, nk_f32_t const *sin, void *y, nk_size_t rows,
                 nk_size_t heads, nk_size_t depth, nk_size_t x_stride, nk_size_t y_stride, nk_stream_t stream,
                 nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(plan.choose(capabilities, choice));
    NKJIT_TRY(check_count("rows", rows));
    NKJIT_TRY(check_count("head_count", heads));
    NKJIT_TRY(check_rope_depth(depth));
    if (rows == 0 || heads == 0 || depth == 0) return nk_success_k;

    spec::RopeArguments arguments{{}, {}, {}, {}, 0, rows, heads, depth};
    std::uint64_t const columns = arguments.heads * arguments.depth;
    NKJIT_TRY(check_rows({"x", "x_stride", x, x_stride, rows, columns, plan.dtype}, arguments.x));
    NKJIT_TRY(check_rows({"y", "y_stride", y, y_stride, rows, columns, plan.dtype}, arguments.y));
    if (x == y && arguments.x.stride != arguments.y.stride)
        return fail(nk_unexpected_dimensions_k, "y_stride is ", y_stride, ", but y is x, so it must be the ", x_stride,
                    " of x_stride");
    NKJIT_TRY(check_not_null("cos", cos));
    NKJIT_TRY(check_not_null("sin", sin));
    arguments.cos = {address_of(cos), spec::f32.bytes(depth / 2), rows};
    arguments.sin = {address_of(sin), spec::f32.bytes(depth / 2), rows};

    spec::Key const key = spec::attention_key(spec::Verb::attention_rope, *plan.dtype, *choice->capability, depth);
    return choice->capability->is_gpu() ? gpu_attention::rope(key, arguments, stream) : run_on_cpu(key, &arguments);
}

} // namespace nkjit::attention
