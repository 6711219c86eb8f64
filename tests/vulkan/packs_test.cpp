// The bytes of a Vulkan pack, and who may read them.
#include "tests/support/documented_pack.hpp"
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

using namespace nkjit::test;

namespace {

void check_pack(Gpu const &gpu, Operand const &b, std::vector<Range> const &windows = {Range{}}) {
    GpuPack const pack = gpu.pack(b, windows);
    gpu.synchronize();
    CAPTURE(b.rows, b.depth, windows.size());
    CHECK(difference(pack.buffer.fetch().bytes(), documented_pack(b, exact_norms(b), vulkan, 128 / b.format->bits())) ==
          "");
}

void check_packs(Format const &format, Gpu const &gpu) {
    for (std::size_t const size : {0, 1, 16, 33, 141})
        for (std::size_t const columns : {0, 1, 64, 77}) check_pack(gpu, some(format, columns, size));
    check_pack(gpu, some(format, 200), {{130, 999}, {13, 64}, {5, 5}, {0, 13}, {65, 130}, {64, 65}});
    check_pack(gpu, some(format, 2, 140'001));
}

} // namespace

TEST_CASE("a pack has the documented bytes, whatever its windows", "[each]") { for_some_served_products(check_packs); }

TEST_CASE("every dtype's pack has the documented bytes", "[every]") {
    for_each_served_format([](Format const &format) { check_packs(format, Gpu()); });
}

TEST_CASE("only the window that starts at column 0 writes the header", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_i8_k);
    GpuPack const pack = gpu.pack(some(format, 70), {{1, 70}});
    nk_size_t columns = 0, depth = 0;
    CHECK(format.packed_shape(pack.buffer.data(), &columns, &depth, vulkan, gpu.stream()) == nk_pack_mismatch_k);
    CHECK(std::count(pack.buffer.data(), pack.buffer.data() + 128, Buffer::blank) == 128);
}

TEST_CASE("the shape reader waits for the pack, in any kind of memory", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_i8_k);
    for (AllocatorInit const init :
         {nk_allocator_init_unified_best, nk_allocator_init_device_best, nk_allocator_init_pinned_best}) {
        GpuPack const pack = gpu.pack(some(format, 70), {Range{}}, init);
        nk_size_t columns = 0, depth = 0;
        succeed(format.packed_shape(pack.buffer.data(), &columns, &depth, vulkan, gpu.stream()));
        CHECK(columns == 70);
        CHECK(depth == usual_depth);
        CHECK(format_of(nk_u8_k).packed_shape(pack.buffer.data(), &columns, &depth, vulkan, gpu.stream()) ==
              nk_pack_mismatch_k);
    }
}

TEST_CASE("the CPU and a GPU refuse each other's packs", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_i8_k);
    Operand const b = some(format, 70);
    GpuPack const pack = gpu.pack(b);
    gpu.synchronize();

    GpuBuffer const a(b), c(70, 280);
    nk_size_t columns = 0, depth = 0;
    CHECK(format.packed_shape(pack.buffer.data(), &columns, &depth, nk_cap_any_k, nullptr) == nk_pack_mismatch_k);
    CHECK(format.packed(a.data(), pack.buffer.data(), c.data(), 70, 70, usual_depth, a.stride(), c.stride(), nullptr, 0,
                        nk_cap_any_k) == nk_pack_mismatch_k);
    CHECK_THAT(nk_jit_last_error(), Catch::Contains("(vulkan), but capabilities selects the CPU"));
    CHECK(c.fetch().is_blank());

    succeed(format.pack(a.data(), 70, usual_depth, a.stride(), pack.buffer.data(), 0, 1, nk_cap_serial_k));
    CHECK(format.packed_shape(pack.buffer.data(), &columns, &depth, vulkan | nk_cap_serial_k, gpu.stream()) ==
          nk_pack_mismatch_k);
}
