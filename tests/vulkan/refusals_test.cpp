// What a Vulkan call refuses. Each refusal names its argument and writes nothing.
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

using namespace nkjit::test;

namespace {

/// Valid calls, for a test to spoil.
struct Calls {
    Gpu gpu;
    Format const &format = format_of(nk_bf16_k);
    Verbs verbs{format};
    Operand operand = some(format, 50);
    GpuBuffer input_buffer{operand}, output_buffer{50, 200, 4};
    GpuPack blank_pack = gpu.pack(operand, {});

    std::uint8_t *input = input_buffer.data(), *output = output_buffer.data(), *packed = blank_pack.buffer.data();
    std::size_t rows = 50, columns = 50, depth = usual_depth;
    std::size_t input_stride = input_buffer.stride(), output_stride = output_buffer.stride();
    nk_stream_t stream = gpu.stream();

    nk_status_t pack() const { return verbs.pack(input, columns, depth, input_stride, packed, 0, columns, stream); }
    nk_status_t product() const {
        return verbs.packed(input, packed, output, rows, columns, depth, input_stride, output_stride, nullptr, 0,
                            stream);
    }
    nk_status_t symmetric() const {
        return verbs.symmetric(input, rows, depth, input_stride, output, output_stride, 0, rows, nullptr, 0, stream);
    }
    nk_status_t shape() const {
        nk_size_t ignored = 0;
        return verbs.packed_shape(packed, &ignored, &ignored, stream);
    }

    void refused(nk_status_t got, nk_status_t wanted, std::string const &opening) const {
        CHECK(got == wanted);
        CHECK_THAT(nk_jit_last_error(), Catch::StartsWith(opening));
        wrote_nothing();
    }
    void wrote_nothing() const {
        gpu.synchronize();
        CHECK(output_buffer.fetch().is_blank());
        CHECK(blank_pack.buffer.fetch().is_blank());
    }

    // `rest` follows the name that each verb has for the operand or its stride.
    void input_refused(nk_status_t wanted, std::string const &rest) const {
        refused(pack(), wanted, "b" + rest);
        refused(product(), wanted, "a" + rest);
        refused(symmetric(), wanted, rest.starts_with('_') ? rest.substr(1) : "vectors" + rest);
    }
    void output_refused(nk_status_t wanted, std::string const &rest) const {
        refused(product(), wanted, "c" + rest);
        refused(symmetric(), wanted, "result" + rest);
    }
    void pack_refused(nk_status_t wanted, std::string const &rest) const {
        for (auto const call : {&Calls::pack, &Calls::product, &Calls::shape})
            refused((this->*call)(), wanted, "b_packed" + rest);
    }
};

} // namespace

TEST_CASE_METHOD(Calls, "misaligned pointers and strides are refused", "[once]") {
    SECTION("input") {
        input += 8;
        input_refused(nk_misaligned_k, " is 0x");
    }
    SECTION("input stride") {
        input_stride -= 8;
        input_refused(nk_misaligned_k, "_stride is ");
    }
    SECTION("pack") {
        packed += 8;
        pack_refused(nk_misaligned_k, " is 0x");
    }
    SECTION("output") {
        output += 2;
        output_refused(nk_misaligned_k, " is 0x");
    }
    SECTION("output stride") {
        output_stride -= 2;
        output_refused(nk_misaligned_k, "_stride is ");
    }
}

TEST_CASE_METHOD(Calls, "a lone row may have any stride", "[once]") {
    rows = input_stride = output_stride = 1;
    succeed(symmetric());
    gpu.synchronize();
    Operand const row = operand.slice(0, 1);
    CHECK(Reference(row, row, Values::exact).judge(output_buffer.cells(format).slice({0, 1}, {0, 1})) == "");
}

TEST_CASE_METHOD(Calls, "memory that is not the device's is refused", "[once]") {
    Buffer const host(1, 1 << 16);
    bool const is_freed = GENERATE(false, true);
    std::uint8_t *const foreign = is_freed ? GpuBuffer(1, 1 << 16).data() : host.data();
    SECTION("input") {
        input = foreign;
        input_refused(nk_device_memory_mismatch_k, " is at 0x");
    }
    SECTION("pack") {
        packed = foreign;
        pack_refused(nk_device_memory_mismatch_k, " is at 0x");
    }
    SECTION("output") {
        output = foreign;
        output_refused(nk_device_memory_mismatch_k, " is at 0x");
    }
}

