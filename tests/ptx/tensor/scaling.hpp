// The kinds of block scaling, which `mma` and `tcgen05.mma` spell alike.
#pragma once

#include "reader/decoder.hpp"

namespace ptx {

/// Takes `.block_scale` and `.scale_vec`, and returns how many scales a row has: none unless `kind` is an `mx` one.
inline int take_scale_blocks(Decoder &d, std::string_view kind) {
    if (!kind.starts_with("kind::mx")) return 0;
    d.expect("block_scale");
    if (kind == "kind::mxf4nvf4") return d.expect("scale_vec::2X scale_vec::4X") == "scale_vec::2X" ? 2 : 4;
    bool const packed = kind == "kind::mxf4";
    d.take(packed ? "scale_vec::2X" : "scale_vec::1X");
    return packed ? 2 : 1;
}

/// The scales that start at byte `selector` of a word.
inline u32 select_scales(u32 word, u64 selector, int blocks, int lane) {
    if (selector > 3 || selector % blocks)
        throw Fault(FaultKind::illegal, lane,
                    std::to_string(blocks) + " scales cannot start at byte " + std::to_string(selector));
    return word >> selector * 8 & ~u32{0} >> (32 - 8 * blocks);
}

} // namespace ptx
