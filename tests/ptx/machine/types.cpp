#include "machine/types.hpp"

namespace ptx {

Type const *find_type(std::string_view name) {
    using enum Type::Kind;
    // clang-format off
    static constexpr Type all[] = {
        types::pred, {"b8", untyped, 8}, types::b16, types::b32, types::b64,
        {"u8", unsigned_integer, 8}, {"u16", unsigned_integer, 16}, types::u32, types::u64,
        {"s8", signed_integer, 8}, {"s16", signed_integer, 16}, types::s32, {"s64", signed_integer, 64},
        {"f16", floating, 16}, {"f16x2", floating, 32}, types::f32, types::f64,
        {"bf16", packed, 16}, {"bf16x2", packed, 32}, {"tf32", packed, 32}, {"f32x2", packed, 64},
        {"e4m3x2", packed, 16}, {"e5m2x2", packed, 16}, {"e2m3x2", packed, 16}, {"e3m2x2", packed, 16},
        {"e2m1x2", packed, 8}, {"ue8m0x2", packed, 16}, {"u16x2", packed, 32}, {"s16x2", packed, 32},
    };
    // clang-format on
    for (Type const &type : all)
        if (type.name == name) return &type;
    return nullptr;
}

} // namespace ptx