TEST_CASE_METHOD(Calls, "an operand that runs past its allocation is refused", "[once]") {
    SECTION("input") {
        input_stride += 64;
        input_refused(nk_device_memory_mismatch_k, " needs ");
    }
    SECTION("pack") {
        packed += 2048;
        refused(pack(), nk_device_memory_mismatch_k, "b_packed needs ");
        refused(product(), nk_device_memory_mismatch_k, "b_packed needs ");
    }
    SECTION("output") {
        output_stride += 64;
        output_refused(nk_device_memory_mismatch_k, " needs ");
    }
    SECTION("by one byte") {
        std::size_t const bytes = (rows - 1) * output_stride + 200;
        for (std::size_t const given : {bytes - 1, bytes}) {
            void *memory = nullptr;
            succeed(nk_memory_allocate_unified_best(given, &memory, vulkan, stream));
            output = static_cast<std::uint8_t *>(memory);
            CHECK(symmetric() == (given == bytes ? nk_success_k : nk_device_memory_mismatch_k));
            succeed(nk_memory_free_unified_best(memory, given, vulkan, stream));
        }
    }
}

TEST_CASE_METHOD(Calls, "the rules of every device hold on Vulkan", "[once]") {
    SECTION("null pointers") {
        packed = nullptr;
        pack_refused(nk_unexpected_dimensions_k, " is null");
    }
    SECTION("a short stride") {
        input_stride = 16;
        input_refused(nk_unexpected_dimensions_k, "_stride is 16");
    }
    SECTION("too great a depth") {
        depth = (std::size_t{1} << 30) + 1;
        refused(product(), nk_unexpected_dimensions_k, "depth is ");
    }
    SECTION("a pack whose size overflows") {
        columns = NUMKONG_SIZE_MAX;
        refused(product(), nk_unexpected_dimensions_k, "columns is ");
    }
    SECTION("no rows") {
        rows = 0;
        CHECK(product() == nk_success_k);
        CHECK(symmetric() == nk_success_k);
        wrote_nothing();
    }
}

TEST_CASE_METHOD(Calls, "a stream that was freed or never made is refused", "[once]") {
    stream = GENERATE(false, true) ? Gpu().stream() : static_cast<void *>(&rows);
    for (auto const call : {&Calls::pack, &Calls::product, &Calls::symmetric, &Calls::shape})
        refused((this->*call)(), nk_missing_gpu_k, "stream is 0x");
    refused(nk_stream_synchronize_best(vulkan, stream), nk_missing_gpu_k, "stream is 0x");
    refused(nk_vulkan_stream_free(stream), nk_missing_gpu_k, "stream is 0x");
}

TEST_CASE("scales that the device cannot reach are refused", "[once]") {
    Gpu const gpu;
    Format const &format = format_of(nk_nvfp4_k);
    Operand operand = some(format, 50);
    operand.tensor_scale = 2;
    GpuOperand vectors(operand);
    GpuBuffer const result(50, 200, 4);
    nk_nvfp4_cref_t &reference = vectors.reference;
    Buffer const host(1, 4096);

    nk_status_t wanted = nk_device_memory_mismatch_k;
    std::string opening;
    SECTION("the host's scales") { reference.scales = host.data(), opening = "vectors->scales is at 0x"; }
    SECTION("too few scales") { reference.scales += 1200, opening = "vectors->scales needs "; }
    SECTION("the host's tensor scale") {
        reference.tensor_scale = &*operand.tensor_scale, opening = "vectors->tensor_scale is at 0x";
    }
    SECTION("a misaligned tensor scale") {
        reference.tensor_scale = reinterpret_cast<float const *>(reference.scales);
        wanted = nk_misaligned_k, opening = "vectors->tensor_scale is 0x";
    }
    SECTION("misaligned codes") {
        reference.elements += 8, wanted = nk_misaligned_k, opening = "vectors->elements is 0x";
    }
    CHECK(Verbs(format).symmetric(vectors.data(), 50, operand.depth, vectors.stride(), result.data(), result.stride(),
                                  0, 50, nullptr, 0, gpu.stream()) == wanted);
    CHECK_THAT(nk_jit_last_error(), Catch::StartsWith(opening));
    gpu.synchronize();
    CHECK(result.fetch().is_blank());
}

TEST_CASE("f32 and f64 are refused by a device with no f64", "[each]") {
    Gpu const gpu(GENERATE(Metric::dots, Metric::angulars));
    Format const &format = format_of(GENERATE(nk_f32_k, nk_f64_k));
    if (device_serves(format)) return;
    auto const says_why = Catch::Matches("missing_kernel: .*has no f64");
    CHECK_THROWS_WITH(gpu.pack(some(format, 3)), says_why);
    CHECK_THROWS_WITH(gpu.packed(some(format, 3), gpu.pack(some(format, 3), {})), says_why);
    CHECK_THROWS_WITH(gpu.symmetric(some(format, 3)), says_why);
}
