// The order of queued work, and streams among threads.
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

#include <atomic>
#include <future>
#include <thread>

using namespace nkjit::test;

TEST_CASE("each launch of a long chain sees the one before", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_u8_k);
    Verbs const verbs(format);

    // A result that is read as bytes is the next input. With 50 columns, its rows are longer than the depth.
    constexpr std::size_t count = 50, links = 200; // Three submissions each, so the stream's ring comes round twice.
    Operand expected = some(format, count);
    GpuBuffer const first(expected), last(count, count * 4);
    GpuBuffer const between(count, count * 4, 16, nk_allocator_init_device_best);
    GpuPack const pack = gpu.pack(expected, {}, nk_allocator_init_device_best);
    Operand const a = some(format, count + 1).slice(0, count);
    GpuBuffer const left(a);
    for (std::size_t link = 0; link != links; ++link) {
        GpuBuffer const &input = link == 0 ? first : between, &output = link + 1 == links ? last : between;
        succeed(
            verbs.pack(input.data(), count, usual_depth, input.stride(), pack.buffer.data(), 0, count, gpu.stream()));
        succeed(verbs.packed(left.data(), pack.buffer.data(), output.data(), count, count, usual_depth, left.stride(),
                             output.stride(), nullptr, 0, gpu.stream()));
    }

    for (std::size_t link = 1; link != links; ++link) {
        Cells const cells = Caller{}.packed(a, expected);
        for (std::size_t row = 0; row != count; ++row)
            for (std::size_t index = 0; index != usual_depth; ++index)
                expected.at(row, index) = cells.at(row, index / 4) >> (index % 4 * 8) & 255;
    }
    gpu.synchronize();
    CHECK(Reference(a, expected, Values::exact).judge(last.cells(format)) == "");
}

TEST_CASE("queued work runs with no further call", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_u8_k);
    Operand const ones = Operand::constant_rows(format, std::vector<double>(50, 1), usual_depth);
    GpuBuffer const c = gpu.queue_packed(ones, gpu.pack(ones));

    std::atomic_ref const cell(*reinterpret_cast<std::uint32_t *>(c.data()));
    for (int turn = 0; turn != 60'000 && cell.load() != usual_depth; ++turn)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    CHECK(cell.load() == usual_depth);
}

TEST_CASE("memory that is freed under queued work is not reused until it ends", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_i8_k);
    Operand const a = some(format, 300), b = some(format, 301);

    // Each turn frees its inputs at once, and the next blanks whatever memory it is given.
    std::vector<GpuBuffer> results;
    for (int turn = 0; turn != 10; ++turn) results.push_back(gpu.queue_packed(a, gpu.pack(b)));
    gpu.synchronize();
    Reference const reference(a, b, Values::exact);
    for (GpuBuffer const &c : results) CHECK(reference.judge(c.cells(format)) == "");
}

TEST_CASE("freeing a stream waits for its work", "[once]") {
    Format const &format = format_of(nk_i8_k);
    Operand const a = some(format, 300);
    GpuBuffer const c = [&] {
        Gpu const gpu;
        return gpu.queue_packed(a, gpu.pack(a));
    }();
    Cells const cells = c.cells(format);
    CHECK(Reference(a, a, Values::exact).judge(cells) == "");
}

TEST_CASE("a null stream is the default one, and cannot be freed", "[once]") {
    need_device();
    Format const &format = format_of(nk_i8_k);
    Operand const vectors = some(format, 70);
    GpuBuffer const source(vectors), result(70, 280);
    CHECK(nk_vulkan_stream_free(nullptr) == nk_success_k);
    succeed(format.symmetric(source.data(), 70, usual_depth, source.stride(), result.data(), result.stride(), 0, 70,
                             nullptr, 0, vulkan | nk_cap_cpus_k));
    succeed(nk_stream_synchronize_best(vulkan, nullptr));
    CHECK(Reference(vectors, vectors, Values::exact).judge_triangle(result.cells(format)) == "");
}

TEST_CASE("threads may share a stream or have their own", "[once]") {
    Gpu const shared;
    auto const work = [&](std::size_t thread) {
        Gpu const own;
        Gpu const &gpu = thread % 2 ? own : shared;
        Format const &format = format_of(thread < 2 ? nk_i8_k : nk_f16_k);
        std::string faults;
        for (std::size_t turn = 0; turn != 20; ++turn)
            faults += gpu.judge_packed(some(format, 48 + thread), some(format, 40 + turn));
        return faults;
    };
    std::array<std::future<std::string>, 4> threads;
    for (std::size_t thread = 0; thread != threads.size(); ++thread)
        threads[thread] = std::async(std::launch::async, work, thread);
    for (auto &thread : threads) CHECK(thread.get() == "");
}
