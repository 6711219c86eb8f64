#include "instructions/lanewise.hpp"

namespace ptx {
namespace {

template <class T>
void blend(T *to, T const *from, LaneMask lanes) {
    for (int lane = 0; lane < warp_size; ++lane) to[lane] = lanes >> lane & 1 ? from[lane] : to[lane];
}

} // namespace

void write_active_lanes(Warp const &warp, Reg to, void const *values, std::size_t size) {
    if (size == sizeof(u64))
        blend(warp.lanes<u64>(to), static_cast<u64 const *>(values), warp.active);
    else
        blend(warp.lanes(to), static_cast<u32 const *>(values), warp.active);
}

Action each_lane(Reg to, std::array<Reg, 4> from, LaneFunction f) {
    return [to, from, f = std::move(f)](Warp &warp) {
        for (int lane : Lanes{warp.active})
            warp.set(
                to, lane,
                f(warp.get(from[0], lane), warp.get(from[1], lane), warp.get(from[2], lane), warp.get(from[3], lane)));
        return Step::next;
    };
}

std::array<Reg, 4> inputs(Decoder &d, Type type, int count) {
    std::array<Reg, 4> regs{};
    for (int i = 0; i < count; ++i) regs[i] = d.source(i + 1, type);
    return regs;
}

} // namespace ptx
