// The bytes of a Vulkan pack, and who may read them.
#include "ir/spec/pack.hpp"
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

#include <cstring>

using namespace nkjit;
using namespace nkjit::test;

namespace {

/// The pack that docs/packs.md describes, for exact values.
std::vector<std::uint8_t> documented_pack(Operand const &b) {
    Format const &format = *b.format;
    std::size_t const group = 16 / format.bytes, steps = (b.depth + group - 1) / group;
    std::size_t const field = 64 * format.result_bytes, codes = field * (format.is_float() ? 1 : 2);
    std::size_t const panel_bytes = codes + steps * 64 * 16;
    std::vector<std::uint8_t> pack(128 + (b.rows + 63) / 64 * panel_bytes);

    spec::PackHeader const header{.dtype = static_cast<std::uint32_t>(format.dtype),
                                  .capability = vulkan,
                                  .columns = b.rows,
                                  .depth = b.depth,
                                  .layout = {64, static_cast<std::uint16_t>(group)}};
    std::memcpy(pack.data(), &header, sizeof(header));

    auto const put_result = [&](std::uint8_t *place, double value) {
        auto const single = static_cast<float>(value);
        auto const integer = static_cast<std::int64_t>(value);
        if (!format.is_float())
            std::memcpy(place, &integer, 4);
        else
            std::memcpy(place, format.result_bytes == 8 ? static_cast<void const *>(&value) : &single,
                        format.result_bytes);
    };
    for (std::size_t column = 0; column != b.rows; ++column) {
        std::uint8_t *const panel = &pack[128 + column / 64 * panel_bytes];
        double norm = 0, sum = 0;
        for (std::size_t index = 0; index != b.depth; ++index) {
            std::uint32_t const code = b.at(column, index);
            norm += format.decode(code) * format.decode(code);
            sum += format.decode(code);
            std::memcpy(panel + codes + (index / group * 64 + column % 64) * 16 + index % group * format.bytes, &code,
                        format.bytes);
        }
        put_result(panel + column % 64 * format.result_bytes, norm);
        if (!format.is_float()) put_result(panel + field + column % 64 * format.result_bytes, sum);
    }
    return pack;
}

void check_pack(Gpu const &gpu, Operand const &b, std::vector<Range> const &windows = {Range{}}) {
    GpuPack const pack = gpu.pack(b, windows);
    gpu.synchronize();
    std::vector<std::uint8_t> const got = pack.buffer.fetch().bytes(), wanted = documented_pack(b);
    CAPTURE(b.rows, b.depth, windows.size());
    REQUIRE(got.size() == wanted.size());
    std::size_t const first_wrong_byte = std::ranges::mismatch(got, wanted).in1 - got.begin();
    REQUIRE(first_wrong_byte == got.size());
}

} // namespace

TEST_CASE("a pack has the documented bytes, whatever its windows", "[each]") {
    Gpu const gpu;
    for_each_served_format([&](Format const &format) {
        for (std::size_t const depth : {0, 1, 16, 33, 141})
            for (std::size_t const columns : {0, 1, 64, 77}) check_pack(gpu, some(format, columns, depth));
        check_pack(gpu, some(format, 200), {{130, 999}, {13, 64}, {5, 5}, {0, 13}, {65, 130}, {64, 65}});
        check_pack(gpu, some(format, 2, 140'001));
    });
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
