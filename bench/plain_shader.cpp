#include "bench/plain_shader.hpp"

#include "bench/vulkan_harness.hpp"

#include <cstring>

namespace nkjit::bench {
namespace {

// glslang writes each module as a list of words.
constexpr std::uint32_t bf16_module[]{
#include "plain_bf16.inc"
};
constexpr std::uint32_t f16_module[]{
#include "plain_f16.inc"
};
constexpr std::uint32_t f32_module[]{
#include "plain_f32.inc"
};
constexpr std::uint32_t i8_module[]{
#include "plain_i8.inc"
};
constexpr std::uint32_t u8_module[]{
#include "plain_u8.inc"
};

std::span<std::uint32_t const> module_for(spec::Dtype const &dtype) {
    using Form = std::pair<spec::Dtype const *, std::span<std::uint32_t const>>;
    for (auto const &[served, words] :
         {Form{&spec::bf16, bf16_module}, Form{&spec::f16, f16_module}, Form{&spec::f32, f32_module},
          Form{&spec::i8, i8_module}, Form{&spec::u8, u8_module}})
        if (*served == dtype) return words;
    throw std::runtime_error("the plain shader has no form for " + std::string(dtype.name));
}

constexpr std::uint64_t workgroup_columns = 64, word_bytes = 4;

/// Copies `rows` rows of an operand so that word w of row r is word `r * row_step + w * word_step` of `target`.
void place(measure::Problem const &problem, measure::Matrix const &source, std::uint64_t rows,
           std::span<std::byte> target, std::uint64_t row_step, std::uint64_t word_step) {
    std::uint64_t const row_bytes = problem.dtype.bytes(problem.shape.depth);
    std::memset(target.data(), 0, target.size());
    for (std::uint64_t row = 0; row != rows; ++row)
        for (std::uint64_t byte = 0; byte < row_bytes; byte += word_bytes)
            std::memcpy(&target[row * row_step * word_bytes + byte * word_step],
                        source.codes.get() + row * source.stride + byte, std::min(word_bytes, row_bytes - byte));
}

measure::Contender plain_product(std::string const &name, measure::Problem const &problem, bool transposed) {
    measure::Shape const shape = problem.shape;
    std::uint64_t const words = (problem.dtype.bytes(shape.depth) + word_bytes - 1) / word_bytes;
    std::uint64_t const column_step = transposed ? 1 : words, word_step = transposed ? shape.columns : 1;
    std::uint64_t const c_row_bytes = problem.dtype.sum->bytes(shape.columns);
    auto const harness = std::make_shared<VulkanHarness>(VulkanJob{
        .device_name = common::list_gpus(problem.capability).at(0).name,
        .module = module_for(problem.dtype),
        .buffer_bytes = {shape.rows * words * word_bytes, shape.columns * words * word_bytes, shape.rows * c_row_bytes},
        .constants = {shape.columns, words, column_step, word_step},
        .workgroups = {(shape.columns + workgroup_columns - 1) / workgroup_columns, shape.rows}});
    place(problem, problem.a, shape.rows, harness->buffer(0), words, 1);
    place(problem, problem.b, shape.columns, harness->buffer(1), column_step, word_step);

    // Only the check pays for fetching C.
    problem.checked(measure::repeating(name, [&] {
        harness->run(1);
        for (std::uint64_t row = 0; row != shape.rows; ++row)
            std::memcpy(problem.c.get() + row * problem.result_stride(), &harness->buffer(2)[row * c_row_bytes],
                        c_row_bytes);
    }));
    return {name, [harness](std::uint64_t repeats) { harness->run(repeats); }};
}

} // namespace

std::vector<measure::Contender> plain_shader_products(std::string const &name, measure::Problem const &problem) {
    return {plain_product(name, problem, false), plain_product(name, problem, true)};
}

} // namespace nkjit::bench
