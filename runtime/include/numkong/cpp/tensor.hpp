// Tensors that own their memory, block scales included.
#pragma once

#include "numkong/cpp/cast.hpp"
#include "numkong/cpp/memory.hpp"

#include <cstring>
#include <initializer_list>

namespace ashvardanian::numkong {

template <typename Type>
using matrix = tensor<Type, 2>;
template <typename Type>
using vector = tensor<Type, 1>;

/// Move-only. It is dense, except that a GPU's allocator pads its rows. Its other members are those of tensor_ref.
template <typename Type, std::size_t fixed_rank>
class tensor {
    template <typename Element>
    using ref_t = std::conditional_t<fixed_rank == any_rank_k, tensor_ref<Element>, ranked_ref<Element, fixed_rank>>;

    static constexpr detail::run_t run = detail::run_of<Type>;

  public:
    using value_type = Type;
    /// What full() repeats. Block-scaled tensors are made by a cast of f32.
    using fill_t = std::conditional_t<detail::is_scaled<Type>, f32_t, Type>;
    /// One value in a list.
    using item_t = std::conditional_t<detail::has_lanes<Type>, f64_t, fill_t>;

    tensor() noexcept = default;
    tensor(tensor &&other) noexcept : buffer_(std::move(other.buffer_)), span_(std::exchange(other.span_, {})) {}
    tensor &operator=(tensor &&other) noexcept {
        buffer_ = std::move(other.buffer_);
        span_ = std::exchange(other.span_, {});
        return *this;
    }

    /// The only way to get one in device memory. A tensor scale starts as 1, unless it is there.
    static expected<tensor> uninitialized(shape_t const &extents, allocator_t const &allocator = {}) noexcept {
        if (fixed_rank != any_rank_k) NUMKONG_DETAIL_TRY(detail::check_rank("the tensor", extents, fixed_rank));
        auto const stride = detail::row_stride("the tensor", extents, run, allocator.row_alignment());
        NUMKONG_DETAIL_TRY(stride.status);

        // The codes come first, then any tensor scale, which whole blocks keep aligned, and then any block scales.
        std::size_t const code_bytes = extents.row_count() * stride.value;
        std::size_t const scales_offset = code_bytes + (detail::has_tensor_scale<Type> ? sizeof(f32_t) : 0);
        std::size_t const scale_bytes = detail::is_scaled<Type> ? code_bytes / run.bytes : 0;
        expected<buffer_t> memory = buffer_t::make(scales_offset + scale_bytes, allocator);
        NUMKONG_DETAIL_TRY(memory.status);

        pointer<Type> first;
        auto const place = [&]<typename Part>(Part *&part, std::size_t offset) {
            part = reinterpret_cast<Part *>(memory.value.data() + offset);
        };
        place(first.elements, 0);
        if constexpr (detail::is_scaled<Type>) place(first.scales, scales_offset);
        if constexpr (detail::has_tensor_scale<Type>) {
            place(first.tensor_scale, code_bytes);
            if (allocator.reaches_host()) *first.tensor_scale = 1;
        }
        return {tensor(std::move(memory.value), {first, extents, stride.value})};
    }

    static expected<tensor> zeros(shape_t const &extents, allocator_t const &allocator = {}) noexcept {
        NUMKONG_DETAIL_TRY(detail::check_reaches_host(allocator));
        expected<tensor> made = uninitialized(extents, allocator);
        if (made.value.buffer_.size() == 0) return made;
        std::memset(made.value.buffer_.data(), 0, made.value.buffer_.size());
        if constexpr (detail::has_tensor_scale<Type>) *made.value.data().tensor_scale = 1;
        return made;
    }

    static expected<tensor> full(shape_t const &extents, fill_t value, allocator_t const &allocator = {}) noexcept {
        if constexpr (detail::is_scaled<Type>) {
            return quantized(tensor<f32_t>::full(extents, value), allocator);
        } else {
            return by_rows(extents, allocator, [&](pointer<Type> to, std::size_t, std::size_t count) {
                for (std::size_t index = 0; index != count / run.values; ++index) to.elements[index] = value;
            });
        }
    }

    /// Rounds a range of numbers, one for each value, with the last axis fastest.
    template <typename Numbers = std::initializer_list<item_t>>
        requires requires(Numbers const &numbers) { item_t(*std::begin(numbers)), std::size(numbers); }
    static expected<tensor> from(shape_t const &extents, Numbers const &numbers,
                                 allocator_t const &allocator = {}) noexcept {
        auto const given = static_cast<std::size_t>(std::size(numbers));
        if (given != extents.size())
            return detail::refuse_shape("there are ", given, " numbers, but the shape is ", extents);
        if constexpr (detail::is_scaled<Type>) {
            return quantized(tensor<f32_t>::from(extents, numbers), allocator);
        } else {
            auto next = std::begin(numbers);
            return by_rows(extents, allocator, [&](pointer<Type> to, std::size_t, std::size_t count) {
                vector_span<Type> const values(to, count);
                if constexpr (detail::has_lanes<Type>)
                    std::memset(detail::raw_address(to.elements), 0, run.bytes_of(count));
                for (std::size_t index = 0; index != count; ++index, ++next) values[index] = item_t(*next);
            });
        }
    }

    /// A vector on the heap.
    static expected<tensor> from(std::initializer_list<item_t> numbers) noexcept {
        return from(numbers.size(), numbers);
    }
    /// The allocator is deduced so that `from({0, 3}, {})` stays a shape with no numbers.
    static expected<tensor> from(std::initializer_list<item_t> numbers,
                                 std::same_as<allocator_t> auto const &allocator) noexcept {
        return from(numbers.size(), numbers, allocator);
    }

