// A pack of keys and values whose segments grow and shrink.
#pragma once

#include "numkong/cpp/packed_attention.hpp"

namespace ashvardanian::numkong {

/// Owns the bytes and the handle of an nk_jit_kv_cache_t, whose rules it follows. It is move-only.
template <detail::has_attention Type>
class kv_cache {
  public:
    kv_cache() noexcept = default;
    kv_cache(kv_cache &&other) noexcept
        : buffer_(std::move(other.buffer_)), batch_(std::exchange(other.batch_, {})),
          handle_(std::exchange(other.handle_, nullptr)) {}
    kv_cache &operator=(kv_cache other) noexcept {
        std::swap(buffer_, other.buffer_);
        std::swap(batch_, other.batch_);
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~kv_cache() { nk_jit_kv_cache_close(handle_); }

    /// Has room for `token_capacity` tokens in all, in empty segments of at most `segment_capacity` each.
    static expected<kv_cache> make(std::size_t key_value_head_count, std::size_t depth, std::size_t token_capacity,
                                   std::size_t segment_count, std::size_t segment_capacity,
                                   context_t const &context = {},
                                   std::optional<allocator_t> const &allocator = {}) noexcept {
        auto const bytes = detail::ask_count(nk_jit_kv_cache_size, Type::dtype, key_value_head_count, depth,
                                             token_capacity, segment_count, segment_capacity, context.capabilities());
        expected<buffer_t> memory = detail::allocate(bytes, context, allocator);
        NUMKONG_DETAIL_TRY(memory.status);
        kv_cache made(std::move(memory.value), context);
        NUMKONG_DETAIL_TRY(detail::from_c(nk_jit_kv_cache_reserve(
            Type::dtype, key_value_head_count, depth, token_capacity, segment_count, segment_capacity,
            made.buffer_.data(), bytes.value, &made.handle_, context.capabilities(), context.stream())));
        made.batch_.key_shape = {segment_count * segment_capacity, key_value_head_count, depth};
        made.batch_.segments = segment_count;
        return {std::move(made)};
    }

    /// Copies and checks the bytes of a cache, which may have been stored.
    static expected<kv_cache> from(std::span<std::byte const> stored, context_t const &context = {},
                                   std::optional<allocator_t> const &allocator = {}) noexcept {
        if (allocator) NUMKONG_DETAIL_TRY(detail::check_reaches_host(*allocator));
        expected<buffer_t> memory = detail::allocate({stored.size()}, context, allocator);
        NUMKONG_DETAIL_TRY(memory.status);
        kv_cache made(std::move(memory.value), context);
        std::byte *const bytes = made.buffer_.data();
        if (bytes) std::memcpy(bytes, stored.data(), stored.size());
        NUMKONG_DETAIL_TRY(detail::from_c(nk_jit_kv_cache_open(Type::dtype, bytes, stored.size(), &made.handle_,
                                                               context.capabilities(), context.stream())));

        std::size_t heads = 0, depth = 0, &segments = made.batch_.segments;
        nk_u32_t const *offsets = nullptr, *lengths = nullptr;
        NUMKONG_DETAIL_TRY(detail::from_c(detail::c_attention<Type>::shape(bytes, &heads, &depth, &segments,
                                                                           context.capabilities(), context.stream())));
        NUMKONG_DETAIL_TRY(detail::from_c(nk_attention_packed_segments(bytes, segments, &offsets, &lengths)));
        made.batch_.key_shape = {offsets[segments], heads, depth};
        return {std::move(made)};
    }

    /// Adds all of the tokens to a segment, or none. Both operands have the shape [tokens, heads, depth].
    status_t append(std::size_t segment, tensor_view<Type> const &keys, tensor_view<Type> const &values,
                    context_t const &given = {}) noexcept {
        expected<context_t> const context = detail::context_for(data(), batch_.origin, given);
        NUMKONG_DETAIL_TRY(context.status);
        NUMKONG_DETAIL_TRY(detail::check_shape("keys", keys.shape(), batch_.key_shape.with_extent(0, keys.extent(0))));
        NUMKONG_DETAIL_TRY(detail::check_shape("values", values.shape(), keys.shape()));
        return detail::from_c(nk_jit_kv_cache_append(handle_, segment, detail::c_operand(keys.start()).get(),
                                                     keys.row_stride(), detail::c_operand(values.start()).get(),
                                                     values.row_stride(), keys.extent(0), context.value.stream()));
    }

    /// Keeps a segment's first `count` tokens.
    status_t truncate(std::size_t segment, std::size_t count, context_t const &given = {}) noexcept {
        expected<context_t> const context = detail::context_for(data(), batch_.origin, given);
        NUMKONG_DETAIL_TRY(context.status);
        return detail::from_c(nk_jit_kv_cache_truncate(handle_, segment, count, context.value.stream()));
    }

    expected<std::size_t> length(std::size_t segment) const noexcept {
        return detail::ask_count(nk_jit_kv_cache_length, handle_, segment);
    }
    /// How many more tokens the segment can take now.
    expected<std::size_t> room(std::size_t segment) const noexcept {
        return detail::ask_count(nk_jit_kv_cache_room, handle_, segment);
    }

    /// Segment s answers the queries from row `offsets[s]` up to `offsets[s + 1]`. An idle segment has none.
    attention_batch<Type> for_queries(tensor_view<u32_t> const &offsets) const noexcept {
        return {batch_.packed, batch_.key_shape, batch_.segments, offsets, batch_.origin};
    }

    std::byte const *data() const noexcept { return buffer_.data(); }
    std::size_t size_bytes() const noexcept { return buffer_.size(); }
    context_t const &home() const noexcept { return batch_.origin; }

  private:
    kv_cache(buffer_t memory, context_t const &context) noexcept : buffer_(std::move(memory)) {
        batch_.packed = buffer_.data();
        batch_.origin = detail::home_in(context);
    }

    buffer_t buffer_;
    attention_batch<Type> batch_;
    nk_jit_kv_cache_t *handle_ = nullptr;
};

} // namespace ashvardanian::numkong
