// A type for each dtype. Those of the C interface cannot tell bf16 from f16, or e4m3 from u8.
#pragma once

#include "numkong/cpp/status.hpp"

#include "numkong/cpp/codes.hpp"

#include <concepts>

namespace ashvardanian::numkong {

template <nk_dtype_t dtype_code, typename Raw>
class scalar;

using f64_t = scalar<nk_f64_k, nk_f64_t>;
using f32_t = scalar<nk_f32_k, nk_f32_t>;
using bf16_t = scalar<nk_bf16_k, nk_bf16_t>;
using f16_t = scalar<nk_f16_k, nk_f16_t>;
using e5m2_t = scalar<nk_e5m2_k, nk_e5m2_t>;
using e4m3_t = scalar<nk_e4m3_k, nk_e4m3_t>;
using e3m2_t = scalar<nk_e3m2_k, nk_e3m2_t>;
using e2m3_t = scalar<nk_e2m3_k, nk_e2m3_t>;
using e2m1x2_t = scalar<nk_e2m1_k, nk_e2m1x2_t>;
using ue4m3_t = scalar<nk_ue4m3_k, nk_ue4m3_t>;
using ue8m0_t = scalar<nk_ue8m0_k, nk_ue8m0_t>;
using i64_t = scalar<nk_i64_k, nk_i64_t>;
using i32_t = scalar<nk_i32_k, nk_i32_t>;
using i16_t = scalar<nk_i16_k, nk_i16_t>;
using i8_t = scalar<nk_i8_k, nk_i8_t>;
using i4x2_t = scalar<nk_i4_k, nk_i4x2_t>;
using u64_t = scalar<nk_u64_k, nk_u64_t>;
using u32_t = scalar<nk_u32_k, nk_u32_t>;
using u16_t = scalar<nk_u16_k, nk_u16_t>;
using u8_t = scalar<nk_u8_k, nk_u8_t>;
using u4x2_t = scalar<nk_u4_k, nk_u4x2_t>;
using u1x8_t = scalar<nk_u1_k, nk_u1x8_t>;

namespace detail {

template <typename Number>
concept arithmetic = std::is_arithmetic_v<Number>;

/// What each verb gives for operands with these elements.
template <nk_dtype_t element>
struct result_types {
    using angular_result_t = std::conditional_t<element == nk_f64_k || element == nk_f32_k, f64_t, f32_t>;
    using euclidean_result_t = angular_result_t;
    using dot_result_t = std::conditional_t<format_of(element).encoding != encoding_t::whole, angular_result_t,
                                            std::conditional_t<format_of(element).is_signed, i32_t, u32_t>>;
    using hamming_result_t = u32_t;
    using jaccard_result_t = f32_t;
    using attention_result_t = f32_t;
};

} // namespace detail

/// One value, or the several that share a byte, with the size and the bits of the C type `Raw`. It has no arithmetic of
/// its own: it converts to `number_t`.
template <nk_dtype_t dtype_code, typename Raw>
class scalar : public detail::result_types<dtype_code> {
    static constexpr detail::format_t format = detail::format_of(dtype_code);
    static constexpr bool is_whole = format.encoding == detail::encoding_t::whole;

  public:
    static constexpr nk_dtype_t dtype = dtype_code;
    static constexpr std::size_t lanes = format.bits < 8 ? 8 / format.bits : 1;

    using raw_t = Raw;
    /// A built-in type that holds every value.
    using number_t = std::conditional_t<is_whole, std::conditional_t<lanes == 1, Raw, int>,
                                        std::conditional_t<dtype_code == nk_f64_k, double, float>>;

    constexpr scalar() noexcept = default;

    /// Rounds and saturates as nk_jit_cast does. Every lane gets the value.
    template <detail::arithmetic Number>
    constexpr scalar(Number number) noexcept {
        for (std::size_t lane = 0; lane != lanes; ++lane) set(lane, number);
    }

    template <detail::arithmetic... Numbers>
        requires(lanes > 1 && sizeof...(Numbers) == lanes)
    constexpr scalar(Numbers... numbers) noexcept {
        std::size_t lane = 0;
        (set(lane++, numbers), ...);
    }

    template <nk_dtype_t other_code, typename OtherRaw>
        requires(scalar<other_code, OtherRaw>::lanes == 1)
    constexpr explicit scalar(scalar<other_code, OtherRaw> other) noexcept : scalar(other.get(0)) {}

    static constexpr scalar zero() noexcept { return {}; }
    static constexpr scalar one() noexcept { return 1; }
    static constexpr scalar from_raw(Raw raw) noexcept { return std::bit_cast<scalar>(raw); }
    constexpr Raw raw() const noexcept { return raw_; }

    constexpr operator number_t() const noexcept
        requires(lanes == 1)
    {
        return get(0);
    }

