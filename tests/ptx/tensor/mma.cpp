// mma.sync
#include "tensor/families.hpp"
#include "tensor/fragments.hpp"
#include "tensor/scaling.hpp"

namespace ptx {
namespace {

/// A register of scales, and which of its bytes and of each four lanes count.
struct ScaleOperand {
    Reg data, byte, thread;
};

ScaleOperand decode_scales(Decoder &d, std::size_t index) {
    std::vector<Reg> const selectors = d.sources(index + 1, *find_type("u16"), 2);
    return {d.source(index, types::b32), selectors[0], selectors[1]};
}

void gather_scales(Warp const &warp, ScaleOperand const &from, int blocks, int rows, Factor &factor) {
    u64 const byte = warp.uniform(from.byte, "byte-id"), thread = warp.uniform(from.thread, "thread-id");
    int const halves = rows / 8;
    if (thread * halves >= 4) warp.fault(FaultKind::illegal, "thread-id is " + std::to_string(thread));
    for (int row = 0; row < rows; ++row) {
        int const lane = row % 8 * 4 + static_cast<int>(thread) * halves + row / 8;
        factor.scales[row] = select_scales(warp.lanes(from.data)[lane], byte, blocks, lane);
    }
}

/// Takes the types of A and B, given that of D, and sets the size of their slots.
void take_factor_types(Decoder &d, Product &product, std::string_view kind) {
    std::string_view choices = "f16 bf16 tf32 e4m3 e5m2";
    if (product.d == elements::f16) choices = "f16 e4m3 e5m2";
    if (product.d == elements::f64) choices = "f64";
    if (product.d == elements::s32) choices = "s8 u8 s4 u4 b1";
    if (!kind.empty()) choices = kind.ends_with("f8f6f4") ? "e4m3 e5m2 e3m2 e2m3 e2m1" : "e2m1";
    product.a = element_named(d.expect(choices));
    product.b = element_named(d.expect(choices));
    product.slot_bits = kind.ends_with("f8f6f4") ? 8 : product.a.bits;
    if (kind.empty() && (product.a.bits > 8 ? product.a != product.b : product.a.bits != product.b.bits))
        d.refuse("it cannot multiply these two types");
}

void check_mma_shape(Decoder const &d, Product const &product, std::string_view kind) {
    int const bytes = product.k * product.slot_bits % 8 ? 0 : product.row_bytes();
    bool const is_double = product.d == elements::f64, whole = product.d == elements::s32;
    bool known = product.m == 16 && (bytes == 32 || (bytes == 16 && kind.empty()));
    if (is_double) known = product.m == 16 && (product.k == 4 || product.k == 8 || product.k == 16);
    if (product.m == 8) known = is_double ? product.k == 4 : whole && bytes == 16;
    if (!known || product.n != 8) d.refuse("it has a shape that is not modelled for its types");

    bool const half = product.a == elements::f16;
    if (!kind.empty())
        require_variant(d, 120, 121, 87);
    else if (is_double)
        d.require(product.m == 8 ? 80 : 90, product.m == 8 ? 70 : 78);
    else if (!whole && product.a.bits == 8)
        d.require(89, bytes == 16 || product.d == elements::f16 ? 87 : 84);
    else if (product.m == 8 || (half && bytes == 16))
        d.require(75, 65);
    else
        d.require(80, 70);
}

Product take_mma_product(Decoder &d) {
    Product product;
    take_shape(d, product);
    if (d.expect("row col") != "row" || d.expect("row col") != "col") d.refuse("it is modelled only as .row.col");
    std::string_view const kind = d.take_any("kind::f8f6f4 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4");
    product.scale_blocks = take_scale_blocks(d, kind);
    product.d = element_named(d.expect(product.scale_blocks ? "f32" : kind.empty() ? "f16 f32 f64 s32" : "f16 f32"));
    take_factor_types(d, product, kind);
    d.expect(product.d.name);
    check_mma_shape(d, product, kind);

    if (product.scale_blocks) {
        product.e4m3_scales = d.expect(product.scale_blocks == 4 ? "ue8m0 ue4m3" : "ue8m0") == "ue4m3";
        if (product.scale_blocks == 4 && !product.e4m3_scales) d.require(120, 91);
    } else if (product.a == elements::b1) {
        product.counts_differences = d.expect("and xor") == "xor";
        if (!product.counts_differences) d.require(80, 71);
        d.expect("popc");
    } else if (product.d == elements::s32) {
        product.saturates = d.take("satfinite");
    } else if (product.d == elements::f64) {
        d.take("rn");
    }
    product.adder = Adder::of_mma(d.target().sm, product.a);
    return product;
}

} // namespace

Action decode_mma(Decoder &d) {
    if (!d.is("mma")) return {};
    refuse_unmodelled(d, "sp sp::ordered_metadata");
    take_sync_aligned(d);
    Product const product = take_mma_product(d);
    Fragment const to = decode_sums(d, 0, product, Access::write), c = decode_sums(d, 3, product, Access::read);
    Fragment const a = decode_factor(d, 1, product, product.m), b = decode_factor(d, 2, product, product.n);
    ScaleOperand a_scales, b_scales;
    if (product.scale_blocks) {
        a_scales = decode_scales(d, 4);
        b_scales = decode_scales(d, 6);
    }
    return [=](Warp &warp) {
        Factor rows, columns;
        Sums sums;
        gather_factor(warp, a, product, product.m, rows);
        gather_factor(warp, b, product, product.n, columns);
        if (product.scale_blocks) {
            gather_scales(warp, a_scales, product.scale_blocks, product.m, rows);
            gather_scales(warp, b_scales, product.scale_blocks, product.n, columns);
        }
        gather_sums(warp, c, product, sums);
        product.accumulate(rows, columns, sums);
        scatter_sums(warp, to, product, sums);
        return Step::next;
    };
}

} // namespace ptx
