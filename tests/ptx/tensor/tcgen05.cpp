// The tcgen05 instructions that manage, move and order tensor memory.
#include "tensor/families.hpp"
#include "tensor/mbarrier.hpp"
#include "tensor/shared_matrix.hpp"
#include "tensor/tensor_memory.hpp"
#include "tensor/warpgroup.hpp"

#include <cstring>

namespace ptx {
namespace {

/// For an instruction that cannot wait: `run(warp, memory)`.
template <class Run>
Action with_tensor_memory(Run const &run) {
    return [run](Warp &warp) {
        run(warp, warp.block->states.get<TensorMemory>());
        return Step::next;
    };
}

Action decode_allocation(Decoder &d, std::string_view verb) {
    take_sync_aligned(d);
    if (verb == "relinquish_alloc_permit")
        return with_tensor_memory([](Warp &, TensorMemory &memory) { memory.forbid_allocation(); });
    d.expect("b32");
    Reg const count = d.source(1, types::u32);
    if (verb == "dealloc")
        return with_tensor_memory([count, at = d.source(0, types::b32)](Warp &warp, TensorMemory &memory) {
            memory.deallocate(warp, warp.uniform(at, "the address"), warp.uniform(count, "nCols"));
        });
    return [count, to = SharedOperand(d, 0, "shared::cta")](Warp &warp) {
        std::optional<u32> const address =
            warp.block->states.get<TensorMemory>().allocate(warp, warp.uniform(count, "nCols"));
        if (!address) return Step::wait;
        warp.uniform(to.at.base, "the address");
        std::memcpy(warp.block->shared.access(warp, SharedMemory::whole_warp, to.of(warp, 0), 4, 4, Access::write),
                    &*address, 4);
        return Step::next;
    };
}

/// Where a lane's registers lie in one repetition of a shape.
struct TransferShape {
    std::string_view name;
    u32 rows, columns;
    TensorAddress (*place)(u32 lane, u32 reg);
};

constexpr std::array<TransferShape, 5> transfer_shapes{{
    {"32x32b", 32, 1, [](u32 lane, u32) { return TensorAddress{lane, 0}; }},
    {"16x64b", 16, 2, [](u32 lane, u32) { return TensorAddress{lane / 4 + lane % 2 * 8, lane / 2 % 2}; }},
    {"16x128b", 16, 4, [](u32 lane, u32 reg) { return TensorAddress{lane / 4 + reg * 8, lane % 4}; }},
    {"16x256b", 16, 8, [](u32 lane, u32 reg) { return TensorAddress{lane / 4 + reg / 2 * 8, lane % 4 * 2 + reg % 2}; }},
    {"16x32bx2", 16, 1, [](u32 lane, u32) { return TensorAddress{lane % 16, 0}; }},
}};

/// tcgen05.ld and tcgen05.st. A load's registers are ready for whatever names them, as the manual promises.
struct Transfer {
    bool loads = false;
    TransferShape shape{};
    u32 repeats = 0;
    u32 upper_offset = 0; ///< In columns, for the upper 16 lanes.
    Address at;
    std::vector<Reg> registers;

