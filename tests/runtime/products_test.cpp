// Every cell of packed and symmetric products, over shapes, placements and windows.
#include "tests/support/caller.hpp"

#include <catch2/catch.hpp>

#include <random>

using namespace nkjit::test;

namespace {

struct Shape {
    std::size_t rows, columns, depth;
};

constexpr Placement against_end{}, against_start{.padding = 1, .at_start = true};

/// Once against each guard page, the second time with no workspace.
std::array<Caller, 2> both_ways(nk_capability_t mask) {
    return {Caller{mask, against_end}, Caller{mask, against_start, false}};
}

void check_packed(Format const &format, Shape shape, Values values = Values::exact) {
    CAPTURE(shape.rows, shape.columns, shape.depth);
    Operand const a = Operand::random(format, shape.rows, shape.depth, values, 1),
                  b = Operand::random(format, shape.columns, shape.depth, values, 2);
    Reference const reference(a, b, values);
    for (nk_capability_t const mask : machine_capabilities())
        for (Caller const &caller : both_ways(mask)) {
            CAPTURE(label(format, mask), caller.with_workspace);
            REQUIRE(reference.judge(caller.packed(a, b)) == "");
        }
}

void check_symmetric(Format const &format, std::size_t count, std::size_t depth,
                     std::vector<Range> const &windows = {Range{}}) {
    CAPTURE(count, depth);
    Operand const vectors = Operand::random(format, count, depth, Values::exact, 3);
    Reference const reference(vectors, vectors, Values::exact);
    for (nk_capability_t const mask : machine_capabilities())
        for (Caller const &caller : both_ways(mask))
            for (Range const rows : windows) {
                CAPTURE(label(format, mask), caller.with_workspace, rows.begin, rows.end);
                REQUIRE(reference.judge_triangle(caller.symmetric(vectors, rows), rows) == "");
            }
}

/// Each depth costs compiles and each shape does not, so a depth is drawn for many shapes.
void check_random_calls(Format const &format, nk_capability_t mask, unsigned seed, unsigned calls) {
    std::mt19937 generator(seed);
    auto const below = [&](std::size_t limit) -> std::size_t { return generator() % limit; };
    auto const window_in = [&](std::size_t count) {
        std::size_t const begin = below(count);
        return Range{begin, begin + 1 + below(count - begin)};
    };
    std::size_t const depth = 1 + below(below(2) ? 40 : 400);
    for (unsigned call = 0; call != calls; ++call) {
        Caller const caller{mask, {below(2) * below(70), below(2) * below(64), below(2) == 0}, below(2) == 0};
        Values const values = below(2) ? Values::exact : Values::rounded;
        Operand const a = Operand::random(format, 1 + below(below(4) ? 100 : 8), depth, values, generator()),
                      b = Operand::random(format, 1 + below(200), depth, values, generator());
        Range const columns = window_in(b.rows), rows = window_in(a.rows);
        CAPTURE(seed, call, a.rows, b.rows, depth, columns.begin, columns.end, rows.begin, rows.end);

        Pack const pack = caller.pack(b, {columns, {columns.end, b.rows}, {0, columns.begin}});
        REQUIRE(Reference(a, b, values).judge(caller.packed(a, pack, columns), columns.begin) == "");
        REQUIRE(Reference(a, a, values).judge_triangle(caller.symmetric(a, rows), rows) == "");
    }
}

} // namespace

// Hidden because the tests below cover it. Only the emulated runs, where compiling is slow, ask for it.
TEST_CASE("a sample of each verb is right", "[.][sample]") {
    for (Format const &format : formats()) {
        check_packed(format, {19, 70, 37});
        check_symmetric(format, 70, 37);
    }
}

TEST_CASE("packed products are right for each class of rows and columns") {
    for (Format const &format : formats())
        for (Shape const shape : std::initializer_list<Shape>{{1, 1, 67},
                                                              {1, 200, 67},
                                                              {2, 33, 67},
                                                              {3, 64, 67},
                                                              {4, 65, 67},
                                                              {5, 129, 67},
                                                              {6, 17, 67},
                                                              {47, 32, 67},
                                                              {48, 63, 67},
                                                              {101, 130, 67}})
            check_packed(format, shape);
}

