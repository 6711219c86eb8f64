// A block's tensor memory, and the order among the tcgen05 operations that use it.
#pragma once

#include "tensor/groups.hpp"

#include <deque>

namespace ptx {

/// The manual calls the rows lanes.
struct TensorAddress {
    u32 row, column;
    static TensorAddress of(u64 word) {
        return {static_cast<u32>(word >> 16 & 0xFFFF), static_cast<u32>(word & 0xFFFF)};
    }
};

struct TensorOperation {
    enum Kind : u8 { load, store, copy, product, release };
    Kind kind;
    int warp, lane, line;
    u64 accumulator = 0;      ///< A product's address and shape.
    std::vector<Span> held{}; ///< What it reads of shared memory, until it is committed.
    bool waited = false;      ///< For a load or store.
    u32 fenced = 0;           ///< Its warp's epoch at the `fence::before_thread_sync` that covers it.
    Agent engine = 0;         ///< With `completed`, what a wait must learn to know that a copy or product is over.
    u32 completed = 0;

    bool is_pipelined() const { return kind == copy || kind == product; }
};

class TensorMemory : public FamilyState {
  public:
    static constexpr u32 rows = 128, columns = 512;
    static constexpr u32 band_rows = 16; ///< No instruction that is modelled uses fewer.

    /// The address, or nothing while there is no room.
    std::optional<u32> allocate(Warp const &warp, u64 count);
    void deallocate(Warp &warp, u64 address, u64 count);
    void forbid_allocation() { may_allocate_ = false; }

    TensorOperation &begin(Warp const &warp, int lane, TensorOperation::Kind kind);
    /// Checks and records a use of `width` columns from `corner`, whose row and `height` are whole bands.
    void use(TensorOperation const &operation, TensorAddress corner, u32 height, u32 width, Access access);
    u32 &cell(u32 row, u32 column) { return cells_[row * columns + column]; }

    void wait(Warp const &warp, TensorOperation::Kind kind);
    void fence_before_sync(Warp &warp);
    void fence_after_sync(Warp const &warp) { issuers_[warp.index].known = warp.clock; }
    /// Completes the lane's copies and products, for those who acquire `completion`.
    void commit(Warp &warp, int lane, Clock &completion);

    void finish(Block &block) override;

  private:
    /// Of one column of a band.
    struct History {
        TensorOperation const *writer = nullptr;
        std::vector<TensorOperation const *> readers;
    };
    struct Issuer {
        Clock known, committed;
        Agent engine = 0;
        std::vector<TensorOperation *> unwaited, unfenced;
    };
    struct Allocation {
        u32 first, count;
        int line;
    };

    bool is_allocated(u32 column) const;
    void check_order(TensorOperation const &earlier, bool wrote, TensorOperation const &now, u32 column) const;
    void record(History &history, TensorOperation const &operation, u32 column, Access access) const;

    std::vector<u32> cells_ = std::vector<u32>(std::size_t{rows} * columns);
    std::vector<History> histories_ = std::vector<History>(std::size_t{rows} / band_rows * columns);
    std::deque<TensorOperation> operations_;
    std::array<Issuer, warp_size> issuers_;
    std::vector<Allocation> allocations_;
    u64 last_count_ = columns;
    bool may_allocate_ = true;
};

} // namespace ptx
