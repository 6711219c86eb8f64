// How often the library compiles, and what it asks of the thread and process that call it.
#include "ir/spec/key.hpp"
#include "tests/support/allocations.hpp"
#include "tests/support/caller.hpp"
#include "tests/support/fresh_process.hpp"

#include <catch2/catch.hpp>

#include <fstream>
#include <future>
#include <latch>

using namespace nkjit;
using namespace nkjit::test;

namespace {

/// Packs and multiplies, and throws unless the product is right.
void multiply(std::size_t rows, std::size_t depth, nk_dtype_t dtype = nk_bf16_k) {
    Operand const a = Operand::random(format_of(dtype), rows, depth, Values::exact, 14),
                  b = Operand::random(format_of(dtype), 35, depth, Values::exact, 15);
    std::string const fault = Reference(a, b, Values::exact).judge(Caller{.with_workspace = false}.packed(a, b));
    if (!fault.empty()) throw std::runtime_error(fault);
}

} // namespace

TEST_CASE("a sweep of 4096 row counts compiles at most 8 products") {
    auto const log = in_fresh_process({}, [] {
        Format const &format = format_of(nk_i8_k);
        Pack const pack = Caller{}.pack({&format, 4, 4});
        std::vector<std::int8_t> const a(std::size_t{4096} * 4);
        std::vector<std::int32_t> c(a.size());
        for (std::size_t rows = 1; rows <= 4096; ++rows)
            succeed(format.packed(a.data(), pack.buffer.data(), c.data(), rows, 4, 4, 4, 16, nullptr, 0, nk_cap_any_k));
    });
    if (!log) return;
    CHECK(log->count("compiled dots_packed i8") == spec::row_classes.size() - 1);
    CHECK(log->count("compiled dots_packed i8") <= 8);
    CHECK_THAT(log->text,
               Catch::Matches(R"(numkong-jit: compiled dots_pack i8 \w+, any shape in \d+\.\d ms, \d+ bytes\n[^]*)"));
}

TEST_CASE("a sweep of 1000 depths compiles at most 64 kernels, and then the generic one serves") {
    auto const log = in_fresh_process({}, [] {
        for (std::size_t depth = 1; depth <= 1000; ++depth) multiply(2, depth);
        multiply(50, 1);
        multiply(2, 1);
        multiply(2, 1, nk_u8_k); // Each dtype has an allowance of its own.
    });
    if (!log) return;
    CHECK(log->count("compiled dots_packed bf16") == spec::max_specialisations + 1);
    CHECK(log->count("any shape") == 3); // Two packers and the product.
    CHECK(log->count("numkong-jit: compiled") <= 64);
}

TEST_CASE("threads that miss together compile once") {
    auto const log = in_fresh_process({}, [] {
        constexpr int threads = 8;
        std::latch start(threads);
        std::array<std::future<void>, threads> calls;
        for (int index = 0; index != threads; ++index)
            calls[index] = std::async(std::launch::async, [&, index] {
                start.arrive_and_wait();
                multiply(9, 20 + index % 2);
            });
        for (std::future<void> &call : calls) call.get();
    });
    if (log) CHECK(log->count("numkong-jit: compiled") == 3);
}

TEST_CASE("a forked child keeps its parent's kernels and compiles its own") {
    auto const log = in_fresh_process({}, [] {
        multiply(9, 20);
        CHECK(passes_in_fork([] {
            multiply(9, 20);
            multiply(9, 21);
        }));
    });
    if (log) CHECK(log->count("numkong-jit: compiled") == 3);
}

TEST_CASE("a child forked while another thread compiles can compile") {
    in_fresh_process({}, [] {
        format_of(nk_bf16_k); // The test's own first-use lock is not what is under test.
        auto busy = std::async(std::launch::async, [] {
            for (std::size_t depth = 1; depth != 12; ++depth) multiply(9, depth);
        });
        for (int forks = 0; forks != 3; ++forks) {
            busy.wait_for(std::chrono::milliseconds(10));
            CHECK(passes_in_fork([] { multiply(9, 100); }));
        }
        busy.get();
    });
}

TEST_CASE("a thread with a 256 KiB stack can call on a cold cache") {
    in_fresh_process({}, [] {
        on_small_stack([] {
            for (Format const &format : formats()) {
                multiply(60, 3008, format.dtype);
                Caller{.with_workspace = false, .metric = format.measures.back().metric}.symmetric({&format, 70, 3008});
            }
        });
    });
}

TEST_CASE("a warm call allocates nothing, even on a new thread") {
    std::vector<nk_f32_t> const a(std::size_t{40} * 30);
    std::vector<nk_f64_t> c(std::size_t{40} * 40);
    Buffer const pack(1, 1 << 16);
    auto const allocations_of_calls = [&] {
        std::size_t const before = allocation_count();
        succeed(nk_dots_pack_f32_best(a.data(), 40, 30, 120, pack.data(), 0, 40, nk_cap_any_k, nullptr));
        succeed(nk_dots_packed_f32_best(a.data(), pack.data(), c.data(), 40, 40, 30, 120, 320, nullptr, 0, nk_cap_any_k,
                                        nullptr));
        succeed(
            nk_dots_symmetric_f32_best(a.data(), 40, 30, 120, c.data(), 320, 0, 40, nullptr, 0, nk_cap_any_k, nullptr));
        return allocation_count() - before;
    };
    in_fresh_process({}, [&] {
        REQUIRE(allocations_of_calls() > 0); // The counter works.
        CHECK(std::async(std::launch::async, allocations_of_calls).get() == 0);
    });
}

TEST_CASE("LLVM is loaded by the first miss, and no page is writable and executable") {
    auto const mappings = [] {
        std::ifstream file("/proc/self/maps");
        return Log{{std::istreambuf_iterator<char>(file), {}}};
    };
    in_fresh_process({}, [&] {
        nk_size_t bytes = 0;
        succeed(nk_dots_pack_size_bf16_best(1, 1, nk_cap_any_k, &bytes));
        CHECK(mappings().count("numkong_jit_compiler") == 0);
        multiply(9, 20);
        CHECK(mappings().count("numkong_jit_compiler") > 0);
        CHECK(mappings().count(" rwx") == 0);
    });
}
