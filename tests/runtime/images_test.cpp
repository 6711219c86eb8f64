// Kernels that a call through the library does not readily reach, asked of the compiler directly: the generic forms,
// and those of capabilities that this machine lacks.
#include "runtime/compiler_link.hpp"
#include "runtime/image.hpp"
#include "runtime/os/features.hpp"
#include "tests/support/caller.hpp"

#include <catch2/catch.hpp>

using namespace nkjit;
using namespace nkjit::test;

namespace {

Image compile(spec::Key const &key) {
    CompilerResult const result = ask_compiler({.key = key});
    if (result.status != CompilerResult::Status::ok) FAIL(spec::describe(key) << ": " << result.bytes);
    return {result.bytes, result.launches};
}

/// These features add nothing that the code generator would pick by itself, so a kernel whose multiply instruction does
/// not need them runs without them.
bool can_run(spec::Capability const &capability, spec::Dtype const &dtype) {
    spec::Features const only_on_request = spec::feature::avxvnni | spec::feature::avx512vp2intersect;
    spec::Features const used =
        (capability.features & ~only_on_request) | spec::best_instruction(capability, dtype).needs;
    return spec::includes(os::detect_features(), used);
}

spec::OperandWords words(Buffer const &buffer, std::size_t rows) {
    return {reinterpret_cast<std::uintptr_t>(buffer.data()), buffer.stride(), rows};
}

struct GenericKernels {
    spec::Dtype const &dtype;
    spec::Capability const &capability;
    spec::PackLayout layout = spec::default_layout(capability, dtype);
    Image pack = compile(spec::generic_key(spec::Verb::dots_pack, dtype, capability, layout));
    Image packed = compile(spec::generic_key(spec::Verb::dots_packed, dtype, capability, layout));
    Image symmetric = compile(spec::generic_key(spec::Verb::dots_symmetric, dtype, capability, layout));

    void check(std::size_t rows, std::size_t columns, std::size_t depth) const {
        CAPTURE(rows, columns, depth);
        Format const &format = format_of(static_cast<nk_dtype_t>(dtype.code));
        Operand const a = Operand::random(format, rows, depth, Values::exact, 16),
                      b = Operand::random(format, columns, depth, Values::exact, 17);
        std::size_t const panel_count = (columns + layout.panel_columns - 1) / layout.panel_columns;
        Buffer const left = a.place(), right = b.place(), panels(panel_count, layout.panel_bytes(dtype, depth), {0});
        Buffer const c(rows, columns * format.result_bytes), result(rows, rows * format.result_bytes);
        Buffer const scratch(1, spec::least_scratch_bytes);

        spec::PackArguments const packing{words(right, columns), words(panels, columns), 0,
                                          panel_count * layout.panel_columns, depth};
        spec::ProductArguments const product{
            words(left, rows), words(panels, columns), words(c, rows), 0, rows, 0, columns, depth};
        spec::ProductArguments const triangle{
            words(left, rows), words(left, rows), words(result, rows), 0, rows, 0, rows, depth};
        pack.run(&packing, scratch.data(), scratch.size());
        packed.run(&product, scratch.data(), scratch.size());
        symmetric.run(&triangle, scratch.data(), scratch.size());

        REQUIRE(Reference(a, b, Values::exact).judge(Cells::read(format, c, rows, columns)) == "");
        REQUIRE(Reference(a, a, Values::exact).judge_triangle(Cells::read(format, result, rows, rows)) == "");
        REQUIRE((c.is_blank_outside_rows() && result.is_blank_outside_rows()));
    }
};

} // namespace

TEST_CASE("generic kernels compile for every capability, and are right wherever they can run") {
    for (spec::Capability const &capability : spec::capabilities)
        for (spec::Dtype const *dtype : spec::operand_dtypes) {
            std::string const name = std::string(dtype->name) + " on " + std::string(capability.name);
            INFO(name);
            GenericKernels const kernels{*dtype, capability};
            if (!can_run(capability, *dtype)) {
                WARN(name << " was compiled but not run");
                continue;
            }
            for (std::size_t rows = 1; rows != 14; ++rows) kernels.check(rows, rows * 11 - 10, rows * 3 - 3);
            kernels.check(100, 70, 4101);
        }
}

TEST_CASE("the loader refuses launches outside the image") {
    std::array const inside{spec::Launch{0}, spec::Launch{1}}, outside{spec::Launch{0}, spec::Launch{2}};
    CHECK(Image("\xC3\xC3", inside).entries().size() == 2);
    CHECK_THROWS_AS(Image("\xC3\xC3", outside), std::invalid_argument);
    CHECK_THROWS_AS(Image("\xC3\xC3", {}), std::invalid_argument);
}
