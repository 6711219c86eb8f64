// The entry points of the growing cache in numkong/jit.h.
#include "runtime/attention/growing_cache.hpp"

using namespace nkjit;
using attention::GrowingCache;

namespace {

// A handle is the address of a GrowingCache, under a name that C can spell.
GrowingCache *behind(nk_jit_kv_cache_t *handle) { return reinterpret_cast<GrowingCache *>(handle); }
GrowingCache const *behind(nk_jit_kv_cache_t const *handle) { return reinterpret_cast<GrowingCache const *>(handle); }

nk_status_t check_handle(nk_jit_kv_cache_t const *handle, nk_size_t segment) {
    NKJIT_TRY(check_not_null("cache", handle));
    return behind(handle)->check_segment(segment);
}

/// Hands the caller what `make(Plan const &, std::unique_ptr<GrowingCache> &)` makes, if it succeeds.
template <typename Make>
nk_status_t make_handle(nk_dtype_t dtype, nk_jit_kv_cache_t **handle, Make const &make) noexcept {
    NKJIT_TRY(check_not_null("cache", static_cast<void const *>(handle)));
    *handle = nullptr;
    Plan const *plan = nullptr;
    NKJIT_TRY(attention::find_plan(spec::Verb::attention_append, dtype, plan));
    try {
        std::unique_ptr<GrowingCache> cache;
        NKJIT_TRY(make(*plan, cache));
        *handle = reinterpret_cast<nk_jit_kv_cache_t *>(cache.release());
        return nk_success_k;
    } catch (std::exception const &error) {
        return fail(nk_bad_alloc_k, "the system refused the memory for a cache's handle: ", error.what());
    }
}

} // namespace

nk_status_t nk_jit_kv_cache_size(nk_dtype_t dtype, nk_size_t key_value_head_count, nk_size_t depth,
                                 nk_size_t token_capacity, nk_size_t segment_count, nk_size_t segment_capacity,
                                 nk_capability_t capabilities, nk_size_t *bytes) {
    Plan const *plan = nullptr;
    NKJIT_TRY(attention::find_plan(spec::Verb::attention_append, dtype, plan));
    attention::Reservation reservation;
    NKJIT_TRY(attention::plan_reservation(*plan, key_value_head_count, depth, token_capacity, segment_count,
                                          segment_capacity, capabilities, reservation));
    NKJIT_TRY(check_not_null("bytes", bytes));
    *bytes = reservation.bytes;
    return nk_success_k;
}

nk_status_t nk_jit_kv_cache_reserve(nk_dtype_t dtype, nk_size_t key_value_head_count, nk_size_t depth,
                                    nk_size_t token_capacity, nk_size_t segment_count, nk_size_t segment_capacity,
                                    void *key_value_packed, nk_size_t bytes, nk_jit_kv_cache_t **cache,
                                    nk_capability_t capabilities, nk_stream_t stream) {
    return make_handle(dtype, cache, [&](Plan const &plan, std::unique_ptr<GrowingCache> &made) {
        attention::Reservation reservation;
        NKJIT_TRY(attention::plan_reservation(plan, key_value_head_count, depth, token_capacity, segment_count,
                                              segment_capacity, capabilities, reservation));
        return GrowingCache::reserve(plan, reservation, key_value_packed, bytes, stream, made);
    });
}

nk_status_t nk_jit_kv_cache_open(nk_dtype_t dtype, void *key_value_packed, nk_size_t bytes, nk_jit_kv_cache_t **cache,
                                 nk_capability_t capabilities, nk_stream_t stream) {
    return make_handle(dtype, cache, [&](Plan const &plan, std::unique_ptr<GrowingCache> &made) {
        return GrowingCache::open(plan, key_value_packed, bytes, capabilities, stream, made);
    });
}

nk_status_t nk_jit_kv_cache_append(nk_jit_kv_cache_t *cache, nk_size_t segment, void const *keys, nk_size_t key_stride,
                                   void const *values, nk_size_t value_stride, nk_size_t token_count,
                                   nk_stream_t stream) {
    NKJIT_TRY(check_handle(cache, segment));
    return behind(cache)->append(segment, {keys, key_stride, values, value_stride}, token_count, stream);
}

nk_status_t nk_jit_kv_cache_truncate(nk_jit_kv_cache_t *cache, nk_size_t segment, nk_size_t length,
                                     nk_stream_t stream) {
    NKJIT_TRY(check_handle(cache, segment));
    return behind(cache)->truncate(segment, length, stream);
}

nk_status_t nk_jit_kv_cache_length(nk_jit_kv_cache_t const *cache, nk_size_t segment, nk_size_t *length) {
    NKJIT_TRY(check_handle(cache, segment));
    NKJIT_TRY(check_not_null("length", length));
    *length = behind(cache)->length(segment);
    return nk_success_k;
}

nk_status_t nk_jit_kv_cache_room(nk_jit_kv_cache_t const *cache, nk_size_t segment, nk_size_t *token_count) {
    NKJIT_TRY(check_handle(cache, segment));
    NKJIT_TRY(check_not_null("token_count", token_count));
    *token_count = behind(cache)->room(segment);
    return nk_success_k;
}

nk_status_t nk_jit_kv_cache_close(nk_jit_kv_cache_t *cache) {
    delete behind(cache);
    return nk_success_k;
}
