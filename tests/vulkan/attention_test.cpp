// What attention refuses on Vulkan, and the directory of a cache that grows there. Its numbers are judged in
// tests/attention.
#include "tests/support/attention_calls.hpp"
#include "tests/vulkan/gpu.hpp"

using namespace nkjit::test;

namespace {

constexpr nk_status_t unreachable = nk_device_memory_mismatch_k;

/// The calls of the CPU's tests, moved to the device's memory.
struct Calls : AttentionCalls {
    Gpu gpu;
    GpuBuffer source{Operand::random(format_of(dtype), 90, heads *depth, Values::exact, 1)};
    GpuBuffer arrays{1, 64, 4}, room{1, 1 << 20}, results{90, heads * depth * 4, 4};

    Calls() {
        mask = vulkan;
        stream = gpu.stream();
        auto *const words = reinterpret_cast<nk_u32_t *>(arrays.data());
        slots = words;
        lengths = words + 4;
        starts = words + 8;
        std::ranges::copy(key_offsets, words);
        std::ranges::copy(key_lengths, words + 4);
        std::ranges::copy(query_offsets, words + 8);
        keys = values = queries = source.data();
        key_stride = value_stride = query_stride = source.stride();
        packed = room.data();
        output = output_gradient = log_sum_exp = reinterpret_cast<nk_f32_t *>(results.data());
        query_gradient = key_gradient = value_gradient = output;
        output_stride = query_gradient_stride = key_gradient_stride = results.stride();
    }

    void refuses(nk_status_t got, nk_status_t wanted, std::string const &words) const {
        refused(got, wanted, words);
        gpu.synchronize();
        CHECK((room.fetch().is_blank() && results.fetch().is_blank()));
    }
    void passes_refuse(nk_status_t wanted, std::string const &words) const {
        refuses(forward(), wanted, words);
        refuses(gradients(), wanted, words);
    }
    void all_refuse(nk_status_t wanted, std::string const &words) const {
        refuses(pack(), wanted, words);
        refuses(shape(), wanted, words);
        passes_refuse(wanted, words);
    }
};

} // namespace

TEST_CASE_METHOD(Calls, "attention refuses memory that its kernels cannot use", "[once]") {
    NKJIT_WITH(packed = room.data() + 8, all_refuse(nk_misaligned_k, "key_value_packed is"))
    NKJIT_WITH(packed = stored.data(), all_refuse(unreachable, "key_value_packed"))
    NKJIT_WITH(keys = source.data() + 2, refuses(pack(), nk_misaligned_k, "keys is"))
    NKJIT_WITH(values = value_rows.data(), refuses(pack(), unreachable, "values"))
    NKJIT_WITH(slots = key_offsets.data(), refuses(pack(), unreachable, "key_offsets"))
    NKJIT_WITH(lengths = key_lengths.data(), refuses(pack(), unreachable, "key_lengths"))
    NKJIT_WITH(segments = 1000, refuses(pack(), unreachable, "key_offsets needs 4004 bytes"))
    NKJIT_WITH(segments = 1 << 24, refuses(pack(), bad_dimensions, "on a GPU may be at most 8388608"))
    NKJIT_WITH(key_stride = 16, refuses(pack(), bad_dimensions, "key_stride is 16"))
    NKJIT_WITH(starts = query_offsets.data(), passes_refuse(unreachable, "query_offsets"))
    NKJIT_WITH(query_stride += 2, passes_refuse(nk_misaligned_k, "query_stride is"))
    NKJIT_WITH(output_stride += 2, passes_refuse(nk_misaligned_k, "output_stride is"))
    NKJIT_WITH(tokens = 1000, passes_refuse(unreachable, "queries needs"))
    NKJIT_WITH(log_sum_exp = cells(logs), passes_refuse(unreachable, "log_sum_exp"))
    NKJIT_WITH(heads = 3, passes_refuse(bad_dimensions, "head_count is 3"))
    NKJIT_WITH(value_gradient = cells(value_gradients), refuses(gradients(), unreachable, "value_gradient"))
    SECTION("blank bytes") { refuses(shape(), nk_pack_mismatch_k, "no attention pack's header"); }
}

TEST_CASE_METHOD(Calls, "a batch with no keys needs no room for any", "[once]") {
    void *less_than_a_row = nullptr;
    succeed(nk_memory_allocate_unified_best(16, &less_than_a_row, mask, stream));
    keys = values = less_than_a_row;
    std::memset(arrays.data(), 0, 64);
    succeed(pack());
    CHECK(shape() == nk_success_k);
    succeed(nk_memory_free_unified_best(less_than_a_row, 16, mask, stream));
}

TEST_CASE_METHOD(Calls, "a cache on a device keeps its directory in the stream's order", "[once]") {
    using Handle = std::unique_ptr<nk_jit_kv_cache_t, decltype(&nk_jit_kv_cache_close)>;
    nk_jit_kv_cache_t *made = nullptr;
    auto const reserve = [&](nk_size_t capacity) {
        return nk_jit_kv_cache_reserve(dtype, key_heads, depth, capacity, 3, 9000, packed, huge, &made, mask, stream);
    };
    refuses(reserve(27000), unreachable, "key_value_packed needs");
    succeed(reserve(100)); // Four pages.
    Handle cache(made, nk_jit_kv_cache_close);
    auto const append = [&](nk_size_t segment, nk_size_t count) {
        return nk_jit_kv_cache_append(cache.get(), segment, keys, key_stride, values, value_stride, count, stream);
    };
    succeed(append(0, 70));
    succeed(append(2, 65));
    refused(append(1, 1), nk_bad_alloc_k, "the cache is full");
    succeed(nk_jit_kv_cache_truncate(cache.get(), 0, 3, stream));
    values = stored.data();
    refused(append(1, 1), unreachable, "values");
    values = keys;
    succeed(append(1, 1));

    succeed(nk_jit_kv_cache_open(dtype, packed, 1 << 20, &made, mask, stream));
    cache.reset(made);
    for (auto const [segment, wanted] : {std::array<nk_size_t, 2>{0, 3}, {1, 1}, {2, 65}}) {
        nk_size_t length = 0, free = 0;
        succeed(nk_jit_kv_cache_length(cache.get(), segment, &length));
        succeed(nk_jit_kv_cache_room(cache.get(), segment, &free));
        CHECK(std::array{length, free} == std::array{wanted, 64 - wanted % 64});
    }
    refused(nk_jit_kv_cache_open(dtype, packed, 1 << 20, &made, nk_cap_any_k, nullptr), nk_pack_mismatch_k,
            "needs a pack of its own");
}
