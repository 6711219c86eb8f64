// What every device's filling of a cache works out in the same way: the header, and the bits of a word.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/band.hpp"
#include "compiler/passes/encode.hpp"
#include "ir/spec/cache.hpp"

namespace nkjit {

/// What follows from the keys that a pack has in all.
struct PackSize {
    Int page_count, pages_offset;

    PackSize(Int tokens, Int segments);
};

/// A pack's spec::CacheHeader, as 64-bit words.
Values header_words(spec::Dtype const &dtype, spec::Capability const &capability, Int heads, Int depth, Int segments,
                    PackSize const &size);

/// The tasks of a pack's window, which is read as unsigned, that are in its grid.
Interval clipped_tasks(Emitter &emitter, tile::PackSegmentsOp grid);

/// Words of a row of a matrix, with their codes moved to where spec::bit_in_word() has them.
Int arrange_codes(Int words, spec::Dtype const &dtype);

/// The bits of a word that hold its first `count` codes. `count` is an i32, and may be outside the word on either side.
Int first_codes_mask(Int count, spec::Dtype const &dtype);

/// The offsets from a matrix's codes, and from its scales, to those of one head of a row.
struct HeadOffsets {
    Int codes, scales, scales_stride;
};
HeadOffsets head_offsets(OperandValues const &matrix, spec::Dtype const &dtype, Int row, Int head, Int depth);

} // namespace nkjit
