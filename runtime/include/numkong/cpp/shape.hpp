// Extents and windows, and the checks of them that the C interface cannot make, since it sees only pointers.
#pragma once

#include "numkong/cpp/scalars.hpp"

namespace ashvardanian::numkong {

/// As the end of a window, or a side of attention's band, it leaves that side open.
inline constexpr std::size_t unbounded_k = NUMKONG_SIZE_MAX;

/// The part of a call's work to do. As in C, the end is clamped, and a window that ends before it begins is empty.
struct window_t {
    std::size_t begin = 0, end = unbounded_k;

    constexpr window_t clamped(std::size_t count) const noexcept {
        std::size_t const last = end < count ? end : count;
        return {begin < last ? begin : last, last};
    }
    constexpr std::size_t size() const noexcept { return begin < end ? end - begin : 0; }
};

/// Extents count values, even where several share a byte. Rank 0 is no shape at all, and has no values.
///
/// A *row* is all that shares an index on the first axis, except that a vector is one row.
class shape_t {
  public:
    static constexpr std::size_t max_rank = 8;

    constexpr shape_t() noexcept = default;
    template <std::integral... Extents>
        requires(sizeof...(Extents) >= 1 && sizeof...(Extents) <= max_rank)
    constexpr shape_t(Extents... extents) noexcept
        : extents_{static_cast<std::size_t>(extents)...}, rank_(sizeof...(Extents)) {}

    constexpr std::size_t rank() const noexcept { return rank_; }
    /// 0 past the last axis.
    constexpr std::size_t extent(std::size_t axis) const noexcept { return axis < rank_ ? extents_[axis] : 0; }
    constexpr std::size_t size() const noexcept { return size_from(0); }
    constexpr std::size_t row_count() const noexcept { return rank_ == 1 ? 1 : extent(0); }
    constexpr std::size_t row_size() const noexcept { return size_from(rank_ == 1 ? 0 : 1); }

    /// The product of the extents from `first_axis` on, or `unbounded_k` if that overflows.
    constexpr std::size_t size_from(std::size_t first_axis) const noexcept {
        std::size_t count = rank_ != 0;
        for (std::size_t axis = rank_; axis > first_axis; --axis)
            if (__builtin_mul_overflow(count, extents_[axis - 1], &count)) return unbounded_k;
        return count;
    }

    constexpr shape_t with_extent(std::size_t axis, std::size_t count) const noexcept {
        shape_t result = *this;
        if (axis < rank_) result.extents_[axis] = count;
        return result;
    }

    constexpr shape_t without_first_axis() const noexcept {
        shape_t result;
        for (std::size_t axis = 1; axis < rank_; ++axis) result.extents_[result.rank_++] = extents_[axis];
        return result;
    }

    constexpr bool operator==(shape_t const &) const noexcept = default;

    void describe(detail::sentence_t &sentence) const noexcept {
        sentence.add('[');
        for (std::size_t axis = 0; axis != rank_; ++axis) {
            if (axis != 0) sentence.add(", ");
            sentence.add(extents_[axis]);
        }
        sentence.add(']');
    }

  private:
    std::size_t extents_[max_rank]{};
    std::size_t rank_ = 0;
};

namespace detail {

inline status_t check_rank(char const *name, shape_t const &shape, std::size_t rank) noexcept {
    if (shape.rank() == rank) return status_t::success_k;
    return refuse_shape(name, " has the shape ", shape, ", but must have rank ", rank);
}

inline status_t check_shape(char const *name, shape_t const &shape, shape_t const &wanted) noexcept {
    if (shape == wanted) return status_t::success_k;
    return refuse_shape(name, " has the shape ", shape, ", but must have ", wanted);
}

/// The bytes from one row to the next, rounded up to `alignment`, if a tensor can have this shape.
inline expected<std::size_t> row_stride(char const *name, shape_t const &shape, run_t run,
                                        std::size_t alignment = 1) noexcept {
    if (shape.rank() == 0) return refuse_shape(name, " has the shape [], but must have an axis");
    if (shape.extent(shape.rank() - 1) % run.values != 0)
        return refuse_shape(name, " has the shape ", shape, ", but its last extent must be a multiple of ", run.values,
                            ", so as not to split a byte or a block");

    constexpr std::size_t most = unbounded_k / 4; // With padding and scales, the size is still a ptrdiff_t.
    if (shape.size() <= most && shape.row_size() <= most && shape.row_size() / run.values <= most / run.bytes) {
        std::size_t const stride = (run.bytes_of(shape.row_size()) + alignment - 1) / alignment * alignment;
        if (stride == 0 || shape.row_count() <= most / stride) return {stride};
    }
    return refuse_shape(name, " has the shape ", shape, ", whose size overflows");
}

} // namespace detail
} // namespace ashvardanian::numkong
