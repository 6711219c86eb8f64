// Products of many shapes, cell by cell. Every operand lies inside its allocation, with poison between its rows.
#include "tests/support/random_calls.hpp"
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

using namespace nkjit::test;

namespace {

void check_packed(Gpu const &gpu, Format const &format, std::size_t rows, std::size_t columns, std::size_t depth) {
    CAPTURE(rows, columns, depth);
    REQUIRE(gpu.judge_packed(some(format, rows, depth), some(format, columns, depth)) == "");
}

void check_symmetric(Gpu const &gpu, Format const &format, std::size_t count, std::size_t depth) {
    CAPTURE(count, depth);
    REQUIRE(gpu.judge_symmetric(some(format, count, depth)) == "");
}

/// Past the 65,535 iterations at which some drivers silently leave a loop, whichever form the kernel has.
constexpr std::size_t long_depth = 600'001;

/// In CMakeLists.txt. With this share, each dtype is swept on one of them.
constexpr std::size_t device_count = 5;

void check_random_calls(Format const &format, Gpu const &gpu, unsigned seed, unsigned calls) {
    RandomCalls random(format, seed);
    for (unsigned call = 0; call != calls; ++call) {
        CAPTURE(seed, call);
        REQUIRE(random.judge_next(Gpu(gpu.metric(), 1 + random.below(5))) == "");
    }
}

} // namespace

TEST_CASE("packed products are right in each form", "[each]") {
    for_some_served_products([](Format const &format, Gpu const &gpu) {
        for (std::size_t const rows : {1, 48, 131})
            for (std::size_t const columns : {33, 64, 201}) check_packed(gpu, format, rows, columns, usual_depth);
        check_packed(gpu, format, 19, 7, usual_depth);
    });
}

TEST_CASE("symmetric products write their window of the upper triangle and nothing else", "[each]") {
    for_some_served_products([](Format const &format, Gpu const &gpu) {
        for (std::size_t const count : {1, 19, 64}) check_symmetric(gpu, format, count, usual_depth);
        Operand const vectors = some(format, 203);
        Reference const reference(vectors, vectors, Values::exact);
        for (Range const rows : {Range{}, Range{0, 1}, Range{63, 65}, Range{70, 199}, Range{202, 500}, Range{9, 9}}) {
            CAPTURE(rows.begin, rows.end);
            REQUIRE(reference.judge_triangle(gpu.symmetric(vectors, rows), rows) == "");
        }
    });
}

TEST_CASE("a window of columns may start and end anywhere", "[each]") {
    for_some_served_products([](Format const &format, Gpu const &gpu) {
        Operand const b = some(format, 300);
        GpuPack const pack = gpu.pack(b);
        for (std::size_t const rows : {1, 19, 50}) {
            Operand const a = some(format, rows);
            Reference const reference(a, b, Values::exact);
            std::vector<Range> const narrow{{63, 65}, {299, 999}}, wide{{0, 64}, {13, 190}, {129, 999}};
            for (Range const window : rows == 19 ? narrow : wide) {
                CAPTURE(rows, window.begin, window.end);
                REQUIRE(reference.judge(gpu.packed(a, pack, window), window.begin) == "");
            }
        }
    });
}

TEST_CASE("random shapes, strides and windows are right", "[each]") {
    for_a_share_of_products(
        device_count, [](Format const &format, Gpu const &gpu) { check_random_calls(format, gpu, format.dtype, 3); });
}

TEST_CASE("random calls are right for every product", "[every]") {
    unsigned seed = 0;
    for_each_served_product([&](Format const &format, Gpu const &gpu) { check_random_calls(format, gpu, ++seed, 2); });
}

TEST_CASE("depth 0 gives zeros, from null inputs", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_bf16_k);
    Verbs const verbs(format);
    Operand const empty = some(format, 70, 0);
    Reference const zeros(empty, empty, Values::exact);

    nk_size_t bytes = 0;
    succeed(format.pack_size(70, 0, vulkan, &bytes));
    GpuBuffer const pack(1, bytes), c(70, 280, 4), result(70, 280, 4);
    succeed(verbs.pack(nullptr, 70, 0, 0, pack.data(), 0, 70, gpu.stream()));
    succeed(verbs.packed(nullptr, pack.data(), c.data(), 70, 70, 0, 0, c.stride(), nullptr, 0, gpu.stream()));
    succeed(verbs.symmetric(nullptr, 70, 0, 0, result.data(), result.stride(), 0, 70, nullptr, 0, gpu.stream()));
    gpu.synchronize();
    CHECK(zeros.judge(c.cells(format)) == "");
    CHECK(zeros.judge_triangle(result.cells(format)) == "");
}

TEST_CASE("a depth of many spans is summed whole", "[once]") {
    Gpu const gpu;
    check_packed(gpu, format_of(nk_bf16_k), 1, 3, long_depth);
    check_packed(gpu, format_of(nk_f32_k), 2, 3, long_depth);
    check_symmetric(gpu, format_of(nk_i8_k), 3, long_depth);
    check_packed(Gpu(Metric::angulars), format_of(nk_nvfp4_k), 7, 3, long_depth);
    check_packed(Gpu(Metric::jaccards), format_of(nk_u1_k), 1, 3, long_depth);
}

TEST_CASE("a grid may have more tiles than a dispatch can", "[full]") {
    Gpu const gpu;
    Format const &format = format_of(nk_i8_k);
    check_packed(gpu, format, 1, std::size_t{65'600} * 64, 3);
}

TEST_CASE("every class of rows and columns is right", "[full]") {
    for_a_share_of_products(device_count, [](Format const &format, Gpu const &gpu) {
        for (std::size_t const rows : {1, 2, 3, 4, 5, 6, 17, 47, 48, 65, 129, 257})
            for (std::size_t const columns : {1, 31, 32, 33, 63, 65, 128, 259})
                check_packed(gpu, format, rows, columns, usual_depth);
    });
}

TEST_CASE("every way for a depth to end is right", "[full]") {
    for_a_share_of_products(device_count, [](Format const &format, Gpu const &gpu) {
        for (std::size_t const depth : {0, 1, 3, 16, 17, 64, 255, 2100}) {
            check_packed(gpu, format, 1, 70, depth);
            check_packed(gpu, format, 67, 70, depth);
            check_symmetric(gpu, format, 70, depth);
        }
    });
}

TEST_CASE("every dtype and form sums a depth of many spans", "[full]") {
    for_a_share_of_products(device_count, [](Format const &format, Gpu const &gpu) {
        bool const has_shallow_limit = gpu.metric() != Metric::dots && format.is_any_of(nk_i8_k | nk_u8_k);
        std::size_t const size = has_shallow_limit ? 66'051 : long_depth;
        for (std::size_t const rows : {1, 7}) check_packed(gpu, format, rows, 3, size);
        check_symmetric(gpu, format, 3, size);
    });
}
