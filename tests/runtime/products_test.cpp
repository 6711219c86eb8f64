// Every cell of packed and symmetric products, over shapes, placements and windows.
#include "tests/support/caller.hpp"
#include "tests/support/random_calls.hpp"

#include <catch2/catch.hpp>

using namespace nkjit::test;

namespace {

struct Shape {
    std::size_t rows, columns, size; // The last is as for Format::depth().
};

// Both of these call once against each guard page, the second time with no workspace.
void check_packed(Format const &format, Caller const &caller, Shape shape) {
    CAPTURE(shape.rows, shape.columns, shape.size);
    std::size_t const depth = format.depth(shape.size);
    Operand const a = Operand::random(format, shape.rows, depth, Values::exact, 1),
                  b = Operand::random(format, shape.columns, depth, Values::exact, 2);
    Reference const reference(a, b, Values::exact);
    REQUIRE(reference.judge(caller.packed(a, b)) == "");
    REQUIRE(reference.judge(caller.bare().packed(a, b)) == "");
}

void check_symmetric(Format const &format, Caller const &caller, std::size_t count, std::size_t size,
                     std::vector<Range> const &windows = {Range{}}) {
    Operand const vectors = some(format, count, size);
    Reference const reference(vectors, vectors, Values::exact);
    for (Range const rows : windows) {
        CAPTURE(count, size, rows.begin, rows.end);
        REQUIRE(reference.judge_triangle(caller.symmetric(vectors, rows), rows) == "");
        REQUIRE(reference.judge_triangle(caller.bare().symmetric(vectors, rows), rows) == "");
    }
}

/// Every depth and every class of rows costs a compile, so a sweep of the depth keeps to two classes.
void check_depth(Format const &format, Caller const &caller, std::size_t size) {
    check_packed(format, caller, {size % 2 ? 1U : 50U, 70, size});
    check_symmetric(format, caller, 9, size);
}

void check_random_calls(Format const &format, Caller caller, unsigned seed, unsigned calls) {
    RandomCalls random(format, seed);
    for (unsigned call = 0; call != calls; ++call) {
        caller.placement = {random.below(2) * random.below(70), random.below(2) * random.below(64),
                            random.below(2) == 0};
        caller.with_workspace = random.below(2) == 0;
        CAPTURE(seed, call);
        REQUIRE(random.judge_next(caller) == "");
    }
}

/// Holds parts of a product against the whole, which is too large to be judged in full.
void check_parts_match(Format const &format, Caller const &caller) {
    std::size_t const depth = format.bits() == 1 ? 70'008 : format.depth(2311);
    Operand const b = Operand::random(format, 1100, depth, Values::rounded, 4), a = b.slice(0, 401);
    Caller const bare = caller.bare();
    Pack const pack = caller.pack(b);
    Cells const whole = caller.packed(a, pack);
    for (Range const rows : {Range{0, 2}, Range{399, 401}})
        REQUIRE(Reference(a.slice(rows.begin, rows.end), b, Values::rounded).judge(whole.slice(rows, {})) == "");

    for (auto const &[rows, columns] : {std::pair<Range, Range>{{0, 401}, {1, 1100}},
                                        {{300, 401}, {1000, 1070}},
                                        {{400, 401}, {1, 1100}},
                                        {{7, 20}, {60, 70}}}) {
        CAPTURE(rows.begin, rows.end, columns.begin, columns.end);
        REQUIRE(difference(bare.packed(a.slice(rows.begin, rows.end), pack, columns), whole.slice(rows, columns)) ==
                "");
    }
    Range const rows{11, 401}, above_diagonal{401, 1100};
    for (Caller const &one : {caller, bare})
        REQUIRE(difference(one.symmetric(b, rows).slice(rows, above_diagonal), whole.slice(rows, above_diagonal)) ==
                "");
}

} // namespace

// Hidden because the tests below cover it. Only the emulated runs, where compiling is slow, ask for it.
TEST_CASE("a sample of each verb is right", "[.][sample]") {
    std::size_t turn = 0;
    for (Format const &format : formats()) {
        Caller const caller{.mask = machine_capabilities().back(), .metric = format.measures[++turn % 3].metric};
        INFO(label(format, caller.mask, caller.metric));
        if (turn % 4 == 0)
            check_symmetric(format, caller, 70, 37);
        else
            check_packed(format, caller, {19, 70, 37});
    }
}

TEST_CASE("packed products are right for each class of rows and columns") {
    for_some_products(0, [](Format const &format, Caller const &caller) {
        for (Shape const shape : std::initializer_list<Shape>{{1, 1, 67},
                                                              {2, 33, 67},
                                                              {3, 64, 67},
                                                              {4, 65, 67},
                                                              {5, 129, 67},
                                                              {6, 17, 67},
                                                              {47, 32, 67},
                                                              {48, 63, 67},
                                                              {101, 130, 67}})
            check_packed(format, caller, shape);
    });
}

