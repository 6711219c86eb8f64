// wgmma. Each warp works out its 16 rows at once, and what it used stays in flight until it waits.
#include "tensor/families.hpp"
#include "tensor/fragments.hpp"
#include "tensor/shared_matrix.hpp"
#include "tensor/warpgroup.hpp"

#include <algorithm>

namespace ptx {
namespace {

struct Wgmma {
    Product product;
    Fragment sums, a; ///< `a` is empty if A is in shared memory.
    Reg a_descriptor, b_descriptor, adds;
    bool a_transposed = false, b_transposed = false;

    Step operator()(Warp &warp) const;
};

struct WgmmaFlights : FamilyState {
    struct Flight {
        Wgmma const *instruction;
        std::vector<Span> bytes;
        int line;
    };
    Groups<Flight> groups;
    bool fenced = false; ///< Since registers last came back from a wgmma.

    void finish(Block &) override {
        if (Flight const *flight = groups.oldest()) fault_at_exit("wgmma", flight->line);
    }
};

void check_registers(Warp const &warp, WgmmaFlights const &flights, Wgmma const &now) {
    auto const is_held = [&](Reg reg) { return warp.is_held(reg); };
    auto const continues = [&](WgmmaFlights::Flight const &flight) {
        Wgmma const &earlier = *flight.instruction;
        return earlier.product.k == now.product.k && earlier.product.d == now.product.d &&
               std::ranges::equal(earlier.sums, now.sums, {}, &Reg::row, &Reg::row);
    };
    auto const writes_a = [&](WgmmaFlights::Flight const &flight) {
        return std::ranges::find_first_of(now.a, flight.instruction->sums, {}, &Reg::row, &Reg::row) != now.a.end();
    };
    if (std::ranges::any_of(now.sums, is_held) && !flights.groups.any(continues))
        warp.fault(FaultKind::in_flight, "a wgmma of another shape still has registers of this accumulator");
    if (std::ranges::any_of(now.a, is_held) && flights.groups.any(writes_a))
        warp.fault(FaultKind::in_flight, "an earlier wgmma is still writing a register of A");
    if (!flights.fenced && !(std::ranges::all_of(now.sums, is_held) && std::ranges::all_of(now.a, is_held)))
        warp.fault(FaultKind::illegal, "no wgmma.fence has ordered the registers of this wgmma");
}

Step Wgmma::operator()(Warp &warp) const {
    u64 const a_at = a.empty() ? warp.uniform(a_descriptor, "A's descriptor") : 0;
    u64 const b_at = warp.uniform(b_descriptor, "B's descriptor"), keeps_sums = warp.uniform(adds, "scale-d");
    keep_in_step(warp, {a_at, b_at, keeps_sums});
    auto &flights = warp.states.get<WgmmaFlights>();
    check_registers(warp, flights, *this);

    WgmmaFlights::Flight flight{this, {}, warp.line};
    Factor rows, columns;
    auto const read = [&](u64 descriptor, bool transposed, int first, int count, Factor &factor) {
        SharedMatrix::of_wgmma(0, descriptor, transposed)
            .read(warp, SharedMemory::whole_warp, {.first = first, .count = count, .element_bytes = 2},
                  factor.bytes.data(), flight.bytes);
    };
    if (a.empty())
        read(a_at, a_transposed, warp.index % warpgroup_warps * product.m, product.m, rows);
    else
        gather_factor(warp, a, product, product.m, rows);
    read(b_at, b_transposed, 0, product.n, columns);

    Sums matrix;
    if (keeps_sums)
        gather_sums(warp, sums, product, matrix);
    else
        for (auto &row : matrix) std::fill_n(row.begin(), product.n, 0);
    product.accumulate(rows, columns, matrix);
    scatter_sums(warp, sums, product, matrix);

    for (Fragment const *fragment : {&sums, &a})
        for (Reg const reg : *fragment) warp.hold(reg);
    flights.groups.add(std::move(flight));
    return Step::next;
}

Product take_wgmma_product(Decoder &d) {
    Product product;
    take_shape(d, product);
    product.d = element_named(d.expect("f16 f32 s32"));
    bool const whole = product.d == elements::s32;
    std::string_view const choices = whole                  ? "s8 u8 b1"
                                     : product.d.bits == 16 ? "f16 e4m3 e5m2"
                                                            : "f16 bf16 tf32 e4m3 e5m2";
    product.a = element_named(d.expect(choices));
    product.b = element_named(d.expect(product.a.bits != 8 ? product.a.name : whole ? "s8 u8" : "e4m3 e5m2"));
    product.slot_bits = product.a.bits;
    if (product.m != 64 || product.k * product.slot_bits != 256 || product.n % (whole && product.n > 32 ? 16 : 8))
        d.refuse("it has a shape that its types lack");
    product.m /= warpgroup_warps;
    if (product.a == elements::b1) {
        d.expect("and");
        d.expect("popc");
    } else if (whole) {
        product.saturates = d.take("satfinite");
        if (product.a != product.b) d.require(90, 84);
    }
    product.adder = Adder::of_wgmma(product.a);
    return product;
}

Action decode_wgmma_product(Decoder &d) {
    refuse_unmodelled(d, "sp");
    d.may_name_registers_in_flight();
    Wgmma wgmma;
    Product &product = wgmma.product = take_wgmma_product(d);
    wgmma.sums = decode_sums(d, 0, product, Access::write);
    if (d.operand(1).kind == Operand::vector)
        wgmma.a = decode_factor(d, 1, product, product.m);
    else
        wgmma.a_descriptor = d.source(1, types::b64);
    wgmma.b_descriptor = d.source(2, types::b64);
    wgmma.adds = d.source(3, types::pred);

    std::size_t next = 4;
    auto const is = [&](s64 yes, s64 no) {
        s64 const value = d.integer(next++);
        if (value != yes && value != no) d.refuse("it has " + std::to_string(value) + " for a sign or a transposition");
        return value == yes;
    };
    for (int factor = 0; factor < 2 && product.a.is_float(); ++factor) product.negated ^= is(-1, 1);
    if (product.a.bits == 16) {
        wgmma.a_transposed = wgmma.a.empty() && is(1, 0);
        wgmma.b_transposed = is(1, 0);
    }
    return wgmma;
}

void land_wgmma(Warp &warp, WgmmaFlights::Flight const &flight) {
    for (Span const bytes : flight.bytes)
        warp.block->shared.end_async(warp, SharedMemory::whole_warp, bytes.address, bytes.size, Access::read);
    for (Fragment const *fragment : {&flight.instruction->sums, &flight.instruction->a})
        for (Reg const reg : *fragment) warp.let_go(reg);
    warp.states.get<WgmmaFlights>().fenced = false;
}

} // namespace

Action decode_wgmma(Decoder &d) {
    if (!d.is("wgmma")) return {};
    require_variant(d, 90, 90, 80);
    take_sync_aligned(d);
    std::string_view const verb = d.expect("mma_async fence commit_group wait_group");
    if (verb == "mma_async") return decode_wgmma_product(d);
    bool const fences = verb == "fence", commits = verb == "commit_group";
    u64 const newest = fences || commits ? 0 : decode_group_count(d);
    return [=](Warp &warp) {
        keep_in_step(warp);
        auto &flights = warp.states.get<WgmmaFlights>();
        if (fences)
            flights.fenced = true;
        else if (commits)
            flights.groups.commit();
        else
            flights.groups.wait(newest, [&](WgmmaFlights::Flight const &flight) { land_wgmma(warp, flight); });
        return Step::next;
    };
}

} // namespace ptx
