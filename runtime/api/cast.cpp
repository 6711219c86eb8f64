// nk_jit_cast, nk_jit_tensor_scale and their warm-up. Each checks all of its arguments and finds its kernel before it
// writes anything.
#include "ir/spec/cast.hpp"

#include "runtime/cpu_kernels.hpp"
#include "runtime/gpu_operands.hpp"
#include "runtime/plan.hpp"
#include "runtime/warm_up.hpp"

using namespace nkjit;

namespace {

struct Pair {
    spec::Dtype const *from, *to;
    spec::Capability const *capability;

    spec::Key key_for(spec::Verb verb) const { return spec::conversion_key(verb, *from, *to, *capability); }
};

nk_status_t find_dtype(char const *name, nk_dtype_t given, spec::Dtype const *&dtype) {
    auto const code = static_cast<std::uint32_t>(given);
    dtype = spec::dtype_with_code(code);
    if (dtype && spec::has_kernels(*dtype)) return nk_success_k;
    return fail(nk_missing_kernel_k, name, " is ", in_hex(code), " (", nk_dtype_name(given),
                "), but must be a dtype that has products");
}

nk_status_t find_pair(nk_dtype_t from, nk_dtype_t to, nk_capability_t capabilities, Pair &pair) {
    NKJIT_TRY(find_dtype("from_dtype", from, pair.from));
    NKJIT_TRY(find_dtype("to_dtype", to, pair.to));
    Choice const *choice = nullptr;
    NKJIT_TRY(cast_plan.choose(capabilities, choice));
    pair.capability = choice->capability;
    return nk_success_k;
}

/// Two low nibbles first are as good as none.
nk_status_t read_flags(nk_jit_cast_flags_t flags, Pair const &pair, bool &swapped) {
    swapped = false;
    nk_jit_cast_flags_t unknown = flags;
    for (auto const &[flag, side, dtype] : {std::tuple{nk_jit_from_low_nibble_first_k, "from", pair.from},
                                            std::tuple{nk_jit_to_low_nibble_first_k, "to", pair.to}}) {
        if (!(flags & flag)) continue;
        if (!spec::has_nibbles(*dtype))
            return fail(nk_unexpected_dimensions_k, "flags has nk_jit_", side, "_low_nibble_first_k, but ", side,
                        "_dtype is ", dtype->name, ", which has no nibbles");
        swapped = !swapped;
        unknown ^= flag;
    }
    if (unknown == 0) return nk_success_k;
    return fail(nk_unexpected_dimensions_k, "flags is ", in_hex(flags), ", but ", in_hex(unknown), " is no flag");
}

nk_status_t find_cast(nk_dtype_t from, nk_dtype_t to, nk_jit_cast_flags_t flags, nk_capability_t capabilities,
                      Pair &pair, spec::Verb &verb) {
    NKJIT_TRY(find_pair(from, to, capabilities, pair));
    if (!spec::casts(*pair.from, *pair.to))
        return fail(nk_missing_kernel_k, "from_dtype is ", pair.from->name, " and to_dtype is ", pair.to->name,
                    ", but one must be f32 or bf16, or both the same 4-bit dtype");
    bool swapped = false;
    NKJIT_TRY(read_flags(flags, pair, swapped));
    verb = swapped ? spec::Verb::swapped_cast : spec::Verb::cast;
    return nk_success_k;
}

void translate(gpu::Stream &stream, spec::Verb verb, Pair const &pair, spec::CastArguments &arguments) {
    gpu::translate_rows(stream, {"from", "from_stride"}, *pair.from, arguments.depth, arguments.from);
    if (verb != spec::Verb::tensor_scale) {
        gpu::translate_rows(stream, {"to", "to_stride"}, *pair.to, arguments.depth, arguments.to);
        return;
    }
    std::uint64_t &scale = arguments.to.tensor_scale;
    gpu::require_multiple("tensor_scale", in_hex(scale), scale, sizeof(nk_f32_t));
    scale = stream.device_address({"tensor_scale", scale, sizeof(nk_f32_t)});
}

nk_status_t run(spec::Verb verb, Pair const &pair, spec::CastArguments arguments, nk_stream_t handle) {
    spec::Key const key = pair.key_for(verb);
    if (!pair.capability->is_gpu()) return run_on_cpu(key, &arguments);
    return gpu::with_stream(pair.capability->mask(), handle, [&](gpu::Stream &stream) {
        gpu::require_dtypes(stream, key);
        translate(stream, verb, pair, arguments);
        stream.launch(key, std::as_bytes(std::span(&arguments, 1)),
                      {{0, arguments.rows_end}, {0, arguments.depth}, spec::gpu_spans(verb)});
    });
}

} // namespace

