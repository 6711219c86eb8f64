// Making a pack of keys and values, and asking about one.
#include "runtime/attention/stored_cache.hpp"
#include "runtime/attention/verbs.hpp"
#include "runtime/cpu_kernels.hpp"
#include "runtime/gpu_attention.hpp"

namespace nkjit::attention {
namespace {

nk_status_t check_pack_size(spec::Dtype const &dtype, Choice const &choice, std::uint64_t heads, std::uint64_t depth,
                            std::uint64_t tokens, std::uint64_t segments, nk_size_t &bytes) {
    std::uint64_t const pages = spec::most_pages(tokens, segments);
    return check_size(dtype, new_header(dtype, choice, heads, depth, segments, pages, pages), bytes);
}

struct LiveKeys {
    std::uint64_t count = 0;
    std::uint64_t rows = 0; // Up to the last of them.
};

nk_status_t check_slots(nk_u32_t const *offsets, nk_u32_t const *lengths, std::uint64_t segments, LiveKeys &live) {
    std::uint32_t occupied = 0;
    NKJIT_TRY(check_offsets("key_offsets", offsets, segments, occupied));
    for (std::uint64_t segment = 0; segment != segments; ++segment) {
        std::uint64_t const slot = offsets[segment + 1] - offsets[segment], length = lengths ? lengths[segment] : slot;
        if (length > slot)
            return fail(nk_unexpected_dimensions_k, "key_lengths[", segment, "] is ", length,
                        ", but may be at most the ", slot, " rows that key_offsets gives that segment");
        live.count += length;
        if (length != 0) live.rows = offsets[segment] + length;
    }
    return nk_success_k;
}

} // namespace

nk_status_t pack_size(Plan const &plan, nk_size_t key_heads, nk_size_t depth, nk_size_t tokens, nk_size_t segments,
                      nk_size_t *bytes, nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(begin(plan, capabilities, key_heads, depth, choice));
    NKJIT_TRY(check_count("token_count", tokens));
    NKJIT_TRY(check_count("segment_count", segments));
    NKJIT_TRY(check_not_null("bytes", bytes));
    return check_pack_size(*plan.dtype, *choice, key_heads, depth, tokens, segments, *bytes);
}

nk_status_t pack(Plan const &plan, nk_size_t key_heads, nk_size_t depth, nk_u32_t const *key_offsets,
                 nk_u32_t const *key_lengths, nk_size_t segments, void const *keys, nk_size_t key_stride,
                 void const *values, nk_size_t value_stride, void *packed, nk_size_t tasks_begin, nk_size_t tasks_end,
                 nk_stream_t stream, nk_capability_t capabilities) noexcept {
    spec::Dtype const &dtype = *plan.dtype;
    Choice const *choice = nullptr;
    NKJIT_TRY(begin(plan, capabilities, key_heads, depth, choice));
    NKJIT_TRY(check_count("segment_count", segments));
    std::uint64_t const task_count = std::uint64_t{segments} * key_heads;
    if (task_count > INT64_MAX)
        return fail(nk_unexpected_dimensions_k, "segment_count is ", segments, ", so the count of tasks with ",
                    key_heads, " heads overflows");

    // A pack of no segments has no tasks, but needs the header that task 0 writes.
    bool const is_header_alone = segments == 0 && tasks_begin == 0 && packed;
    Window const tasks = is_header_alone ? Window{0, 1} : Window{tasks_begin, tasks_end}.clamped(task_count);
    if (tasks.size() == 0) return nk_success_k;
    NKJIT_TRY(check_not_null("key_offsets", key_offsets));
    NKJIT_TRY(check_not_null(pack_name, packed));

    bool const is_gpu = choice->capability->is_gpu();
    LiveKeys live;
    if (!is_gpu)
        NKJIT_TRY(check_slots(key_offsets, key_lengths, segments, live));
    else if (segments != 0)
        live.rows = unknown_rows;
    nk_size_t least_bytes = 0;
    NKJIT_TRY(check_pack_size(dtype, *choice, key_heads, depth, live.count, segments, least_bytes));

    spec::CachePackArguments arguments{.keys = {},
                                       .values = {},
                                       .cache = {address_of(packed), 0, 0},
                                       .key_offsets = array_words(key_offsets, segments + 1),
                                       .key_lengths = array_words(key_lengths, segments),
                                       .segments = segments,
                                       .heads = key_heads,
                                       .tasks_begin = tasks.begin,
                                       .tasks_end = tasks.end,
                                       .depth = depth};
    KeysAndValues const source{keys, key_stride, values, value_stride};
    NKJIT_TRY(source.check(dtype, live.rows, arguments));

    spec::Key const key = spec::attention_key(spec::Verb::attention_pack, dtype, *choice->capability, depth);
    return is_gpu ? gpu_attention::pack(key, arguments, least_bytes, stream) : run_on_cpu(key, &arguments);
}

nk_status_t packed_shape(Plan const &plan, void const *packed, nk_size_t *key_heads, nk_size_t *depth,
                         nk_size_t *segments, nk_stream_t stream, nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(plan.choose(capabilities, choice));
    NKJIT_TRY(check_not_null("key_value_head_count", key_heads));
    NKJIT_TRY(check_not_null("depth", depth));
    NKJIT_TRY(check_not_null("segments", segments));
    StoredCache cache;
    NKJIT_TRY(open_cache(plan, *choice, packed, capabilities, stream, cache));
    *key_heads = cache.header.heads;
    *depth = cache.header.depth;
    *segments = cache.header.segments;
    return nk_success_k;
}

nk_status_t packed_segments(void const *packed, nk_size_t segments, nk_u32_t const **key_offsets,
                            nk_u32_t const **key_lengths) noexcept {
    NKJIT_TRY(check_not_null(pack_name, packed));
    NKJIT_TRY(check_count("segment_count", segments));
    NKJIT_TRY(check_not_null("key_offsets", static_cast<void const *>(key_offsets)));
    NKJIT_TRY(check_not_null("key_lengths", static_cast<void const *>(key_lengths)));
    auto const *const bytes = static_cast<std::byte const *>(packed);
    *key_offsets = reinterpret_cast<nk_u32_t const *>(bytes + DirectoryForm::key_offsets);
    *key_lengths = reinterpret_cast<nk_u32_t const *>(bytes + DirectoryForm(segments).key_lengths);
    return nk_success_k;
}

} // namespace nkjit::attention