TEST_CASE("products are right where the loops over the depth repeat") {
    for_some_products(1, [](Format const &format, Caller const &caller) {
        check_packed(format, caller, {7, 66, 66'001});
        check_packed(format, caller, {1, 260, 33'001});
        check_symmetric(format, caller, 130, 2311, {{5, 128}});
    });
}

TEST_CASE("symmetric products write the upper triangle of their rows and nothing else", "[quick]") {
    for_each_product([](Format const &format, Caller const &caller) {
        check_symmetric(format, caller, 1, usual_depth);
        check_symmetric(format, caller, 150, usual_depth,
                        {{}, {0, 1}, {63, 65}, {37, 131}, {149, 150}, {140, 999}, {9, 9}, {200, 300}, {9, 3}});
    });
}

TEST_CASE("depth 0 gives zeros, and needs no data") {
    for_some_products(2, [](Format const &format, Caller const &caller) {
        std::size_t const count = 70;
        Operand const empty{&format, count, 0};
        Reference const zeros(empty, empty, Values::exact);
        Measure const &measure = format.measure(caller.metric);
        nk_capability_t const mask = caller.mask;
        nk_size_t bytes = 0;
        succeed(format.pack_size(count, 0, mask, &bytes));
        Buffer const pack(1, bytes), c(count, count * measure.result_bytes),
            result(count, count * measure.result_bytes);

        succeed(format.pack(nullptr, count, 0, 0, pack.data(), 0, count, mask));
        succeed(measure.packed(nullptr, pack.data(), c.data(), count, count, 0, 0, c.stride(), nullptr, 0, mask));
        succeed(measure.symmetric(nullptr, count, 0, 0, result.data(), result.stride(), 0, count, nullptr, 0, mask));
        REQUIRE(zeros.judge(Cells::read(measure, c, count, count)) == "");
        REQUIRE(zeros.judge_triangle(Cells::read(measure, result, count, count)) == "");
    });
}

TEST_CASE("a cell's bits depend on neither the rows, the window nor the workspace") {
    // Integers have no bits to lose and serial is slow, so the next test is enough for them.
    bool const has_only_serial = machine_capabilities().size() == 1;
    for_some_products(3, [&](Format const &format, Caller const &caller) {
        if (format.is_float() && (caller.mask != nk_cap_serial_k || has_only_serial)) check_parts_match(format, caller);
    });
}

TEST_CASE("a row of extreme block scales changes no bit of the rows beside it") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        if (!(format.dtype & nk_ue8m0_k)) return;
        Caller const caller{mask};
        Operand const b = Operand::random(format, 330, format.depth(usual_depth), Values::rounded, 5);
        Pack const pack = caller.pack(b);
        Operand a = b.slice(0, 50);
        Cells const ordinary = caller.packed(a, pack);
        a.scale(0, 1) = format.encode_scale(90);
        for (std::size_t const rows : {2, 50}) {
            CAPTURE(rows);
            Operand const some_rows = a.slice(0, rows);
            Cells const cells = caller.packed(some_rows, pack);
            REQUIRE(Reference(some_rows, b, Values::rounded).judge(cells) == "");
            REQUIRE(difference(cells.slice({1, rows}, {}), ordinary.slice({1, rows}, {})) == "");
        }
    });
}

TEST_CASE("every dtype's large products match their parts", "[full]") { for_some_products(4, check_parts_match); }

TEST_CASE("random shapes, strides, alignments and windows are right") {
    std::vector<nk_capability_t> const masks = machine_capabilities();
    unsigned seed = 0;
    for (Format const &format : formats())
        for (Measure const &measure : format.measures) {
            ++seed;
            Caller const caller{.mask = masks[(seed + seed / 6) % masks.size()], .metric = measure.metric};
            INFO(label(format, caller.mask, caller.metric));
            check_random_calls(format, caller, seed, 3);
        }
}

TEST_CASE("many more random calls are right", "[full]") {
    unsigned seed = 1000;
    for_each_product(
        [&](Format const &format, Caller const &caller) { check_random_calls(format, caller, ++seed, 12); });
}

TEST_CASE("every small shape is right", "[full]") {
    for_some_products(5, [](Format const &format, Caller const &caller) {
        for (std::size_t rows = 1; rows != 52; ++rows)
            for (std::size_t const columns : {1, 15, 16, 17, 32, 33, 64, 79})
                check_packed(format, caller, {rows, columns, 13});
        for (std::size_t count = 1; count != 140; ++count) {
            check_packed(format, caller, {7, count, 13});
            check_symmetric(format, caller, count, 13);
        }
    });
}

TEST_CASE("small depths, and those around each power of two, are right", "[full]") {
    // The products take turns, so that between them they meet each depth.
    std::size_t turn = 0;
    for_some_products(6, [&](Format const &format, Caller const &caller) {
        ++turn;
        for (std::size_t size = turn % 23; size < 140; size += 23) check_depth(format, caller, size);
        for (std::size_t power = 256 << turn % 2; power <= 16'384; power *= 4)
            check_depth(format, caller, power + turn % 3 - 1);
    });
}
