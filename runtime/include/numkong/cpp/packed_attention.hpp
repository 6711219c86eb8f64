// Packing a ragged batch of keys and values, which have the shape [tokens, heads, depth].
#pragma once

#include "numkong/cpp/entry_points.hpp"
#include "numkong/cpp/tensor.hpp"

namespace ashvardanian::numkong {

/// A pack of keys and values, and the rows of the queries that each of its segments answers. It owns neither.
template <detail::has_attention Type>
struct attention_batch {
    void const *packed = nullptr;
    shape_t key_shape; ///< Of the keys that were packed, and so of their gradients.
    std::size_t segments = 0;
    tensor_view<u32_t> query_offsets;      ///< One more than the segments, in memory that the pack's device reaches.
    context_t origin;                      ///< Where the pack was made.
    std::size_t query_count = unbounded_k; ///< The last offset, if the host knows it. A GPU cannot refuse another.
};

template <detail::has_attention Type>
expected<std::size_t> attention_pack_size(std::size_t key_value_head_count, std::size_t depth, std::size_t token_count,
                                          std::size_t segment_count, context_t const &context = {}) noexcept {
    return detail::ask_count(detail::c_attention<Type>::pack_size, key_value_head_count, depth, token_count,
                             segment_count, context.capabilities());
}

template <detail::has_attention Type>
status_t attention_pack(std::size_t key_value_head_count, std::size_t depth, pointer<u32_t const> key_offsets,
                        pointer<u32_t const> key_lengths, std::size_t segment_count, pointer<Type const> keys,
                        std::size_t key_stride, pointer<Type const> values, std::size_t value_stride, void *packed,
                        window_t tasks = {}, context_t const &context = {}) noexcept {
    return detail::from_c(detail::c_attention<Type>::pack(
        key_value_head_count, depth, detail::raw_address(key_offsets.elements),
        detail::raw_address(key_lengths.elements), segment_count, detail::c_operand(keys).get(), key_stride,
        detail::c_operand(values).get(), value_stride, packed, tasks.begin, tasks.end, context.capabilities(),
        context.stream()));
}

namespace detail {

/// Offsets and lengths that the host reads. Lengths with no shape make every row live.
struct segments_t {
    tensor_view<u32_t> offsets, lengths;

    std::size_t count() const noexcept { return offsets.size() - 1; }
    std::size_t slot(std::size_t index) const noexcept { return offsets[index + 1] - offsets[index]; }
    std::size_t length(std::size_t index) const noexcept { return lengths.rank() ? lengths[index].raw() : slot(index); }

    /// Counts the live keys. The library knows nothing of `rows`, and on a GPU it can check none of this.
    expected<std::size_t> check(std::size_t rows) const noexcept {
        NUMKONG_DETAIL_TRY(check_rank("offsets", offsets.shape(), 1));
        if (offsets.empty()) return refuse_shape("offsets is empty, but must have one more entry than the segments");
        if (lengths.rank()) NUMKONG_DETAIL_TRY(check_shape("lengths", lengths.shape(), count()));
        NUMKONG_DETAIL_TRY(check_not_null("offsets", offsets));
        NUMKONG_DETAIL_TRY(check_not_null("lengths", lengths));

        std::size_t live = 0;
        for (std::size_t index = 0; index != count(); ++index) {
            std::size_t const begin = offsets[index], end = offsets[index + 1];
            if (end < begin || end > rows)
                return refuse_shape("offsets[", index + 1, "] is ", end, ", but must be from the ", begin,
                                    " before it to the ", rows, " rows of keys");
            if (length(index) > slot(index))
                return refuse_shape("lengths[", index, "] is ", length(index), ", but may be at most the ", slot(index),
                                    " rows that offsets gives that segment");
            live += length(index);
        }
        return {live};
    }

