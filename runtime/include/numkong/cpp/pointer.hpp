// Where an operand starts: one address, or those of the codes and the scales.
#pragma once

#include "numkong/cpp/scalars.hpp"

namespace ashvardanian::numkong {
namespace detail {

template <typename Model, typename Type>
using const_like = std::conditional_t<std::is_const_v<Model>, Type const, Type>;

/// Whether `From` is `To`, or becomes it by gaining a const.
template <typename From, typename To>
concept same_but_for_const = std::same_as<From, To> || std::same_as<From const, To>;

/// Null stays null, so that the library still refuses it.
template <typename Type>
Type *advance_bytes(Type *address, std::size_t bytes) noexcept {
    return address ? reinterpret_cast<Type *>(reinterpret_cast<const_like<Type, std::byte> *>(address) + bytes)
                   : nullptr;
}

} // namespace detail

/// Made from a pointer to `Type`, or to its C type: a `float *` serves for f32_t, and an `nk_bf16_t *` for bf16_t.
template <typename Type>
struct pointer {
    Type *elements = nullptr;

    constexpr pointer() noexcept = default;
    constexpr pointer(Type *first) noexcept : elements(first) {}

    template <typename Raw>
        requires detail::same_but_for_const<Raw, detail::const_like<Type, typename Type::raw_t>>
    pointer(Raw *first) noexcept : elements(reinterpret_cast<Type *>(first)) {}

    template <typename Other>
        requires std::convertible_to<Other *, Type *> ||
                 detail::same_but_for_const<Other, detail::const_like<Type, typename Type::raw_t>>
    pointer(pointer<Other> other) noexcept : pointer(other.elements) {}

    pointer advanced(std::size_t bytes) const noexcept { return detail::advance_bytes(elements, bytes); }
};

template <detail::is_scaled Type>
struct pointer<Type> {
    using element_t = detail::const_like<Type, typename Type::element_t>;
    using scale_t = detail::const_like<Type, typename Type::scale_t>;
    using tensor_scale_t = detail::const_like<Type, f32_t>;

    element_t *elements = nullptr;
    scale_t *scales = nullptr;
    tensor_scale_t *tensor_scale = nullptr; ///< Null stands for 1. Only nvfp4 has one.

    constexpr pointer() noexcept = default;
    pointer(pointer<element_t> codes, pointer<scale_t> block_scales) noexcept
        : elements(codes.elements), scales(block_scales.elements) {}
    pointer(pointer<element_t> codes, pointer<scale_t> block_scales, pointer<tensor_scale_t> whole_scale) noexcept
        requires detail::has_tensor_scale<Type>
        : elements(codes.elements), scales(block_scales.elements), tensor_scale(whole_scale.elements) {}

    template <detail::same_but_for_const<Type> Other>
    pointer(pointer<Other> other) noexcept
        : elements(other.elements), scales(other.scales), tensor_scale(other.tensor_scale) {}

    /// Moves on by `bytes` of codes, which are whole blocks, and by their scales.
    pointer advanced(std::size_t bytes) const noexcept {
        pointer result = *this;
        result.elements = detail::advance_bytes(elements, bytes);
        result.scales = detail::advance_bytes(scales, bytes / Type::block_bytes);
        return result;
    }
};

namespace detail {

template <typename Type>
auto *raw_address(Type *address) noexcept {
    return reinterpret_cast<const_like<Type, typename Type::raw_t> *>(address);
}

/// An argument as the C interface takes it. That of a block-scaled one points into this object, so pass
/// `c_operand(x).get()` within one expression.
template <typename Type>
class c_operand {
  public:
    explicit c_operand(pointer<Type> start) noexcept : elements_(start.elements) {}
    auto *get() noexcept { return raw_address(elements_); }

  private:
    Type *elements_;
};

template <is_scaled Type>
class c_operand<Type> {
  public:
    explicit c_operand(pointer<Type> start) noexcept {
        reference_.elements = raw_address(start.elements);
        reference_.scales = raw_address(start.scales);
        if constexpr (has_tensor_scale<Type>) reference_.tensor_scale = raw_address(start.tensor_scale);
    }
    auto *get() noexcept { return &reference_; }

  private:
    std::conditional_t<std::is_const_v<Type>, typename Type::cref_t, typename Type::ref_t> reference_{};
};

} // namespace detail
} // namespace ashvardanian::numkong
