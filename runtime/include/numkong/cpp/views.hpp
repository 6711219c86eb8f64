// Tensors in memory that something else owns. A view reads it, and a span may also write it.
#pragma once

#include "numkong/cpp/limits.hpp"
#include "numkong/cpp/pointer.hpp"
#include "numkong/cpp/shape.hpp"

namespace ashvardanian::numkong {

inline constexpr std::size_t any_rank_k = 0;

template <typename Type, std::size_t fixed_rank = any_rank_k>
class tensor;
template <typename Type>
class tensor_ref;
template <typename Type, std::size_t fixed_rank>
class ranked_ref;

template <typename Type>
using tensor_view = tensor_ref<Type const>;
template <typename Type>
using tensor_span = tensor_ref<Type>;
template <typename Type>
using matrix_view = ranked_ref<Type const, 2>;
template <typename Type>
using matrix_span = ranked_ref<Type, 2>;
template <typename Type>
using vector_view = ranked_ref<Type const, 1>;
template <typename Type>
using vector_span = ranked_ref<Type, 1>;

namespace detail {

/// Whether values of `From` can be seen as those of `To`. A float can be an f32_t, but a byte's value is no e4m3_t's.
template <typename From, typename To>
concept viewable_as = same_but_for_const<From, To> || (std::same_as<typename To::raw_t, typename To::number_t> &&
                                                       same_but_for_const<From, const_like<To, typename To::raw_t>>);

/// Stands for one of the values that share a byte, as a reference would.
template <typename Type>
class lane_reference {
  public:
    lane_reference(Type &byte, std::size_t lane) noexcept : byte_(byte), lane_(lane) {}
    lane_reference(lane_reference const &) noexcept = default;

    operator typename Type::number_t() const noexcept { return byte_.get(lane_); }

    template <typename Number>
    lane_reference &operator=(Number const &number) noexcept {
        byte_.set(lane_, +number);
        return *this;
    }
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies a number.
    lane_reference &operator=(lane_reference const &other) noexcept {
        byte_.set(lane_, +other);
        return *this;
    }

  private:
    Type &byte_;
    std::size_t lane_;
};

} // namespace detail

/// Each row is dense, and rows may lie any number of bytes apart, as the kernels take them.
template <typename Type>
class tensor_ref {
    static constexpr detail::run_t run = detail::run_of<Type>;

  public:
    using value_type = std::remove_const_t<Type>;

    constexpr tensor_ref() noexcept = default;
    tensor_ref(pointer<Type> first, shape_t const &extents) noexcept
        : tensor_ref(first, extents, run.bytes_of(extents.row_size())) {}
    tensor_ref(pointer<Type> first, shape_t const &extents, std::size_t row_stride_bytes) noexcept
        : start_(first), shape_(extents), row_stride_(row_stride_bytes) {}

    template <detail::viewable_as<Type> Other>
    tensor_ref(tensor_ref<Other> const &other) noexcept
        : tensor_ref(other.start(), other.shape(), other.row_stride()) {}
    template <typename Other, std::size_t fixed_rank>
        requires detail::viewable_as<Other const, Type>
    tensor_ref(tensor<Other, fixed_rank> const &owner) noexcept : tensor_ref(owner.view()) {}
    template <detail::viewable_as<Type> Other, std::size_t fixed_rank>
    tensor_ref(tensor<Other, fixed_rank> &owner) noexcept : tensor_ref(owner.span()) {}

    shape_t const &shape() const noexcept { return shape_; }
    std::size_t rank() const noexcept { return shape_.rank(); }
    std::size_t extent(std::size_t axis) const noexcept { return shape_.extent(axis); }
    std::size_t size() const noexcept { return shape_.size(); }
    bool empty() const noexcept { return size() == 0; }

    std::size_t row_stride() const noexcept { return row_stride_; }
    /// On the last axis it is the size of one code, or of the byte that several share.
    std::size_t stride_bytes(std::size_t axis) const noexcept {
        if (axis + 1 >= rank()) return sizeof(*start_.elements);
        return axis == 0 ? row_stride_ : run.bytes_of(shape_.size_from(axis + 1));
    }
    bool is_contiguous() const noexcept {
        return shape_.row_count() <= 1 || row_stride_ == run.bytes_of(shape_.row_size());
    }

    pointer<Type> start() const noexcept { return start_; }
    /// A plain pointer, or for a block-scaled dtype the same as start().
    auto data() const noexcept {
        if constexpr (detail::is_scaled<Type>)
            return start_;
        else
            return start_.elements;
    }

    /// Takes an index for each axis, and checks none. A block-scaled value is decoded, and cannot be assigned to.
    template <std::integral... Indices>
    decltype(auto) operator()(std::integral auto first, Indices... others) const noexcept {
        if constexpr (sizeof...(Indices) == 0) {
            return (*this)[static_cast<std::size_t>(first)];
        } else {
            std::size_t axis = 0, column = 0;
            ((column = column * extent(++axis) + static_cast<std::size_t>(others)), ...);
            return value_at(static_cast<std::size_t>(first), column);
        }
    }

    /// Counts through all the values, with the last axis fastest.
    decltype(auto) operator[](std::size_t index) const noexcept {
        if (rank() == 1) return value_at(0, index);
        return value_at(index / shape_.row_size(), index % shape_.row_size());
    }

    /// The rows in a window, which is clamped. A vector has none to give, so the result then has no shape.
    tensor_ref rows(std::size_t begin, std::size_t end) const noexcept {
        if (rank() < 2) return {};
        window_t const kept = window_t{begin, end}.clamped(extent(0));
        return {start_.advanced(kept.size() ? kept.begin * row_stride_ : 0), shape_.with_extent(0, kept.size()),
                row_stride_};
    }

