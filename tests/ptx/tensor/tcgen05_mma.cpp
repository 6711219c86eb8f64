// tcgen05.mma. One thread works out the whole product at once, and what it used stays in flight until a commit.
#include "tensor/families.hpp"
#include "tensor/instruction_descriptor.hpp"
#include "tensor/scaling.hpp"
#include "tensor/shared_matrix.hpp"
#include "tensor/tensor_memory.hpp"

#include <cstring>

namespace ptx {
namespace {

constexpr u32 band = TensorMemory::band_rows;

struct Tcgen05Operands {
    MmaKind kind = MmaKind::f16;
    int scale_blocks = 0;
    Address sums, a_scales, b_scales;
    std::optional<Address> a_in_tensor_memory;
    Reg a_descriptor, b_descriptor, descriptor, adds;
    std::vector<Reg> disabled_rows;
};

/// One thread's product.
class Tcgen05Product {
  public:
    Tcgen05Product(Tcgen05Operands const &operands, Warp &warp, int lane)
        : operands_(operands), warp_(warp), lane_(lane), memory_(warp.block->states.get<TensorMemory>()),
          shape_(lane, warp.lanes(operands.descriptor)[lane], operands.kind, operands.scale_blocks),
          operation_(memory_.begin(warp, lane, TensorOperation::product)), sums_at_(place(operands.sums)) {
        operation_.accumulator = warp.address(operands.sums, lane) << 32 | shape_.rows << 16 | shape_.product.n;
        if (sums_at_.row && (shape_.rows != 64 || sums_at_.row != band)) reject("D cannot start at that lane");
    }

    void run() {
        Product const &product = shape_.product;
        Factor rows, columns;
        read_shared(operands_.b_descriptor, shape_.b_transposed, product.b, 0, product.n, columns);
        if (product.scale_blocks) read_scales(operands_.b_scales, shape_.b_scale_byte, 0, product.n, columns);
        for (u32 first = 0; first < shape_.rows; first += band) {
            // 64 rows take half of each warp's 32 lanes.
            u32 const top = sums_at_.row + first * (TensorMemory::rows / shape_.rows);
            if (operands_.a_in_tensor_memory)
                read_a(place(*operands_.a_in_tensor_memory), top, rows);
            else
                read_shared(operands_.a_descriptor, shape_.a_transposed, product.a, first, band, rows);
            if (product.scale_blocks) read_scales(operands_.a_scales, shape_.a_scale_byte, first, band, rows);
            accumulate_band(top, rows, columns);
        }
    }

  private:
    [[noreturn]] void reject(char const *why) const { throw Fault(FaultKind::illegal, lane_, why); }
    TensorAddress place(Address at) const { return TensorAddress::of(warp_.address(at, lane_)); }
    bool is_padded(Element const &element) const { return element.bits < shape_.product.slot_bits; }

    void read_shared(Reg descriptor, bool transposed, Element const &element, int first, int count, Factor &factor) {
        SharedMatrix::Rows const rows{.first = first,
                                      .count = count,
                                      .element_bytes = element.bits / 8,
                                      .packed_bits = is_padded(element) ? element.bits : 0};
        SharedMatrix::of_tcgen05(lane_, warp_.get(descriptor, lane_), transposed)
            .read(warp_, lane_, rows, factor.bytes.data(), operation_.held);
    }

    void read_a(TensorAddress from, u32 top, Factor &factor) {
        if (from.row != sums_at_.row) reject("A and D start at different lanes");
        if (shape_.a_transposed) reject("A cannot be transposed in tensor memory");
        if (is_padded(shape_.product.a)) reject("padded elements in tensor memory are not modelled");
        memory_.use(operation_, {top, from.column}, band, 8, Access::read);
        for (std::size_t i = 0; i < band; ++i)
            std::memcpy(&factor.bytes[i * 32], &memory_.cell(top + i, from.column), 32);
    }

    /// Scales go down 32 lanes and then on to the next column. Each warp's lanes have a copy.
    void read_scales(Address at, u32 byte, u32 first, u32 count, Factor &factor) {
        TensorAddress const from = place(at);
        memory_.use(operation_, {from.row, from.column + first / 32}, TensorMemory::rows, (count + 31) / 32,
                    Access::read);
        for (u32 i = 0; i < count; ++i) {
            auto const copy = [&](u32 top) {
                u32 const word = memory_.cell(top + (first + i) % 32, from.column + (first + i) / 32);
                return select_scales(word, byte, operands_.scale_blocks, lane_);
            };
            factor.scales[i] = copy(0);
            for (u32 top = 32; top < TensorMemory::rows; top += 32)
                if (copy(top) != factor.scales[i]) reject("the four copies of a scale in tensor memory differ");
        }
    }

