// A matrix in shared memory, as the descriptors of wgmma and tcgen05 give it.
#pragma once

#include "tensor/element.hpp"
#include "tensor/groups.hpp"

namespace ptx {

/// Exchanges the 16-byte chunks of each 128 bytes, in a pattern that repeats after eight rows of `width` bytes.
inline u32 swizzle(u32 address, u32 width) { return address ^ (address >> 3 & (width - 16)); }

class SharedMatrix {
  public:
    static SharedMatrix of_wgmma(int lane, u64 descriptor, bool transposed);
    static SharedMatrix of_tcgen05(int lane, u64 descriptor, bool transposed);

    /// Which rows to read, counted along M or N, and what they hold.
    struct Rows {
        int first = 0, count = 0;
        int bytes = 32;
        int element_bytes = 1; ///< Matters when transposed.
        int packed_bits = 0;   ///< 4 or 6 if each 16 bytes hold 16 such elements and then padding.
    };

    /// Copies the rows end to end through the asynchronous proxy, and adds to `held` what is now in flight.
    void read(Warp &warp, int lane, Rows const &rows, u8 *to, std::vector<Span> &held) const;

  private:
    SharedMatrix(int lane, u64 descriptor, u64 other_fields, bool transposed, u32 width);
    /// The address of byte `along` of a `line`. A line runs along K, or if transposed along M or N.
    u32 address(u32 line, u32 along) const;

    u32 start_, leading_, stride_;
    u32 width_; ///< Of the swizzle, in bytes: 16 for none.
    bool transposed_;
};

} // namespace ptx