    /// Has one axis fewer, or no shape if there is no such row.
    tensor_ref row(std::size_t index) const noexcept {
        if (rank() < 2 || index >= extent(0)) return {};
        return {start_.advanced(index * row_stride_), shape_.without_first_axis()};
    }

    tensor_view<value_type> view() const noexcept { return *this; }
    tensor_span<Type> span() const noexcept
        requires(!std::is_const_v<Type>)
    {
        return *this;
    }
    /// With any rank but 2 these have no shape, and verbs refuse them.
    matrix_view<value_type> as_matrix_view() const noexcept { return matrix_view<value_type>(view()); }
    matrix_span<Type> as_matrix_span() const noexcept
        requires(!std::is_const_v<Type>)
    {
        return matrix_span<Type>(*this);
    }

  private:
    decltype(auto) value_at(std::size_t row_index, std::size_t column) const noexcept {
        pointer<Type> const first = start_.advanced(row_index * row_stride_);
        if constexpr (detail::is_scaled<Type>) {
            constexpr std::size_t lanes = Type::element_t::lanes;
            double const code = first.elements[column / lanes].get(column % lanes);
            double const scale = first.scales[column / Type::block].get(0);
            return f32_t(code * scale * (first.tensor_scale ? first.tensor_scale->get(0) : 1.0F)).get(0);
        } else if constexpr (!detail::has_lanes<Type>) {
            return first.elements[column];
        } else if constexpr (std::is_const_v<Type>) {
            return first.elements[column / Type::lanes].get(column % Type::lanes);
        } else {
            return detail::lane_reference<Type>(first.elements[column / Type::lanes], column % Type::lanes);
        }
    }

    pointer<Type> start_;
    shape_t shape_;
    std::size_t row_stride_ = 0;
};

/// A tensor_ref that has `fixed_rank` axes, or no shape.
template <typename Type, std::size_t fixed_rank>
class ranked_ref : public tensor_ref<Type> {
    using base_t = tensor_ref<Type>;

  public:
    constexpr ranked_ref() noexcept = default;
    explicit ranked_ref(base_t const &any) noexcept : base_t(any.rank() == fixed_rank ? any : base_t()) {}
    template <detail::viewable_as<Type> Other>
    ranked_ref(ranked_ref<Other, fixed_rank> const &other) noexcept : base_t(other) {}
    template <typename Other>
        requires detail::viewable_as<Other const, Type>
    ranked_ref(tensor<Other, fixed_rank> const &owner) noexcept : base_t(owner) {}
    template <detail::viewable_as<Type> Other>
    ranked_ref(tensor<Other, fixed_rank> &owner) noexcept : base_t(owner) {}

    ranked_ref(pointer<Type> first, std::size_t count) noexcept
        requires(fixed_rank == 1)
        : base_t(first, count) {}
    ranked_ref(pointer<Type> first, std::size_t row_count, std::size_t column_count) noexcept
        requires(fixed_rank == 2)
        : base_t(first, {row_count, column_count}) {}
    ranked_ref(pointer<Type> first, std::size_t row_count, std::size_t column_count,
               std::size_t row_stride_bytes) noexcept
        requires(fixed_rank == 2)
        : base_t(first, {row_count, column_count}, row_stride_bytes) {}

    // As those of tensor_ref, but the result keeps its rank in its type.
    ranked_ref<Type const, fixed_rank> view() const noexcept { return *this; }
    ranked_ref span() const noexcept
        requires(!std::is_const_v<Type>)
    {
        return *this;
    }
    ranked_ref rows(std::size_t begin, std::size_t end) const noexcept
        requires(fixed_rank > 1)
    {
        return ranked_ref(base_t::rows(begin, end));
    }
    auto row(std::size_t index) const noexcept
        requires(fixed_rank > 1)
    {
        return ranked_ref<Type, fixed_rank - 1>(base_t::row(index));
    }
};

namespace detail {

/// A parameter that takes whatever converts to it, because another one names the dtype.
template <typename Type>
using as_view = std::type_identity_t<tensor_view<Type>>;

template <typename Type>
void take_view(tensor_view<Type> const &);

/// An owner or a span, from which a parameter that is a view cannot deduce its dtype.
template <typename Operand>
concept viewable = requires(Operand const &operand) { take_view(operand.view()); } &&
                   !requires(Operand const &operand) { take_view(operand); };

/// For an array to which the C interface gives no stride. A vector is taken too, as a GPU's matrices may be padded.
template <typename Type>
status_t check_dense(char const *name, tensor_ref<Type> const &given, shape_t const &wanted) noexcept {
    if (given.shape() != shape_t(wanted.size())) NUMKONG_DETAIL_TRY(check_shape(name, given.shape(), wanted));
    if (given.is_contiguous()) return status_t::success_k;
    return refuse_shape(name, " has rows that are ", given.row_stride(),
                        " bytes apart, but must have no padding; a vector of ", wanted.size(), " values will do");
}

/// For memory that these headers read themselves.
template <typename Type>
status_t check_not_null(char const *name, tensor_ref<Type> const &given) noexcept {
    bool is_null = !given.start().elements;
    if constexpr (is_scaled<Type>) is_null = is_null || !given.start().scales;
    if (!is_null || given.empty()) return status_t::success_k;
    return refuse_shape(name, " is null, but has the shape ", given.shape());
}

} // namespace detail
} // namespace ashvardanian::numkong
