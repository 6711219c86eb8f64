// `atom` and `red`. The lanes of a warp take their turns in order.
#include "instructions/families.hpp"
#include "instructions/float_format.hpp"
#include "instructions/ordering.hpp"

namespace ptx {
namespace {

u64 add_floats(Type type, u64 a, u64 b, bool is_global) {
    if (type == types::f64) return std::bit_cast<u64>(std::bit_cast<double>(a) + std::bit_cast<double>(b));
    FloatLayout const layout(type);
    FloatFormat const &format = layout.format;
    auto const flush = [&](u64 code) { return is_global && type == types::f32 ? format.flush(code) : code; };
    u64 result = 0;
    for (int i = 0; i < layout.count; ++i) {
        double const sum = sum_rounded_to_odd(format.value(flush(layout.element(a, i))),
                                              format.value(flush(layout.element(b, i))), Rounding::nearest);
        result |= flush(format.code(sum)) << i * layout.stride;
    }
    return result;
}

struct Update {
    std::string_view name, types;
    u64 (*apply)(Type type, u64 old, u64 b, u64 c);
};

constexpr Update updates[] = {
    {"add", "u32 s32 u64 f16 f16x2 bf16 bf16x2 f32 f64", [](Type, u64 old, u64 b, u64) { return old + b; }},
    {"and", "b32 b64", [](Type, u64 old, u64 b, u64) { return old & b; }},
    {"or", "b32 b64", [](Type, u64 old, u64 b, u64) { return old | b; }},
    {"xor", "b32 b64", [](Type, u64 old, u64 b, u64) { return old ^ b; }},
    {"exch", "b32 b64", [](Type, u64, u64 b, u64) { return b; }},
    {"cas", "b16 b32 b64", [](Type, u64 old, u64 b, u64 c) { return old == b ? c : old; }},
    {"inc", "u32", [](Type, u64 old, u64 b, u64) { return old >= b ? 0 : old + 1; }},
    {"dec", "u32", [](Type, u64 old, u64 b, u64) { return !old || old > b ? b : old - 1; }},
    {"min", "u32 s32 u64 s64",
     [](Type type, u64 old, u64 b, u64) {
         return Integers<u64>(type).key(b) < Integers<u64>(type).key(old) ? b : old;
     }},
    {"max", "u32 s32 u64 s64",
     [](Type type, u64 old, u64 b, u64) {
         return Integers<u64>(type).key(b) > Integers<u64>(type).key(old) ? b : old;
     }},
};

Update take_update(Decoder &d) {
    for (Update const &update : updates)
        if (!(d.is("red") && d.has("exch cas")) && d.take(update.name)) return update;
    d.refuse("it names no operation that is modelled");
}

} // namespace

Action decode_atomic(Decoder &d) {
    if (!d.is("atom red")) return {};
    bool const returns = d.is("atom");
    Space const space = d.take_space();
    if (space > Space::shared) d.refuse("that space has no atomics");
    Ordering const ordering = take_ordering(d, returns ? "relaxed acquire release acq_rel" : "relaxed release");
    Update const update = take_update(d);
    Type const type = d.expect_type(update.types);
    bool const is_float = type.kind == Type::floating || type.kind == Type::packed;
    if (is_float && type != types::f32 && type != types::f64) d.expect("noftz");
    if (type.kind == Type::packed) d.require(90, 78);

    std::size_t next = 0;
    Reg const to = returns ? d.destination(next++, type) : Reg{};
    Address const address = address_in(d, next++, space);
    Reg const b = d.source(next++, type), c = update.name == "cas" ? d.source(next++, type) : Reg{};
    take_cache_hints(d, next);
    return [=](Warp &warp) {
        for (int lane : Lanes{warp.active}) {
            u64 const at = warp.address(address, lane);
            std::byte *const place = warp.memory(space, lane, at, type.bytes(), type.bytes(), Access::atomic);
            bool const is_global = space != Space::shared && space_of(at) == Space::global;
            u64 old = 0;
            std::memcpy(&old, place, type.bytes());
            u64 const updated = is_float ? add_floats(type, old, warp.get(b, lane), is_global)
                                         : update.apply(type, old, warp.get(b, lane), warp.get(c, lane));
            std::memcpy(place, &updated, type.bytes());
            warp.set(to, lane, old);
            if (returns) order_read(warp, place, ordering);
            order_write(warp, place, ordering);
        }
        return Step::next;
    };
}

} // namespace ptx
