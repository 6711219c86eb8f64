// Valid arguments for every verb of attention, on guarded memory, for a test to change one at a time.
#pragma once

#include "tests/support/caller.hpp"

#include <catch2/catch.hpp>

#include <cstring>

namespace nkjit::test {

inline constexpr nk_status_t bad_dimensions = nk_unexpected_dimensions_k;
inline constexpr nk_size_t huge = NUMKONG_SIZE_MAX, over_32_bits = nk_size_t{1} << 32;

inline void refused(nk_status_t got, nk_status_t wanted, std::string const &words) {
    CAPTURE(words);
    CHECK(got == wanted);
    CHECK_THAT(nk_jit_last_error(), Catch::Contains(words));
}

/// Spoils one argument, in a section of its own, and then runs the check.
#define NKJIT_WITH(change, ...)                                                                                        \
    SECTION(#change) {                                                                                                 \
        change;                                                                                                        \
        __VA_ARGS__;                                                                                                   \
    }

template <typename Number>
void overwrite(Buffer const &buffer, std::size_t offset, Number value) {
    std::memcpy(buffer.data() + offset, &value, sizeof(value));
}

/// Throws if there is none.
template <typename Punned>
Punned find_attention(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_capability_t mask) {
    nk_kernel_punned_t kernel = nullptr;
    succeed(nk_attention_find_kernel(kind, dtype, mask, &kernel, &mask));
    return reinterpret_cast<Punned>(kernel);
}

#define NKJIT_ATTENTION(verb)                                                                                          \
    find_attention<nk_attention_##verb##_punned_t>(nk_kernel_attention_##verb##_k, dtype, mask)

struct AttentionCalls {
    nk_dtype_t dtype = nk_bf16_k;
    nk_size_t depth = 32;
    nk_capability_t mask = nk_cap_any_k;
    nk_size_t heads = 4, key_heads = 2, segments = 3, tokens = 6;
    std::array<nk_u32_t, 4> key_offsets{0, 80, 80, 90}, query_offsets{0, 3, 4, 6};
    std::array<nk_u32_t, 3> key_lengths{70, 0, 10};

    Placed key_rows{Operand::random(format_of(dtype), 90, key_heads *depth, Values::exact, 1)};
    Placed value_rows{Operand::random(format_of(dtype), 90, key_heads *depth, Values::exact, 2)};
    Placed query_rows{Operand::random(format_of(dtype), tokens, heads *depth, Values::exact, 3)};
    Buffer stored{1, size_of_pack()};
    Buffer outputs = floats(tokens, heads *depth), logs = floats(1, tokens *heads);
    Buffer query_gradients = floats(tokens, heads *depth);
    Buffer key_gradients = floats(90, key_heads *depth), value_gradients = floats(90, key_heads *depth);

    void const *keys = key_rows.data(), *values = value_rows.data(), *queries = query_rows.data();
    nk_u32_t const *slots = key_offsets.data(), *lengths = key_lengths.data(), *starts = query_offsets.data();
    void *packed = stored.data(), *workspace = nullptr;
    nk_f32_t *output = cells(outputs), *output_gradient = output, *log_sum_exp = cells(logs);
    nk_f32_t *query_gradient = cells(query_gradients);
    nk_f32_t *key_gradient = cells(key_gradients), *value_gradient = cells(value_gradients);
    nk_size_t key_stride = key_rows.stride(), value_stride = value_rows.stride(), query_stride = query_rows.stride();
    nk_size_t output_stride = outputs.stride(), query_gradient_stride = output_stride;
    nk_size_t key_gradient_stride = key_gradients.stride();
    nk_size_t begin = 0, end = huge, workspace_bytes = 0;
    nk_stream_t stream = nullptr;
    float scale = 0.01F;

    static Buffer floats(std::size_t rows, std::size_t columns) { return {rows, columns * 4, {.padding = 4}}; }
    static nk_f32_t *cells(Buffer const &buffer) { return reinterpret_cast<nk_f32_t *>(buffer.data()); }

    nk_size_t size_of_pack() const {
        nk_size_t bytes = 0;
        succeed(NKJIT_ATTENTION(pack_size)(key_heads, depth, 80, segments, &bytes));
        return bytes;
    }
    nk_status_t pack() const {
        return NKJIT_ATTENTION(pack)(key_heads, depth, slots, lengths, segments, keys, key_stride, values, value_stride,
                                     packed, begin, end, stream);
    }
    nk_status_t shape() const {
        nk_size_t ignored = 0;
        return NKJIT_ATTENTION(packed_shape)(packed, &ignored, &ignored, &ignored, stream);
    }
    nk_status_t forward() const {
        return NKJIT_ATTENTION(packed)(heads, key_heads, depth, starts, tokens, scale, huge, 0, queries, query_stride,
                                       packed, output, output_stride, log_sum_exp, begin, end, workspace,
                                       workspace_bytes, stream);
    }
    nk_status_t gradients() const {
        return NKJIT_ATTENTION(packed_gradients)(
            heads, key_heads, depth, starts, tokens, scale, huge, 0, queries, query_stride, packed, output,
            output_gradient, output_stride, log_sum_exp, query_gradient, query_gradient_stride, key_gradient,
            value_gradient, key_gradient_stride, begin, end, workspace, workspace_bytes, stream);
    }
};

} // namespace nkjit::test