nk_status_t nk_jit_cast(nk_dtype_t from_dtype, void const *from, nk_dtype_t to_dtype, void *to, nk_size_t rows,
                        nk_size_t depth, nk_size_t from_stride, nk_size_t to_stride, nk_jit_cast_flags_t flags,
                        nk_capability_t capabilities, nk_stream_t stream) {
    Pair pair{};
    spec::Verb verb{};
    NKJIT_TRY(find_cast(from_dtype, to_dtype, flags, capabilities, pair, verb));
    NKJIT_TRY(check_depth(*pair.from, depth));
    NKJIT_TRY(check_depth(*pair.to, depth));
    if (rows == 0 || depth == 0) return nk_success_k;

    spec::CastArguments arguments{{}, {}, 0, rows, depth};
    NKJIT_TRY(check_matrix({"from", "from_stride", from, from_stride, rows, depth, pair.from}, arguments.from));
    NKJIT_TRY(check_matrix({"to", "to_stride", to, to_stride, rows, depth, pair.to}, arguments.to));
    return run(verb, pair, arguments, stream);
}

nk_status_t nk_jit_tensor_scale(nk_dtype_t from_dtype, void const *from, nk_dtype_t to_dtype, nk_f32_t *tensor_scale,
                                nk_size_t rows, nk_size_t depth, nk_size_t from_stride, nk_capability_t capabilities,
                                nk_stream_t stream) {
    Pair pair{};
    NKJIT_TRY(find_pair(from_dtype, to_dtype, capabilities, pair));
    if (!spec::is_working_dtype(*pair.from))
        return fail(nk_missing_kernel_k, "from_dtype is ", pair.from->name, ", but must be f32 or bf16");
    if (!pair.to->has_tensor_scale)
        return fail(nk_missing_kernel_k, "to_dtype is ", pair.to->name, ", but must be one that has a tensor scale");
    NKJIT_TRY(check_depth(*pair.from, depth));
    NKJIT_TRY(check_not_null("tensor_scale", tensor_scale));

    // A matrix with no elements still gets its scale, of 0.
    spec::CastArguments arguments{};
    arguments.to.tensor_scale = address_of(tensor_scale);
    if (rows != 0 && depth != 0) {
        NKJIT_TRY(check_matrix({"from", "from_stride", from, from_stride, rows, depth, pair.from}, arguments.from));
        arguments.rows_end = rows;
        arguments.depth = depth;
    }
    return run(spec::Verb::tensor_scale, pair, arguments, stream);
}

nk_status_t nk_jit_warm_up_cast(nk_dtype_t from_dtype, nk_dtype_t to_dtype, nk_jit_cast_flags_t flags,
                                nk_capability_t capabilities, nk_stream_t stream) {
    Pair pair{};
    spec::Verb verb{};
    NKJIT_TRY(find_cast(from_dtype, to_dtype, flags, capabilities, pair, verb));
    NKJIT_TRY(warm_up(pair.key_for(verb), stream));
    if (!spec::serves(spec::Verb::tensor_scale, *pair.from, *pair.to)) return nk_success_k;
    return warm_up(pair.key_for(spec::Verb::tensor_scale), stream);
}