    void operator()(Warp &warp, TensorMemory &memory) const {
        warp.uniform(at.base, "the address");
        TensorAddress const corner = TensorAddress::of(warp.address(at, 0));
        u32 const own = warp.index % warpgroup_warps * warp_size;
        if (corner.row < own || corner.row + shape.rows > own + warp_size)
            warp.fault(FaultKind::out_of_bounds,
                       "this warp reaches only the 32 lanes of tensor memory from " + std::to_string(own));
        TensorOperation const &operation =
            memory.begin(warp, 0, loads ? TensorOperation::load : TensorOperation::store);
        Access const access = loads ? Access::read : Access::write;
        memory.use(operation, corner, shape.rows, shape.columns * repeats, access);
        if (upper_offset)
            memory.use(operation, {corner.row, corner.column + upper_offset}, shape.rows, repeats, access);

        u32 const per_repeat = registers.size() / repeats;
        for (u32 i = 0; i < registers.size(); ++i)
            for (u32 lane = 0; lane < warp_size; ++lane) {
                TensorAddress const place = shape.place(lane, i % per_repeat);
                u32 const column =
                    corner.column + place.column + i / per_repeat * shape.columns + lane / 16 * upper_offset;
                u32 &cell = memory.cell(corner.row + place.row, column), &reg = warp.lanes(registers[i])[lane];
                (loads ? reg : cell) = loads ? cell : reg;
            }
    }
};

Action decode_transfer(Decoder &d, bool loads) {
    take_sync_aligned(d);
    d.expect("b32");
    refuse_unmodelled(d, "red pack::16b unpack::16b");
    Transfer transfer;
    transfer.loads = loads;
    for (TransferShape const &shape : transfer_shapes)
        if (!transfer.shape.place && d.take(shape.name)) transfer.shape = shape;
    if (!transfer.shape.place) d.refuse("it has no known shape");
    transfer.repeats = std::stoi(std::string(d.expect("x1 x2 x4 x8 x16 x32 x64 x128").substr(1)));
    bool const split = transfer.shape.name.ends_with("x2");
    std::size_t const per_repeat = split ? 1 : transfer.shape.rows * transfer.shape.columns / warp_size;
    std::size_t const count = per_repeat * transfer.repeats;
    if (count > 128) d.refuse("it moves more than 128 registers");
    transfer.at = d.address(loads ? 1 : 0);
    if (split) {
        s64 const offset = d.integer(loads ? 2 : 1);
        if (offset < 0 || offset >= TensorMemory::columns) d.refuse("it has its second half outside the columns");
        transfer.upper_offset = offset;
    }
    transfer.registers = loads ? d.destinations(0, types::b32, count) : d.sources(split ? 2 : 1, types::b32, count);
    return with_tensor_memory(transfer);
}

Action decode_tensor_copy(Decoder &d) {
    std::string_view const shape = d.expect("128x256b 128x128b 32x128b");
    if (shape == "32x128b") d.expect("warpx4");
    SharedMatrix::Rows const rows{.count = shape == "32x128b" ? 32 : 128, .bytes = shape == "128x256b" ? 32 : 16};
    return with_tensor_memory(
        [rows, to = d.address(0), from = d.source(1, types::b64)](Warp &warp, TensorMemory &memory) {
            for (int lane : Lanes{warp.active}) {
                TensorOperation &operation = memory.begin(warp, lane, TensorOperation::copy);
                TensorAddress const corner = TensorAddress::of(warp.address(to, lane));
                memory.use(operation, corner, TensorMemory::rows, rows.bytes / 4, Access::write);
                std::array<u8, std::size_t{TensorMemory::rows} * 32> bytes;
                SharedMatrix::of_tcgen05(lane, warp.get(from, lane), false)
                    .read(warp, lane, rows, bytes.data(), operation.held);
                for (std::size_t row = 0; row < TensorMemory::rows; ++row)
                    std::memcpy(&memory.cell(row, corner.column), &bytes[row % rows.count * rows.bytes], rows.bytes);
            }
        });
}

Action decode_tensor_commit(Decoder &d) {
    d.expect("mbarrier::arrive::one");
    d.expect("b64");
    return with_tensor_memory([at = SharedOperand(d, 0, "shared::cluster")](Warp &warp, TensorMemory &memory) {
        for (int lane : Lanes{warp.active}) {
            Mbarrier &barrier = Mbarriers::at(warp, lane, at.of(warp, lane));
            memory.commit(warp, lane, barrier.released());
            warp.release(barrier.released());
            barrier.arrive(lane, 1);
        }
    });
}

} // namespace

Action decode_tcgen05(Decoder &d) {
    if (!d.is("tcgen05")) return {};
    require_variant(d, 100, 110, 86);
    std::string_view const verb =
        d.expect("alloc dealloc relinquish_alloc_permit mma cp commit ld st wait::ld wait::st "
                 "fence::before_thread_sync fence::after_thread_sync");
    if (verb == "ld" || verb == "st") return decode_transfer(d, verb == "ld");
    if (verb.starts_with("wait")) {
        take_sync_aligned(d);
        auto const kind = verb == "wait::ld" ? TensorOperation::load : TensorOperation::store;
        return with_tensor_memory([kind](Warp &warp, TensorMemory &memory) { memory.wait(warp, kind); });
    }
    if (verb == "fence::before_thread_sync")
        return with_tensor_memory([](Warp &warp, TensorMemory &memory) { memory.fence_before_sync(warp); });
    if (verb == "fence::after_thread_sync")
        return with_tensor_memory([](Warp &warp, TensorMemory &memory) { memory.fence_after_sync(warp); });
    if (d.expect("cta_group::1 cta_group::2") == "cta_group::2") d.refuse("it pairs two blocks, which is not modelled");
    if (verb == "mma") return decode_tcgen05_mma(d);
    if (verb == "cp") return decode_tensor_copy(d);
    return verb == "commit" ? decode_tensor_commit(d) : decode_allocation(d, verb);
}

} // namespace ptx
