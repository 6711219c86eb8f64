// Machines with no Vulkan, drivers that fail, and the life of a process. Each needs a process of its own.
#include "tests/support/fresh_process.hpp"
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

#include <thread>

#include <pthread.h>

using namespace nkjit::test;

namespace {

/// The setting under which the library finds the stand-in for the loader that is in `folder`.
std::string loader(std::string const &folder) {
    char const *const others = std::getenv("LD_LIBRARY_PATH");
    return "LD_LIBRARY_PATH=" NKJIT_TEST_FOLDER "/" + folder + (others ? std::string(":") + others : "");
}

/// One of those that faulty_loader.cpp knows.
void set_fault(char const *name) { setenv("NKJIT_TEST_FAULT", name, 1); }

/// in_fresh_process(), where there is a device. The validation layer must have nothing to say there either.
std::optional<Log> with_device(std::vector<std::string> const &environment, std::function<void()> const &body) {
    if (!is_fresh_process()) need_device();
    std::optional<Log> log = in_fresh_process(environment, body);
    if (log) CHECK_THAT(log->text, !Catch::Contains("Validation "));
    return log;
}

void check_no_device(std::string const &reason) {
    auto const check = [&](nk_status_t status) {
        CHECK(status == nk_missing_gpu_k);
        CHECK_THAT(nk_jit_last_error(), Catch::StartsWith("there is no vulkan device") && Catch::Contains(reason));
    };
    nk_size_t count = 1;
    nk_capability_t compiled = 1, enabled = 1, chosen = 1;
    void *stream = &count, *memory = &count;
    nk_kernel_punned_t kernel = nullptr;
    check(nk_vulkan_count_devices(&count));
    check(nk_vulkan_capabilities_compiled(&compiled));
    check(nk_vulkan_capabilities_enabled(0, &enabled));
    check(nk_vulkan_stream_init(0, &stream));
    check(nk_memory_allocate_unified_best(1, &memory, vulkan, nullptr));
    check(nk_dots_find_kernel(nk_kernel_dots_packed_k, nk_i8_k, vulkan, &kernel, &chosen));
    CHECK(!(count || compiled || enabled || chosen || stream || memory));

    nk_allocator_t allocator{};
    std::array<char, 64> text{};
    Format const &format = format_of(nk_i8_k);
    check(nk_vulkan_stream_free(nullptr));
    check(nk_stream_synchronize_best(vulkan, nullptr));
    check(nk_allocator_init_device_best(&allocator, vulkan));
    check(nk_jit_device_name(vulkan, 0, text.data(), text.size()));
    check(format.pack_size(1, 1, vulkan, &count));
    check(format.packed(&count, &count, &count, 1, 1, 1, 1, 4, nullptr, 0, vulkan));
}

void check_a_product(Gpu const &gpu) {
    Operand const a = some(format_of(nk_i8_k), 1), b = some(format_of(nk_i8_k), 70);
    if (std::string const fault = gpu.judge_packed(a, b); !fault.empty()) throw std::runtime_error(fault);
}

} // namespace

TEST_CASE("CPU calls never open the Vulkan loader", "[host]") {
    in_fresh_process({}, [] {
        Operand const a = some(format_of(nk_i8_k), 3);
        Caller{}.packed(a, a);
        CHECK(!is_loaded("libvulkan"));
    });
}

TEST_CASE("with no Vulkan loader there is no device", "[host]") {
    in_fresh_process({loader("unloadable")}, [] { check_no_device("the Vulkan loader cannot be opened"); });
}

TEST_CASE("with no Vulkan driver there is no device", "[host]") {
    std::string const absent = NKJIT_TEST_FOLDER "/absent.json";
    in_fresh_process({"VK_ICD_FILENAMES=" + absent, "VK_DRIVER_FILES=" + absent}, [] { check_no_device(""); });
}

TEST_CASE("a malformed description of the device is reported", "[host]") {
    in_fresh_process({"NUMKONG_JIT_VULKAN_DEVICE=f64,dot5"}, [] { check_no_device("malformed: 'dot5'"); });
}

TEST_CASE("a device that lacks a need is passed over, with the reason", "[once]") {
    with_device({loader("faulty"), "NKJIT_TEST_FAULT=no_int64"}, [] { check_no_device("lacks shaderInt64"); });
}

