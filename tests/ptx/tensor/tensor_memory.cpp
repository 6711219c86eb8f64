#include "tensor/tensor_memory.hpp"

#include <algorithm>
#include <utility>

namespace ptx {

bool TensorMemory::is_allocated(u32 column) const {
    return std::ranges::any_of(allocations_, [&](Allocation const &one) { return column - one.first < one.count; });
}

std::optional<u32> TensorMemory::allocate(Warp const &warp, u64 count) {
    if (count < 32 || count > columns || !std::has_single_bit(count))
        warp.fault(FaultKind::illegal, std::to_string(count) + " columns is not a power of two from 32 to 512");
    if (!may_allocate_) warp.fault(FaultKind::illegal, "the block has given up its permit to allocate");
    if (count > last_count_) warp.fault(FaultKind::illegal, "allocates more columns than the time before");
    // From the top, so that a kernel which takes its address to be 0 goes wrong, as it may beside another block.
    for (u32 end = columns; end; end -= count) {
        u32 const first = end - count;
        if (is_allocated(first)) continue;
        allocations_.push_back({first, static_cast<u32>(count), warp.line});
        last_count_ = count;
        return first;
    }
    return {};
}

void TensorMemory::deallocate(Warp &warp, u64 address, u64 count) {
    auto const found = std::ranges::find_if(
        allocations_, [&](Allocation const &one) { return one.first == address && one.count == count; });
    if (found == allocations_.end())
        warp.fault(FaultKind::illegal, "no allocation of " + std::to_string(count) + " columns is at " + hex(address));
    fence_after_sync(warp); // It is not asynchronous, so it needs no fence of its own.
    use({TensorOperation::release, warp.index, 0, warp.line}, TensorAddress::of(address), rows, found->count,
        Access::write);
    allocations_.erase(found);
}

TensorOperation &TensorMemory::begin(Warp const &warp, int lane, TensorOperation::Kind kind) {
    TensorOperation &operation = operations_.emplace_back(TensorOperation{kind, warp.index, lane, warp.line});
    issuers_[warp.index].unwaited.push_back(&operation);
    issuers_[warp.index].unfenced.push_back(&operation);
    return operation;
}

void TensorMemory::check_order(TensorOperation const &earlier, bool wrote, TensorOperation const &now,
                               u32 column) const {
    Clock const &known = issuers_[now.warp].known;
    bool const same_warp = earlier.warp == now.warp,
               handed_over = earlier.fenced && known.seen[earlier.warp] >= earlier.fenced;
    char const *needs = nullptr;
    if (earlier.is_pipelined()) {
        if (earlier.completed && known.seen[earlier.engine] >= earlier.completed) return;
        // The manual does not promise that a copy follows a product's reads, but CUTLASS's scaled kernels rely on it.
        bool const other_sums =
            wrote && earlier.kind == TensorOperation::product && earlier.accumulator != now.accumulator;
        if (now.is_pipelined() && !other_sums && ((same_warp && earlier.lane == now.lane) || handed_over)) return;
        needs = "tcgen05.commit, a wait on its mbarrier and tcgen05.fence::after_thread_sync";
    } else {
        if (earlier.waited && (same_warp || handed_over)) return;
        needs = earlier.waited ? "tcgen05.fence::before_thread_sync, a barrier and tcgen05.fence::after_thread_sync"
                               : "tcgen05.wait";
    }
    throw Fault(earlier.waited || earlier.completed ? FaultKind::race : FaultKind::in_flight, now.lane,
                "warp " + std::to_string(earlier.warp) + " may still be " + (wrote ? "writing" : "reading") +
                    " column " + std::to_string(column) + " of tensor memory at line " + std::to_string(earlier.line) +
                    ", which needs " + needs);
}

void TensorMemory::record(History &history, TensorOperation const &operation, u32 column, Access access) const {
    if (history.writer && history.writer != &operation) check_order(*history.writer, true, operation, column);
    if (access == Access::read) {
        if (!history.writer)
            throw Fault(FaultKind::unwritten, operation.lane,
                        "nothing has written column " + std::to_string(column) + " of tensor memory");
        std::erase_if(history.readers, [&](TensorOperation const *reader) {
            return reader->warp == operation.warp && reader->lane == operation.lane && reader->kind == operation.kind;
        });
        history.readers.push_back(&operation);
        return;
    }
    for (TensorOperation const *reader : history.readers)
        if (reader != &operation) check_order(*reader, false, operation, column);
    history.readers.clear();
    history.writer = operation.kind == TensorOperation::release ? nullptr : &operation;
}

void TensorMemory::use(TensorOperation const &operation, TensorAddress corner, u32 height, u32 width, Access access) {
    if (corner.row % band_rows || corner.row + height > rows)
        throw Fault(FaultKind::out_of_bounds, operation.lane,
                    std::to_string(height) + " lanes of tensor memory cannot start at " + std::to_string(corner.row));
    for (u32 column = corner.column; column < corner.column + width; ++column) {
        if (!is_allocated(column))
            throw Fault(FaultKind::out_of_bounds, operation.lane,
                        "column " + std::to_string(column) + " of tensor memory is not allocated");
        for (u32 row = corner.row; row < corner.row + height; row += band_rows)
            record(histories_[row / band_rows * columns + column], operation, column, access);
    }
}

void TensorMemory::wait(Warp const &warp, TensorOperation::Kind kind) {
    std::erase_if(issuers_[warp.index].unwaited, [&](TensorOperation *operation) {
        operation->waited = operation->kind == kind;
        return operation->waited;
    });
}

void TensorMemory::fence_before_sync(Warp &warp) {
    Clock now;
    warp.release(now);
    std::erase_if(issuers_[warp.index].unfenced, [&](TensorOperation *operation) {
        if (operation->is_pipelined() || operation->waited) operation->fenced = now.seen[warp.index];
        return operation->fenced != 0;
    });
}

void TensorMemory::commit(Warp &warp, int lane, Clock &completion) {
    Issuer &issuer = issuers_[warp.index];
    if (!issuer.engine) issuer.engine = warp.block->shared.new_engine();
    std::erase_if(issuer.unwaited, [&](TensorOperation *operation) {
        if (!operation->is_pipelined() || operation->lane != lane) return false;
        for (Span const bytes : std::exchange(operation->held, {}))
            warp.block->shared.end_async(issuer.engine, issuer.committed, bytes.address, bytes.size, Access::read);
        operation->engine = issuer.engine;
        operation->completed = issuer.committed.seen[issuer.engine];
        return true;
    });
    fence_before_sync(warp);
    completion.join(issuer.committed);
}

void TensorMemory::finish(Block &) {
    if (!allocations_.empty())
        throw Fault(FaultKind::illegal, 0,
                    "the tensor memory from line " + std::to_string(allocations_.front().line) +
                        " was never deallocated");
}

} // namespace ptx
