// The stored format, read here by the offsets that docs/packs.md gives rather than through ir/spec.
#include "tests/support/caller.hpp"

#include <catch2/catch.hpp>

#include <cstring>
#include <filesystem>
#include <fstream>

using namespace nkjit::test;

namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t header_bytes = 128, capability_offset = 16;

std::uint64_t field(Bytes const &bytes, std::size_t offset, std::size_t size) {
    if (offset + size > bytes.size()) throw std::out_of_range("a field lies past the end of the pack");
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data() + offset, size);
    return value;
}

void append(Bytes &bytes, std::uint64_t value, std::size_t size) {
    for (std::size_t index = 0; index != size; ++index) bytes.push_back(value >> (8 * index));
}

void append_panel(Bytes &bytes, Operand const &b, Cells const &products, std::size_t first, std::size_t width,
                  std::size_t group) {
    Format const &format = *b.format;
    auto const code = [&](std::size_t column, std::size_t index) {
        return column < b.rows && index < b.depth ? b.at(column, index) : 0;
    };
    for (std::size_t column = first; column != first + width; ++column)
        append(bytes, column < b.rows ? products.at(column, column) : 0, format.result_bytes);
    for (std::size_t column = first; column != first + width && !format.is_float(); ++column) {
        double sum = 0;
        for (std::size_t index = 0; index != b.depth; ++index) sum += format.decode(code(column, index));
        append(bytes, static_cast<std::int64_t>(sum), format.result_bytes);
    }
    for (std::size_t step = 0; step < b.depth; step += group)
        for (std::size_t column = first; column != first + width; ++column)
            for (std::size_t index = step; index != step + group; ++index)
                append(bytes, code(column, index), format.bytes);
}

/// The documented bytes. A norm is the dot of a column with itself, to the bit, so norms come from `products`.
Bytes documented_pack(Operand const &b, Cells const &products, nk_capability_t mask, std::size_t width,
                      std::size_t group) {
    Bytes bytes{'N', 'K', 'J', 'D', 'O', 'T', 'S', 0};
    append(bytes, 1, 4);
    append(bytes, b.format->dtype, 4);
    append(bytes, mask, 8);
    append(bytes, b.rows, 8);
    append(bytes, b.depth, 8);
    append(bytes, width, 2);
    append(bytes, group, 2);
    bytes.resize(header_bytes);
    for (std::size_t first = 0; first < b.rows; first += width) append_panel(bytes, b, products, first, width, group);
    return bytes;
}

void require_same(Bytes const &got, Bytes const &wanted) {
    REQUIRE(got.size() == wanted.size());
    std::size_t const first_difference = std::ranges::mismatch(got, wanted).in1 - got.begin();
    REQUIRE(first_difference == got.size());
}

/// The matrix in every fixture. Changing it orphans them.
Operand fixture_matrix(Format const &format) {
    Operand b{&format, 3, 5};
    for (std::size_t index = 0; index != b.codes.size(); ++index)
        b.codes[index] = format.encode(static_cast<double>(index) * 3 - 20);
    return b;
}

} // namespace

TEST_CASE("a pack has the documented bytes") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        for (auto const &[columns, depth] : {std::pair{64, 3}, {129, 1501}}) {
            CAPTURE(columns, depth);
            Operand const b = Operand::random(format, columns, depth, Values::rounded, 7);
            Pack const pack = Caller{mask}.pack(b);
            Bytes const bytes = pack.buffer.bytes();
            require_same(bytes, documented_pack(b, Caller{mask}.packed(b, pack), mask, field(bytes, 40, 2),
                                                field(bytes, 42, 2)));

            nk_size_t stored_columns = 0, stored_depth = 0;
            succeed(format.packed_shape(pack.buffer.data(), &stored_columns, &stored_depth, mask, nullptr));
            REQUIRE(stored_columns == b.rows);
            REQUIRE(stored_depth == b.depth);
        }
    });
}

TEST_CASE("a pack's bytes do not depend on its windows") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        Operand const b = Operand::random(format, 150, 35, Values::rounded, 8);
        Bytes const whole = Caller{mask}.pack(b).buffer.bytes();
        std::vector<Range> one_by_one;
        for (std::size_t end = b.rows; end != 0; --end) one_by_one.push_back({end - 1, end});
        require_same(Caller{mask}.pack(b, one_by_one).buffer.bytes(), whole);
        require_same(
            Caller{mask, {0, 5, true}}.pack(b, {{64, 128}, {13, 64}, {128, 999}, {150, 150}, {0, 13}}).buffer.bytes(),
            whole);
    });
}

TEST_CASE("packing windows write disjoint bytes, so threads can share a pack") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        Operand const b = Operand::random(format, 70, 35, Values::rounded, 9);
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

TEST_CASE("a pack works read-only at any other address") {
    for (Format const &format : formats()) {
        Operand const b = Operand::random(format, 70, 35, Values::exact, 10);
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
        Pack const empty = Caller{mask}.pack({&format, 0, 9});
        nk_size_t columns = 1, depth = 0, bytes = 0;
        succeed(format.packed_shape(empty.buffer.data(), &columns, &depth, mask, nullptr));
        REQUIRE(std::array{empty.buffer.size(), columns, depth} == std::array<std::size_t, 3>{header_bytes, 0, 9});

        succeed(format.pack_size(4096, 4096, mask, &bytes));
        REQUIRE(bytes <= format.bytes * 4096 * 4096 * 101 / 100);
    });
}

TEST_CASE("a product follows the capability in the pack's header") {
    // The serial sum is ordered and rounded differently from the best capability's, if there is another.
    Operand const b = Operand::random(format_of(nk_bf16_k), 40, 301, Values::rounded, 11);
    Caller const serial{nk_cap_serial_k};
    Pack const pack = serial.pack(b);
    REQUIRE(difference(Caller{}.packed(b, pack), serial.packed(b, pack)) == "");
}

TEST_CASE("a product follows a layout that is not its capability's default") {
    // Such packs are what a change of default leaves behind: genoa lays bf16 out in pairs, and skylake singly.
    for (Format const &format : formats()) {
        Operand const b = Operand::random(format, 70, 35, Values::exact, 12);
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
        std::ifstream file(path, std::ios::binary);
        Bytes const bytes(std::istreambuf_iterator<char>(file), {});
        if (!(field(bytes, capability_offset, 8) & enabled)) continue;
        Operand const b = fixture_matrix(format_of(static_cast<nk_dtype_t>(field(bytes, 12, 4))));
        REQUIRE(Reference(b, b, Values::exact).judge(Caller{}.packed(b, Pack{Buffer(bytes), b.rows})) == "");
        ++opened;
    }
    REQUIRE(opened >= 5); // The serial ones open anywhere.
}