TEST_CASE("a device of Vulkan 1.2 serves through extensions", "[once]") {
    with_device({loader("faulty"), "NKJIT_TEST_FAULT=version_1_2"}, [] {
        CHECK_THAT(device_features(), Catch::Contains("dot4") && !Catch::Contains("subgroup=0"));
        check_a_product(Gpu());
    });
}

TEST_CASE("a grid is dispatched in slices that the device allows", "[once]") {
    with_device({loader("faulty"), "NKJIT_TEST_FAULT=small_grids"}, [] {
        Gpu const gpu;
        Operand const a = some(format_of(nk_i8_k), 600);
        CHECK(gpu.judge_packed(a, a) == "");
        CHECK(gpu.judge_symmetric(a) == "");
    });
}

TEST_CASE("a driver's failures are statuses", "[once]") {
    with_device({loader("faulty")}, [] {
        Gpu const gpu;
        set_fault("no_pipelines");
        CHECK_THROWS_WITH(check_a_product(gpu), Catch::StartsWith("device_code_mismatch"));
        set_fault("");
        check_a_product(gpu);

        // Small allocations come from the pool, so they do not notice.
        set_fault("no_memory");
        void *memory = nullptr;
        CHECK(nk_memory_allocate_unified_best(64 << 20, &memory, vulkan, nullptr) == nk_bad_alloc_k);
        set_fault("");
        GpuBuffer const kept(1, 1);
        set_fault("no_memory");
        for (int turn = 0; turn != 1000; ++turn) REQUIRE(GpuBuffer(1, 1 << 16).data());

        set_fault("lost");
        auto const says_lost = Catch::Matches("missing_gpu: .*the device was lost");
        CHECK_THROWS_WITH(check_a_product(gpu), says_lost);
        set_fault("");
        CHECK_THROWS_WITH(gpu.synchronize(), says_lost);
        CHECK_THROWS_WITH(check_a_product(gpu), says_lost);
    });
}

TEST_CASE("a kernel is compiled once for all of a device's streams", "[once]") {
    std::optional<Log> const log = with_device({}, [] {
        check_a_product(Gpu());
        setenv("NUMKONG_JIT_COMPILE", "never", 1);
        check_a_product(Gpu());
        CHECK_THROWS_WITH(Gpu().symmetric(some(format_of(nk_i8_k), 3)), Catch::StartsWith("missing_kernel"));
    });
    if (!log) return;
    CHECK(log->count("numkong-jit: compiled") == 2);
    CHECK(log->count("compiled dots_packed i8 vulkan, 1 row") == 1);
}

TEST_CASE("the first Vulkan calls fit a small stack", "[once]") {
    with_device({}, [] {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, 256 << 10);
        auto const run = [](void *) -> void * {
            check_a_product(Gpu());
            return nullptr;
        };
        pthread_t thread{};
        REQUIRE(pthread_create(&thread, &attributes, run, nullptr) == 0);
        pthread_join(thread, nullptr);
    });
}

TEST_CASE("a forked child is refused the device, and keeps the CPU", "[once]") {
    Gpu const gpu;
    check_a_product(gpu);
    CHECK(passes_in_fork([&] {
        if (nk_stream_synchronize_best(vulkan, gpu.stream()) != nk_missing_gpu_k) throw std::runtime_error("served");
        Operand const a = some(format_of(nk_i8_k), 3);
        Caller{}.packed(a, a);
    }));
    check_a_product(gpu);
}

TEST_CASE("a process may exit with work queued and a thread still calling", "[once]") {
    with_device({}, [] {
        // This runs after the library's own handlers, as a global object's destructor would.
        std::atexit([] {
            if (nk_stream_synchronize_best(vulkan, nullptr) != nk_missing_gpu_k) std::_Exit(EXIT_FAILURE);
        });
        Operand const a = some(format_of(nk_i8_k), 1000);
        static auto const *const gpu = new Gpu;
        std::thread([] {
            for (void *memory = nullptr;; nk_memory_free_unified_best(memory, 64 << 20, vulkan, nullptr))
                nk_memory_allocate_unified_best(64 << 20, &memory, vulkan, nullptr);
        }).detach();
        gpu->queue_packed(a, gpu->pack(a));
    });
}