    /// Copies the bits of a view that the host reaches.
    static expected<tensor> from(tensor_view<Type> const &source, allocator_t const &allocator = {}) noexcept {
        NUMKONG_DETAIL_TRY(detail::check_not_null("source", source));
        expected<tensor> made =
            by_rows(source.shape(), allocator, [&](pointer<Type> to, std::size_t index, std::size_t count) {
                pointer<Type const> const first = source.start().advanced(index * source.row_stride());
                std::memcpy(to.elements, first.elements, run.bytes_of(count));
                if constexpr (detail::is_scaled<Type>) std::memcpy(to.scales, first.scales, count / run.values);
            });
        if constexpr (detail::has_tensor_scale<Type>)
            if (made && source.data().tensor_scale) *made.value.data().tensor_scale = *source.data().tensor_scale;
        return made;
    }

    ref_t<Type const> view() const noexcept { return ref_t<Type const>(span_.view()); }
    ref_t<Type> span() noexcept { return ref_t<Type>(span_); }
    matrix_view<Type> as_matrix_view() const noexcept { return span_.as_matrix_view(); }
    matrix_span<Type> as_matrix_span() noexcept { return span_.as_matrix_span(); }
    auto rows(std::size_t begin, std::size_t end) const noexcept { return view().rows(begin, end); }
    auto rows(std::size_t begin, std::size_t end) noexcept { return span().rows(begin, end); }
    auto row(std::size_t index) const noexcept { return view().row(index); }
    auto row(std::size_t index) noexcept { return span().row(index); }

    shape_t const &shape() const noexcept { return span_.shape(); }
    std::size_t rank() const noexcept { return span_.rank(); }
    std::size_t extent(std::size_t axis) const noexcept { return span_.extent(axis); }
    std::size_t size() const noexcept { return span_.size(); }
    bool empty() const noexcept { return span_.empty(); }
    std::size_t stride_bytes(std::size_t axis) const noexcept { return span_.stride_bytes(axis); }
    bool is_contiguous() const noexcept { return span_.is_contiguous(); }

    auto data() const noexcept { return span_.view().data(); }
    auto data() noexcept { return span_.data(); }
    decltype(auto) operator()(std::integral auto... indices) const noexcept { return span_.view()(indices...); }
    decltype(auto) operator()(std::integral auto... indices) noexcept { return span_(indices...); }
    decltype(auto) operator[](std::size_t index) const noexcept { return span_.view()[index]; }
    decltype(auto) operator[](std::size_t index) noexcept { return span_[index]; }

  private:
    tensor(buffer_t memory, tensor_span<Type> const &values) noexcept : buffer_(std::move(memory)), span_(values) {}

    /// Calls `write(start, index, count of values)` for each row.
    template <typename Write>
    static expected<tensor> by_rows(shape_t const &extents, allocator_t const &allocator, Write const &write) noexcept {
        NUMKONG_DETAIL_TRY(detail::check_reaches_host(allocator));
        expected<tensor> made = uninitialized(extents, allocator);
        tensor_span<Type> const &values = made.value.span_;
        if (values.empty()) return made;
        for (std::size_t index = 0; index != extents.row_count(); ++index)
            write(values.start().advanced(index * values.row_stride()), index, extents.row_size());
        return made;
    }

    template <typename Numbers>
    static expected<tensor> quantized(expected<Numbers> const &numbers, allocator_t const &allocator) noexcept {
        NUMKONG_DETAIL_TRY(numbers.status);
        NUMKONG_DETAIL_TRY(detail::check_reaches_host(allocator));
        expected<tensor> made = uninitialized(numbers.value.shape(), allocator);
        NUMKONG_DETAIL_TRY(made.status);
        NUMKONG_DETAIL_TRY(detail::fit_and_cast(numbers.value.view(), made.value.span_, {}));
        return made;
    }

    buffer_t buffer_;
    tensor_span<Type> span_;
};

namespace detail {

/// Whether a verb writes all of its result, or leaves a part that must be cleared first.
enum class writes_t : bool { all, part };

template <typename Result>
expected<Result> allocate_result(shape_t const &shape, context_t const &context, writes_t writes) noexcept {
    expected<allocator_t> const allocator = allocator_t::unified(context);
    NUMKONG_DETAIL_TRY(allocator.status);
    return writes == writes_t::all ? Result::uninitialized(shape, allocator.value)
                                   : Result::zeros(shape, allocator.value);
}

/// The allocating form of a verb, from `verb(span)`, the form that writes into an output.
template <typename Result, typename Verb>
expected<Result> into_new(shape_t const &shape, context_t const &context, writes_t writes, Verb const &verb) noexcept {
    expected<Result> made = allocate_result<Result>(shape, context, writes);
    NUMKONG_DETAIL_TRY(made.status);
    NUMKONG_DETAIL_TRY(verb(made.value.span()));
    return made;
}

} // namespace detail

/// Chooses every scale, the tensor scale too.
template <detail::has_dtype To, detail::has_dtype From>
expected<tensor<To>> cast(tensor_view<From> const &from, context_t const &context = {},
                          nibbles_t nibbles = nibbles_t::high_first_k) noexcept {
    return detail::into_new<tensor<To>>(from.shape(), context, detail::writes_t::all, [&](tensor_span<To> const &to) {
        return detail::fit_and_cast(from, to, context, nibbles);
    });
}

template <detail::has_dtype To, detail::viewable From>
expected<tensor<To>> cast(From const &from, context_t const &context = {},
                          nibbles_t nibbles = nibbles_t::high_first_k) noexcept {
    return cast<To>(from.view(), context, nibbles);
}

} // namespace ashvardanian::numkong
