// Misses when the compiler is forbidden, absent, broken or slow. The library looks for its plug-in beside itself, so
// these run a copy of it from a folder that has none, or one that has stub_compiler.cpp.
#include "tests/support/caller.hpp"
#include "tests/support/fresh_process.hpp"

#include <catch2/catch.hpp>

#include <future>
#include <thread>

#include <sys/socket.h>
#include <unistd.h>

using namespace nkjit::test;

namespace {

constexpr char const *without_compiler = "LD_LIBRARY_PATH=" NKJIT_LIBRARY_COPIES "/alone";
constexpr char const *with_stub = "LD_LIBRARY_PATH=" NKJIT_LIBRARY_COPIES "/stubbed";

nk_status_t pack_into(Buffer const &pack, nk_dtype_t dtype) {
    std::array<std::uint32_t, 4> const b{};
    return format_of(dtype).pack(b.data(), 1, b.size(), 0, pack.data(), 0, 1, nk_cap_any_k);
}

void pack_once(nk_dtype_t dtype) { succeed(pack_into({1, 4096}, dtype)); }

/// Twice, since a failure must leave the cache fit for the next call.
void require_refusal(nk_dtype_t dtype, nk_status_t status, std::string const &words) {
    for (int attempt = 0; attempt != 2; ++attempt) {
        Buffer const pack(1, 4096);
        REQUIRE(pack_into(pack, dtype) == status);
        REQUIRE_THAT(nk_jit_last_error(), Catch::Contains(words));
        REQUIRE(pack.is_blank());
    }
}

/// A thread that is held inside the stub compiler until release().
class StalledMiss {
  public:
    StalledMiss() {
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets_.data()) == 0);
        setenv("NKJIT_TEST_SOCKET", std::to_string(sockets_[1]).c_str(), 1);
        call_ = std::async(std::launch::async, pack_once, nk_u8_k);
        char byte = 0;
        REQUIRE(read(sockets_[0], &byte, 1) == 1);
    }

    bool resume() const { return write(sockets_[0], "", 1) == 1; }

    void release() {
        REQUIRE(resume());
        call_.get();
    }

  private:
    std::array<int, 2> sockets_{};
    std::future<void> call_;
};

} // namespace

TEST_CASE("NUMKONG_JIT_COMPILE=never refuses a miss, and the refusal is logged") {
    auto const log = in_fresh_process({"NUMKONG_JIT_COMPILE=never"}, [] {
        require_refusal(nk_bf16_k, nk_missing_kernel_k, "NUMKONG_JIT_COMPILE is never");
    });
    if (!log) return;
    CHECK(log->count("numkong-jit: compiled") == 0);
    CHECK(log->count("numkong-jit: error missing_kernel: NUMKONG_JIT_COMPILE is never") == 2);
}

TEST_CASE("the library is silent unless asked") {
    auto const log = in_fresh_process({with_stub, "NUMKONG_JIT_LOG="}, [] {
        pack_once(nk_bf16_k);
        nk_cpu_capabilities_enabled(nullptr);
    });
    if (log) CHECK(log->count("numkong-jit:") == 0);
}

TEST_CASE("a missing compiler is reported with the path that was tried") {
    in_fresh_process({without_compiler},
                     [] { require_refusal(nk_bf16_k, nk_missing_library_k, "alone/libnumkong_jit_compiler.so"); });
}

TEST_CASE("a compiler that fails or gives a bad image is reported") {
    in_fresh_process({with_stub}, [] {
        require_refusal(nk_f16_k, nk_missing_kernel_k, "the stub refuses");
        require_refusal(nk_f32_k, nk_missing_kernel_k, "cannot be loaded");
        pack_once(nk_bf16_k);
    });
}

TEST_CASE("the compiler is found after a relative load and a change of folder") {
    REQUIRE(chdir(NKJIT_LIBRARY_COPIES) == 0);
    in_fresh_process({"LD_LIBRARY_PATH=stubbed"}, [] {
        REQUIRE(chdir("/") == 0);
        require_refusal(nk_f16_k, nk_missing_kernel_k, "the stub refuses");
    });
}

TEST_CASE("a hit does not wait for another thread's compile") {
    in_fresh_process({with_stub}, [] {
        pack_once(nk_bf16_k);
        StalledMiss miss;
        pack_once(nk_bf16_k);
        miss.release();
    });
}

TEST_CASE("exit waits for a compile under way, and then refuses misses") {
    auto const log = in_fresh_process({with_stub}, [] {
        static StalledMiss *miss = nullptr;
        static Buffer const *const pack = new Buffer(1, 4096);
        format_of(nk_i8_k); // So that its table outlives the handler.
        std::atexit([] {
            if (pack_into(*pack, nk_i8_k) != nk_missing_library_k) std::_Exit(EXIT_FAILURE);
        });
        miss = new StalledMiss;
        std::thread([] {
            std::this_thread::sleep_for(std::chrono::milliseconds(300));
            miss->resume();
        }).detach();
    });
    if (!log) return;
    CHECK(log->count("numkong-jit: compiled") == 1);
    CHECK(log->count("the process is exiting") == 1);
}

TEST_CASE("a fork in the middle of a compile gives a child that can compile") {
    in_fresh_process({with_stub}, [] {
        StalledMiss miss;
        auto forked = std::async(std::launch::async, passes_in_fork, [] { pack_once(nk_i8_k); });
        forked.wait_for(std::chrono::milliseconds(100)); // Lets the fork begin. Either order must pass.
        miss.release();
        CHECK(forked.get());
    });
}