    /// Lane 0 is the first value, in the highest bits.
    constexpr number_t get([[maybe_unused]] std::size_t lane) const noexcept {
        if constexpr (std::same_as<Raw, number_t>) {
            return raw_;
        } else if constexpr (lanes == 1) {
            return detail::decode_float(raw_, format);
        } else {
            unsigned const code = (unsigned{raw_} >> shift(lane)) & lane_mask();
            if constexpr (!is_whole)
                return detail::decode_float(code, format);
            else
                return static_cast<int>(code) - (format.is_signed && code > lane_mask() / 2 ? 1 << format.bits : 0);
        }
    }

    template <detail::arithmetic Number>
    constexpr void set([[maybe_unused]] std::size_t lane, Number number) noexcept {
        if constexpr (lanes == 1) {
            raw_ = encode(number);
        } else {
            unsigned const others = raw_ & ~(lane_mask() << shift(lane));
            raw_ = static_cast<Raw>(others | (encode(number) & lane_mask()) << shift(lane));
        }
    }

  private:
    static constexpr unsigned lane_mask() noexcept { return 0xFFU >> (8 - 8 / lanes); }
    static constexpr std::size_t shift(std::size_t lane) noexcept { return (lanes - 1 - lane) * format.bits; }

    template <typename Number>
    static constexpr Raw encode(Number number) noexcept {
        if constexpr (is_whole) {
            return static_cast<Raw>(detail::encode_whole<number_t>(number, format));
        } else if constexpr (std::floating_point<Raw> && (std::same_as<Raw, Number> || dtype_code == nk_f64_k)) {
            return static_cast<Raw>(number);
        } else {
            std::uint64_t const code = detail::encode_float(static_cast<double>(number), format);
            if constexpr (dtype_code == nk_f32_k)
                return std::bit_cast<Raw>(static_cast<std::uint32_t>(code));
            else
                return static_cast<Raw>(code);
        }
    }

    Raw raw_{};
};

/// Names a block-scaled dtype, for tensors and verbs. A value of one exists only within a block, so it holds none.
template <typename Element, typename Scale, typename ConstReference, typename Reference>
struct block_scaled : detail::result_types<Element::dtype> {
    using element_t = Element;
    using scale_t = Scale;
    using cref_t = ConstReference;
    using ref_t = Reference;

    static constexpr auto dtype = static_cast<nk_dtype_t>(Element::dtype | Scale::dtype);
    static constexpr bool has_tensor_scale = dtype == nk_nvfp4_k;
    static constexpr std::size_t block = has_tensor_scale ? 16 : 32;
    static constexpr std::size_t block_bytes = block / Element::lanes;

    static constexpr f32_t zero() noexcept { return 0; }
    static constexpr f32_t one() noexcept { return 1; }
};

using nvfp4_t = block_scaled<e2m1x2_t, ue4m3_t, nk_nvfp4_cref_t, nk_nvfp4_ref_t>;
using mxfp4_t = block_scaled<e2m1x2_t, ue8m0_t, nk_mxfp4_cref_t, nk_mxfp4_ref_t>;
using mxfp6e2m3_t = block_scaled<e2m3_t, ue8m0_t, nk_mxfp6e2m3_cref_t, nk_mxfp6e2m3_ref_t>;
using mxfp6e3m2_t = block_scaled<e3m2_t, ue8m0_t, nk_mxfp6e3m2_cref_t, nk_mxfp6e3m2_ref_t>;
using mxfp8e4m3_t = block_scaled<e4m3_t, ue8m0_t, nk_mxfp8e4m3_cref_t, nk_mxfp8e4m3_ref_t>;
using mxfp8e5m2_t = block_scaled<e5m2_t, ue8m0_t, nk_mxfp8e5m2_cref_t, nk_mxfp8e5m2_ref_t>;

namespace detail {

// These hold of a const type too. A tensor may also have built-in numbers, of which none holds.
template <typename Type>
concept has_dtype = requires { Type::dtype; };
template <typename Type>
concept is_scaled = requires { Type::block; };
template <typename Type>
concept has_tensor_scale = Type::has_tensor_scale;
template <typename Type>
concept has_lanes = Type::lanes > 1;

/// The least run of values that has whole bytes and whole blocks, and the bytes of its codes.
struct run_t {
    std::size_t values, bytes;

    constexpr std::size_t bytes_of(std::size_t count) const noexcept { return count / values * bytes; }
};

template <typename Type>
inline constexpr run_t run_of{1, sizeof(Type)};
template <has_lanes Type>
inline constexpr run_t run_of<Type>{Type::lanes, 1};
template <is_scaled Type>
inline constexpr run_t run_of<Type>{Type::block, Type::block_bytes};

} // namespace detail
} // namespace ashvardanian::numkong