    template <typename Type>
    expected<std::size_t> pack_size(tensor_view<Type> const &keys, tensor_view<Type> const &values,
                                    context_t const &context) const noexcept {
        NUMKONG_DETAIL_TRY(check_rank("keys", keys.shape(), 3));
        NUMKONG_DETAIL_TRY(check_shape("values", values.shape(), keys.shape()));
        expected<std::size_t> const live = check(keys.extent(0));
        NUMKONG_DETAIL_TRY(live.status);
        return attention_pack_size<Type>(keys.extent(1), keys.extent(2), live.value, count(), context);
    }
};

} // namespace detail

/// The host and the device must both reach `offsets` and `lengths`. With `{}` for the lengths, every row is live.
template <detail::has_attention Type>
status_t attention_pack(tensor_view<Type> const &keys, detail::as_view<Type> const &values,
                        tensor_view<u32_t> const &offsets, tensor_view<u32_t> const &lengths,
                        std::span<std::byte> packed, context_t const &context = {}) noexcept {
    detail::segments_t const segments{offsets, lengths};
    NUMKONG_DETAIL_TRY(detail::check_pack_fits(packed, segments.pack_size(keys, values, context)));
    return attention_pack<Type>(keys.extent(1), keys.extent(2), offsets.start(), lengths.start(), segments.count(),
                                keys.start(), keys.row_stride(), values.start(), values.row_stride(), packed.data(), {},
                                context);
}

/// A move-only pack. As a batch it is self-attention: a query for each live key, with no spare rows between segments.
template <detail::has_attention Type>
class packed_attention : public attention_batch<Type> {
    using batch_t = attention_batch<Type>;

  public:
    packed_attention() noexcept = default;
    packed_attention(packed_attention &&other) noexcept { *this = std::move(other); }
    packed_attention &operator=(packed_attention &&other) noexcept {
        as_batch() = std::exchange(other.as_batch(), {});
        buffer_ = std::move(other.buffer_);
        directory_ = std::move(other.directory_);
        return *this;
    }

    /// `offsets` and `lengths` are the host's, and are copied. With `{}` for the lengths, every row is live.
    static expected<packed_attention> make(tensor_view<Type> const &keys, tensor_view<Type> const &values,
                                           tensor_view<u32_t> const &offsets, tensor_view<u32_t> const &lengths = {},
                                           context_t const &context = {},
                                           std::optional<allocator_t> const &allocator = {}) noexcept {
        detail::segments_t const given{offsets, lengths};
        expected<buffer_t> memory = detail::allocate(given.pack_size(keys, values, context), context, allocator);
        NUMKONG_DETAIL_TRY(memory.status);

        // A GPU plans for as many segments as the allocation could hold from the query offsets on, so they come last.
        std::size_t const count = given.count();
        auto directory = detail::allocate_result<vector<u32_t>>(3 * count + 2, context, detail::writes_t::all);
        NUMKONG_DETAIL_TRY(directory.status);
        u32_t *const key_offsets = directory.value.data(), *const key_lengths = key_offsets + count + 1;
        u32_t *const running_sums = key_lengths + count;
        key_offsets[0] = offsets[0];
        running_sums[0] = 0;
        for (std::size_t index = 0; index != count; ++index) {
            key_offsets[index + 1] = offsets[index + 1];
            key_lengths[index] = given.length(index);
            running_sums[index + 1] = running_sums[index] + key_lengths[index];
        }
        NUMKONG_DETAIL_TRY(
            attention_pack(keys, values, {key_offsets, count + 1}, {key_lengths, count}, memory.value.span(), context));

        packed_attention made;
        made.as_batch() = {
            memory.value.data(), keys.shape(), count, {running_sums, count + 1}, detail::home_in(context)};
        made.query_count = running_sums[count];
        made.buffer_ = std::move(memory.value);
        made.directory_ = std::move(directory.value);
        return {std::move(made)};
    }

    /// For cross-attention: segment s answers the queries from row `offsets[s]` up to `offsets[s + 1]`.
    batch_t for_queries(tensor_view<u32_t> const &offsets) const noexcept {
        return {this->packed, this->key_shape, this->segments, offsets, this->origin};
    }

    std::byte const *data() const noexcept { return buffer_.data(); }
    std::size_t size_bytes() const noexcept { return buffer_.size(); }
    context_t const &home() const noexcept { return this->origin; }

  private:
    batch_t &as_batch() noexcept { return *this; }

    buffer_t buffer_;
    vector<u32_t> directory_;
};

} // namespace ashvardanian::numkong
