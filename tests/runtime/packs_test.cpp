// The stored format, read here by the offsets that docs/packs.md gives rather than through ir/spec.
#include "tests/support/caller.hpp"
#include "tests/support/documented_pack.hpp"
#include "tests/support/scenarios.hpp"

#include <catch2/catch.hpp>

#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>

using namespace nkjit::test;

namespace {

constexpr std::size_t header_bytes = 128, capability_offset = 16, group_offset = 42;

std::uint64_t field(Bytes const &bytes, std::size_t offset, std::size_t size) {
    if (offset + size > bytes.size()) throw std::out_of_range("a field lies past the end of the pack");
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data() + offset, size);
    return value;
}

/// A norm is the dot of a column with itself, to the bit, but for the tensor scale.
std::vector<std::uint64_t> norms_by_product(Operand b, Caller const &caller) {
    b.tensor_scale.reset();
    Cells const products = caller.symmetric(b);
    std::vector<std::uint64_t> norms(b.rows);
    for (std::size_t row = 0; row != b.rows; ++row) norms[row] = products.at(row, row);
    return norms;
}

void check_documented(Format const &format, Caller const &caller, Operand const &b,
                      std::vector<std::uint64_t> const &norms) {
    CAPTURE(b.rows, b.depth);
    Pack const pack = caller.pack(b);
    Bytes const bytes = pack.buffer.bytes();
    CHECK(difference(bytes, documented_pack(b, norms, caller.mask, field(bytes, group_offset, 2))) == "");

    nk_size_t columns = 0, depth = 0;
    succeed(format.packed_shape(pack.buffer.data(), &columns, &depth, caller.mask, nullptr));
    REQUIRE(std::array{columns, depth} == std::array{b.rows, b.depth});
}

void require_same(Bytes const &got, Bytes const &wanted) { REQUIRE(difference(got, wanted) == ""); }

Operand rounded(Format const &format, std::size_t columns, unsigned seed) {
    return Operand::random(format, columns, format.depth(usual_depth), Values::rounded, seed);
}

Bytes read_file(std::filesystem::path const &path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

/// The matrix in every fixture. Changing it orphans them.
Operand fixture_matrix(Format const &format) {
    Operand b{&format, 3, format.block() ? 2 * format.block() : format.depth(5)};
    for (std::size_t index = 0; index != b.codes.size(); ++index) {
        auto const place = static_cast<double>(index);
        b.codes[index] = format.encode(format.is_plain() ? place * 3 - 20 : std::fmod(place * 5, 9) - 4);
    }
    for (std::size_t index = 0; index != b.scales.size(); ++index)
        b.scales[index] = format.encode_scale(static_cast<int>(index) - 2);
    if (format.dtype == nk_nvfp4_k) b.tensor_scale = 0.5F;
    return b;
}

} // namespace

TEST_CASE("a pack has the documented bytes", "[quick]") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        Caller const caller{mask};
        for (Operand const &b : {some(format, 64, 3), some(format, 129, 4501)})
            check_documented(format, caller, b, exact_norms(b));
        Operand const b = rounded(format, 70, 7);
        check_documented(format, caller, b, norms_by_product(b, caller));
    });
}

TEST_CASE("a pack's bytes do not depend on its windows", "[quick]") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        Operand const b = rounded(format, 150, 8);
        Bytes const whole = Caller{mask}.pack(b).buffer.bytes();
        std::vector<Range> one_by_one;
        for (std::size_t end = b.rows; end != 0; --end) one_by_one.push_back({end - 1, end});
        require_same(Caller{mask}.pack(b, one_by_one).buffer.bytes(), whole);
        require_same(
            Caller{mask, {0, 5, true}}.pack(b, {{64, 128}, {13, 64}, {128, 999}, {150, 150}, {0, 13}}).buffer.bytes(),
            whole);
    });
}

TEST_CASE("packing windows write disjoint bytes, so threads can share a pack", "[quick]") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        Operand const b = rounded(format, 70, 9);
        std::vector<Bytes> parts;
        for (Range const window : {Range{0, 13}, Range{13, 66}, Range{66, 70}})
            parts.push_back(Caller{mask}.pack(b, {window}).buffer.bytes());
        std::size_t shared = 0;
        for (std::size_t index = 0; index != parts[0].size(); ++index)
            shared += std::ranges::count_if(parts, [&](Bytes const &part) { return part[index] != Buffer::blank; }) > 1;
        REQUIRE(shared == 0);
        REQUIRE(Caller{mask}.pack(b, {{0, 0}, {70, 80}, {9, 3}}).buffer.is_blank());
    });
}