    void accumulate_band(u32 top, Factor const &rows, Factor const &columns) {
        u32 const width = shape_.product.n;
        bool const adds = warp_.lanes(operands_.adds)[lane_];
        if (adds) memory_.use(operation_, {top, sums_at_.column}, band, width, Access::read);
        memory_.use(operation_, {top, sums_at_.column}, band, width, Access::write);
        Sums sums;
        for (u32 i = 0; i < band; ++i)
            for (u32 j = 0; j < width; ++j) sums[i][j] = adds ? memory_.cell(top + i, sums_at_.column + j) : 0;
        shape_.product.accumulate(rows, columns, sums);
        u32 const disabled =
            operands_.disabled_rows.empty() ? 0 : warp_.lanes(operands_.disabled_rows[top / 32])[lane_] >> top % 32;
        for (u32 i = 0; i < band; ++i)
            for (u32 j = 0; j < width && !(disabled >> i & 1); ++j)
                memory_.cell(top + i, sums_at_.column + j) = sums[i][j];
    }

    Tcgen05Operands const &operands_;
    Warp &warp_;
    int lane_;
    TensorMemory &memory_;
    InstructionDescriptor shape_;
    TensorOperation &operation_;
    TensorAddress sums_at_;
};

void take_tcgen05_kind(Decoder &d, Tcgen05Operands &operands) {
    std::string_view const kind =
        d.expect("kind::f16 kind::tf32 kind::i8 kind::f8f6f4 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4");
    if (kind == "kind::tf32") operands.kind = MmaKind::tf32;
    if (kind == "kind::i8") operands.kind = MmaKind::i8;
    if (kind.ends_with("f8f6f4")) operands.kind = MmaKind::f8f6f4;
    if (kind.starts_with("kind::mxf4")) operands.kind = MmaKind::packed_f4;
    if (kind == "kind::i8" && (d.target().suffix != 'a' || d.target().sm == 103))
        d.refuse("it needs .target sm_100a or sm_110a");
    if (d.has("scale_vec::1X scale_vec::2X scale_vec::4X") && d.target().suffix != 'a')
        d.refuse("it needs .target sm_100a or one like it, or else .block16 or .block32");
    if (kind == "kind::mxf4nvf4") d.require(100, 87);

    std::string_view const block =
        kind.starts_with("kind::mx") ? d.take_any(kind == "kind::mxf4nvf4" ? "block16 block32" : "block32") : "";
    if (block.empty()) {
        operands.scale_blocks = take_scale_blocks(d, kind);
        return;
    }
    d.require(100, 88);
    d.expect("block_scale");
    operands.scale_blocks = block == "block16" ? 4 : operands.kind == MmaKind::packed_f4 ? 2 : 1;
}

} // namespace

Action decode_tcgen05_mma(Decoder &d) {
    refuse_unmodelled(d, "sp ws");
    d.take("collector::a::discard"); // The default, which LLVM spells out.
    Tcgen05Operands operands;
    take_tcgen05_kind(d, operands);
    operands.sums = d.address(0);
    if (d.operand(1).kind == Operand::address)
        operands.a_in_tensor_memory = d.address(1);
    else
        operands.a_descriptor = d.source(1, types::b64);
    operands.b_descriptor = d.source(2, types::b64);
    operands.descriptor = d.source(3, types::b32);
    std::size_t next = 4;
    if (operands.scale_blocks) {
        operands.a_scales = d.address(next++);
        operands.b_scales = d.address(next++);
    } else if (d.operand(next).kind == Operand::vector) {
        operands.disabled_rows = d.sources(next++, types::b32, 4);
    }
    operands.adds = d.source(next++, types::pred);
    if (d.count() > next) d.refuse("it has scale-input-d, which is not modelled");
    return [operands](Warp &warp) {
        for (int lane : Lanes{warp.active}) Tcgen05Product(operands, warp, lane).run();
        return Step::next;
    };
}

} // namespace ptx