TEST_CASE("packed products are right where every blocking loop repeats") {
    for (Format const &format : formats()) {
        check_packed(format, {401, 131, 2311});
        check_packed(format, {7, 66, 70'001});
    }
}

TEST_CASE("symmetric products write the upper triangle of their rows and nothing else") {
    for (Format const &format : formats()) {
        check_symmetric(format, 1, 67);
        check_symmetric(format, 150, 67,
                        {{}, {0, 1}, {63, 65}, {37, 131}, {149, 150}, {140, 999}, {9, 9}, {200, 300}, {9, 3}});
        check_symmetric(format, 290, 2311, {{5, 288}});
    }
}

TEST_CASE("depth 0 gives zeros, and needs no data") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        std::size_t const count = 70;
        Operand const empty{&format, count, 0};
        Reference const zeros(empty, empty, Values::exact);
        nk_size_t bytes = 0;
        succeed(format.pack_size(count, 0, mask, &bytes));
        Buffer const pack(1, bytes), c(count, count * format.result_bytes), result(count, count * format.result_bytes);

        succeed(format.pack(nullptr, count, 0, 0, pack.data(), 0, count, mask));
        succeed(format.packed(nullptr, pack.data(), c.data(), count, count, 0, 0, c.stride(), nullptr, 0, mask));
        succeed(format.symmetric(nullptr, count, 0, 0, result.data(), result.stride(), 0, count, nullptr, 0, mask));
        REQUIRE(zeros.judge(Cells::read(format, c, count, count)) == "");
        REQUIRE(zeros.judge_triangle(Cells::read(format, result, count, count)) == "");
    });
}

TEST_CASE("a cell's bits depend on neither the rows, the window nor the workspace") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        Operand const a = Operand::random(format, 90, 1501, Values::rounded, 4);
        Caller const caller{mask}, bare{mask, against_start, false};
        Pack const pack = caller.pack(a);
        Cells const whole = caller.packed(a, pack);
        REQUIRE(Reference(a, a, Values::rounded).judge(whole) == "");

        for (Range const rows : {Range{0, 90}, Range{89, 90}, Range{7, 20}})
            for (Range const columns : {Range{1, 90}, Range{60, 70}}) {
                CAPTURE(rows.begin, rows.end, columns.begin, columns.end);
                REQUIRE(difference(bare.packed(a.slice(rows.begin, rows.end), pack, columns),
                                   whole.slice(rows, columns)) == "");
            }
        Range const rows{11, 40}, above_diagonal{40, 90};
        REQUIRE(difference(caller.symmetric(a).slice(rows, above_diagonal), whole.slice(rows, above_diagonal)) == "");
        REQUIRE(difference(bare.symmetric(a, rows).slice(rows, above_diagonal), whole.slice(rows, above_diagonal)) ==
                "");
    });
}

TEST_CASE("random shapes, strides, alignments and windows are right") {
    unsigned seed = 0;
    for_each_kernel_family(
        [&](Format const &format, nk_capability_t mask) { check_random_calls(format, mask, ++seed, 6); });
}

TEST_CASE("many more random calls are right", "[full]") {
    // Enough to use up the specialisations, so the generic kernels serve the later ones.
    unsigned seed = 1000;
    for_each_kernel_family([&](Format const &format, nk_capability_t mask) {
        for (int round = 0; round != 25; ++round) check_random_calls(format, mask, ++seed, 20);
    });
}

TEST_CASE("every small shape is right", "[full]") {
    for (Format const &format : formats()) {
        for (std::size_t rows = 1; rows != 52; ++rows)
            for (std::size_t const columns : {1, 15, 16, 17, 32, 33, 64, 79}) check_packed(format, {rows, columns, 13});
        for (std::size_t count = 1; count != 140; ++count) {
            check_packed(format, {7, count, 13});
            check_symmetric(format, count, 13);
        }
        for (std::size_t depth = 0; depth != 140; ++depth) {
            check_packed(format, {7, 35, depth});
            check_symmetric(format, 9, depth);
        }
    }
}

TEST_CASE("depths around each power of two are right", "[full]") {
    for (Format const &format : formats()) {
        for (std::size_t power = 256; power <= 16'384; power *= 2)
            for (std::size_t const depth : {power - 1, power, power + 1}) {
                check_packed(format, {1, 70, depth});
                check_packed(format, {50, 70, depth});
                check_symmetric(format, 70, depth);
            }
        check_symmetric(format, 67, 70'001);
    }
}