TEST_CASE("a pack works read-only at any other address", "[quick]") {
    for (Format const &format : formats()) {
        Operand const b = some(format, 70);
        Bytes const bytes = Caller{}.pack(b).buffer.bytes();
        for (std::size_t const gap : {0, 1, 16, 77}) {
            CAPTURE(format.name, gap);
            Pack const moved{Buffer(bytes, {0, gap, true}), b.rows};
            moved.buffer.make_read_only();
            REQUIRE(Reference(b, b, Values::exact).judge(Caller{}.packed(b, moved)) == "");
        }
    }
}

TEST_CASE("a pack of no columns is a header, and a large one is little more than its codes") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        Pack const empty = Caller{mask}.pack({&format, 0, 96});
        nk_size_t columns = 1, depth = 0, bytes = 0;
        succeed(format.packed_shape(empty.buffer.data(), &columns, &depth, mask, nullptr));
        REQUIRE(std::array{empty.buffer.size(), columns, depth} == std::array<std::size_t, 3>{header_bytes, 0, 96});

        succeed(format.pack_size(4096, 4096, mask, &bytes));
        std::size_t const codes = format.bytes(4096) * 4096, scales = format.blocks(4096) * 4096;
        REQUIRE(bytes <= (codes + scales) * 101 / 100);
        REQUIRE(bytes <= codes * 5 / 4);
    });
}

TEST_CASE("a product follows the capability in the pack's header") {
    // The serial sum is ordered and rounded differently from the best capability's, if there is another.
    Operand const b = Operand::random(format_of(nk_bf16_k), 40, 301, Values::rounded, 11);
    Caller const serial{nk_cap_serial_k};
    Pack const pack = serial.pack(b);
    REQUIRE(difference(Caller{}.packed(b, pack), serial.packed(b, pack)) == "");
}

TEST_CASE("a product follows a layout that is not its capability's default", "[quick]") {
    // Such packs are what a change of default leaves behind: genoa lays bf16 out in pairs, and skylake singly.
    for (Format const &format : formats()) {
        Operand const b = some(format, 70);
        Bytes bytes = Caller{nk_cap_serial_k}.pack(b).buffer.bytes();
        for (nk_capability_t const mask : machine_capabilities()) {
            INFO(label(format, mask));
            std::memcpy(&bytes[capability_offset], &mask, sizeof(mask));
            REQUIRE(Reference(b, b, Values::exact).judge(Caller{mask}.packed(b, Pack{Buffer(bytes), b.rows})) == "");
        }
    }
}

TEST_CASE("packs that earlier releases stored still open") {
    nk_capability_t enabled = 0;
    succeed(nk_cpu_capabilities_enabled(&enabled));
    std::size_t opened = 0;
    for (std::filesystem::path const &path : std::filesystem::directory_iterator(NKJIT_PACK_FIXTURES)) {
        CAPTURE(path);
        Bytes const bytes = read_file(path);
        if (!(field(bytes, capability_offset, 8) & enabled)) continue;
        Operand const b = fixture_matrix(format_of(static_cast<nk_dtype_t>(field(bytes, 12, 4))));
        // A distance reads the stored norms as well as the codes.
        Caller const caller{.metric = b.format->measures.back().metric};
        REQUIRE(Reference(b, b, Values::exact).judge(caller.packed(b, Pack{Buffer(bytes), b.rows})) == "");
        REQUIRE(Reference(b, b, Values::exact).judge(Caller{}.packed(b, Pack{Buffer(bytes), b.rows})) == "");
        ++opened;
    }
    REQUIRE(opened >= formats().size()); // The serial ones open anywhere.
}

// Run it by name when a dtype or a layout is new. It leaves alone the files that are there.
TEST_CASE("store the packs that are missing", "[.]") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        Bytes const bytes = Caller{mask}.pack(fixture_matrix(format)).buffer.bytes();
        for (std::filesystem::path const &path : std::filesystem::directory_iterator(NKJIT_PACK_FIXTURES)) {
            Bytes const stored = read_file(path);
            if (field(stored, 8, 8) == field(bytes, 8, 8) && field(stored, 40, 4) == field(bytes, 40, 4)) return;
        }
        std::string const name =
            "v" + std::to_string(field(bytes, 8, 4)) + "-" + format.name + "-" + capability_name(mask) + ".pack";
        std::ofstream file(std::filesystem::path(NKJIT_PACK_FIXTURES) / name, std::ios::binary | std::ios::app);
        REQUIRE(file.tellp() == 0);
        REQUIRE(file.write(reinterpret_cast<char const *>(bytes.data()), std::ssize(bytes)));
    });
}
