// The three kinds of memory, their pool and their limits.
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

#include <cstring>
#include <random>
#include <span>

using namespace nkjit::test;

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

std::uint8_t *allocate(std::size_t bytes) {
    void *memory = nullptr;
    succeed(nk_memory_allocate_unified_best(bytes, &memory, vulkan, nullptr));
    return static_cast<std::uint8_t *>(memory);
}

nk_status_t release(void *memory, std::size_t bytes) {
    return nk_memory_free_unified_best(memory, bytes, vulkan, nullptr);
}

} // namespace

TEST_CASE("allocations are aligned and never overlap", "[each]") {
    need_device();
    std::mt19937 generator(1); // NOLINT(bugprone-random-generator-seed): a failure should repeat.
    std::vector<std::span<std::uint8_t>> held(50);
    for (std::size_t turn = 0; turn != 600; ++turn) {
        std::size_t const index = turn < 550 ? generator() % held.size() : turn - 550;
        std::span<std::uint8_t> &memory = held[index];
        REQUIRE(std::ranges::count(memory, index) == std::ssize(memory));
        succeed(release(memory.data(), memory.size()));
        if (turn >= 550) continue;

        std::size_t const bytes = 1 + generator() % (turn % 100 ? 5000 : 40 * mebibyte);
        memory = {allocate(bytes), bytes};
        REQUIRE(reinterpret_cast<std::uintptr_t>(memory.data()) % nk_default_alignment_k == 0);
        std::memset(memory.data(), static_cast<int>(index), bytes);
    }
}

TEST_CASE("operands may lie in device and pinned memory", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_bf16_k);
    Operand const a = some(format, 50), b = some(format, 70);
    GpuPack const pack = gpu.pack(b, {Range{}}, nk_allocator_init_device_best);
    GpuBuffer const left(a, nk_allocator_init_pinned_best), c(50, 280, 4, nk_allocator_init_pinned_best);
    succeed(Verbs(format).packed(left.data(), pack.buffer.data(), c.data(), 50, 70, usual_depth, left.stride(),
                                 c.stride(), nullptr, 0, gpu.stream()));
    gpu.synchronize();
    CHECK(Reference(a, b, Values::exact).judge(c.cells(format)) == "");
}

TEST_CASE("an operand may be larger than a storage buffer's range", "[each]") {
    Gpu const gpu;
    Format const &format = format_of(nk_i8_k);
    constexpr std::size_t count = 3, stride = 80 * mebibyte, bytes = (count - 1) * stride + 1024;
    Operand const vectors = some(format, count);
    Buffer const placed = vectors.place(), cells(count, count * 4);

    // Each row of the result lies beside a row of the input, so both reach past 128 MiB.
    std::uint8_t *const memory = allocate(bytes);
    for (std::size_t row = 0; row != count; ++row) {
        std::memset(memory + row * stride, Buffer::blank, 1024);
        std::memcpy(memory + row * stride, placed.row(row), usual_depth);
    }
    succeed(Verbs(format).symmetric(memory, count, usual_depth, stride, memory + 512, stride, 0, count, nullptr, 0,
                                    gpu.stream()));
    gpu.synchronize();
    for (std::size_t row = 0; row != count; ++row) std::memcpy(cells.row(row), memory + row * stride + 512, count * 4);
    CHECK(Reference(vectors, vectors, Values::exact).judge_triangle(Cells::read(format, cells, count, count)) == "");
    succeed(release(memory, bytes));
}

TEST_CASE("an allocation past the device's limit is refused", "[each]") {
    need_device();
    for (std::size_t const bytes : {std::size_t{1} << 50, NUMKONG_SIZE_MAX - 127, NUMKONG_SIZE_MAX}) {
        int something = 0;
        void *memory = &something;
        CHECK(nk_memory_allocate_unified_best(bytes, &memory, vulkan, nullptr) == nk_bad_alloc_k);
        CHECK(!memory);
    }
    CHECK(!allocate(0));
}

TEST_CASE("a full device refuses, and recovers when memory is freed", "[once]") {
    need_device();
    nk_allocator_t allocator{};
    succeed(nk_allocator_init_device_best(&allocator, vulkan));
    constexpr std::size_t bytes = 512 * mebibyte;
    auto const fill = [&] {
        std::vector<void *> held;
        while (void *const memory = allocator.allocate(bytes, allocator.handle, nullptr)) held.push_back(memory);
        CHECK_THAT(nk_jit_last_error(), Catch::Contains("more than the device has left"));
        for (void *const memory : held) allocator.free(memory, bytes, allocator.handle, nullptr);
        return held.size();
    };
    std::size_t const count = fill();
    CHECK(count != 0);
    CHECK(fill() == count);
}

TEST_CASE("only the start of a live allocation can be freed", "[once]") {
    need_device();
    std::uint8_t *const memory = allocate(1000);
    int elsewhere = 0;
    CHECK(release(&elsewhere, 4) == nk_device_memory_mismatch_k);
    CHECK(release(memory + 128, 872) == nk_device_memory_mismatch_k);
    CHECK(release(memory, 1000) == nk_success_k);
    CHECK(release(memory, 1000) == nk_device_memory_mismatch_k);
}
