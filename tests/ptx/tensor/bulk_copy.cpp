// cp.async.bulk between global and shared memory.
#include "tensor/families.hpp"
#include "tensor/mbarrier.hpp"
#include "tensor/tensor_map.hpp"

#include <cstring>

namespace ptx {
namespace {

constexpr u32 bulk_alignment = 16;

struct BulkStores : FamilyState {
    struct Store {
        Span bytes;
        int line;
    };
    std::array<Groups<Store>, warp_size> of_lane;

    /// The next block would take over the memory that they read.
    void finish(Block &) override {
        for (auto const &stores : of_lane)
            if (Store const *store = stores.oldest()) fault_at_exit("bulk copy", store->line);
    }
};

/// Moves the bytes, and returns those of shared memory, which stay in flight.
Span begin_bulk_copy(Warp &warp, int lane, Address in_shared, Address in_global, Reg count, Access to_shared) {
    Span const span{warp.address(in_shared, lane), warp.lanes(count)[lane]};
    if (span.size % bulk_alignment)
        throw Fault(FaultKind::misaligned, lane,
                    "a bulk copy of " + std::to_string(span.size) + " bytes is no multiple of 16");
    if (!span.size) return span;
    bool const loads = to_shared == Access::write;
    std::byte *global = warp.memory(Space::global, lane, warp.address(in_global, lane), span.size, bulk_alignment,
                                    loads ? Access::read : Access::write);
    std::byte *shared =
        warp.block->shared.begin_async(warp, lane, span.address, span.size, bulk_alignment, to_shared, Proxy::async);
    std::memcpy(loads ? shared : global, loads ? global : shared, span.size);
    return span;
}

/// The operands before the mbarrier: `[to], [from], size`, or with a tensor map `[to], [from]`.
class BulkOperands {
  public:
    BulkOperands(Decoder &d, Access to_shared) : to_shared_(to_shared) {
        std::size_t const global = to_shared == Access::write ? 1 : 0;
        in_shared_ = address_in(d, 1 - global, Space::shared);
        if (d.take("tensor")) {
            box_.emplace(d, global);
        } else {
            in_global_ = address_in(d, global, Space::global);
            size_ = d.source(2, types::u32);
        }
        if (d.take("L2::cache_hint")) d.source(count() + global, types::b64);
    }
    std::size_t count() const { return box_ ? 2 : 3; }

    Span begin(Warp &warp, int lane) const {
        if (box_) return box_->begin_copy(warp, lane, warp.address(in_shared_, lane), to_shared_);
        return begin_bulk_copy(warp, lane, in_shared_, in_global_, size_, to_shared_);
    }

  private:
    Access to_shared_;
    Address in_shared_, in_global_;
    Reg size_;
    std::optional<TensorBox> box_;
};

Action decode_bulk_load(Decoder &d) {
    d.expect("global");
    d.expect("mbarrier::complete_tx::bytes");
    BulkOperands const operands(d, Access::write);
    return [operands, signal = address_in(d, operands.count(), Space::shared)](Warp &warp) {
        for (int lane : Lanes{warp.active}) {
            Mbarrier &barrier = Mbarriers::at(warp, lane, warp.address(signal, lane));
            if (Span const span = operands.begin(warp, lane); span.size) barrier.await_copy(span, warp.line);
        }
        return Step::next;
    };
}

Action decode_bulk_store(Decoder &d) {
    d.expect("shared::cta");
    d.expect("bulk_group");
    return [operands = BulkOperands(d, Access::read)](Warp &warp) {
        for (int lane : Lanes{warp.active})
            if (Span const span = operands.begin(warp, lane); span.size)
                warp.states.get<BulkStores>().of_lane[lane].add({span, warp.line});
        return Step::next;
    };
}

Action decode_bulk_wait(Decoder &d) {
    d.take("read");
    return [newest = decode_group_count(d)](Warp &warp) {
        for (int lane : Lanes{warp.active})
            warp.states.get<BulkStores>().of_lane[lane].wait(newest, [&](BulkStores::Store const &store) {
                warp.block->shared.end_async(warp, lane, store.bytes.address, store.bytes.size, Access::read);
            });
        return Step::next;
    };
}

} // namespace

Action decode_bulk_copy(Decoder &d) {
    d.require(90, 80);
    if (d.take("wait_group")) return decode_bulk_wait(d);
    if (d.take("commit_group"))
        return [](Warp &warp) {
            for (int lane : Lanes{warp.active}) warp.states.get<BulkStores>().of_lane[lane].commit();
            return Step::next;
        };
    std::string_view const to = d.expect("shared::cta shared::cluster global");
    if (to == "shared::cta") d.require(90, 86);
    return to == "global" ? decode_bulk_store(d) : decode_bulk_load(d);
}

} // namespace ptx
