#include "tools/command/convert.hpp"

#include "tools/command/codes.hpp"
#include "tools/command/error.hpp"
#include "tools/command/memory.hpp"
#include "tools/command/parallel.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

namespace nkjit::command {
namespace {

static_assert(std::ranges::all_of(spec::operand_dtypes, [](auto const *dtype) { return can_encode(*dtype); }));

/// A block of a row goes through doubles, which hold every narrower type, so that each dtype needs one reader and one
/// writer rather than a loop for each pair.
constexpr std::uint64_t block_depth = 256;

/// Where one element lies, and the step to the next in its row.
struct Cursor {
    char const *address;
    std::uint64_t step;
    bool big_endian;
};

Cursor cursor_at(Array const &array, std::uint64_t row, std::uint64_t column) {
    std::uint64_t const bytes = array.dtype->bytes();
    if (array.column_major)
        return {array.bytes.data() + (column * array.rows + row) * bytes, array.rows * bytes, array.big_endian};
    return {array.bytes.data() + (row * array.depth + column) * bytes, bytes, array.big_endian};
}

std::uint64_t load_code(Cursor cursor, std::uint64_t index, unsigned bits) {
    std::uint64_t code = 0;
    std::memcpy(&code, cursor.address + index * cursor.step, bits / 8);
    return cursor.big_endian ? __builtin_bswap64(code) >> (64 - bits) : code;
}

// The record is a template argument so that its fields fold into constants.
template <spec::Dtype const &dtype>
void read_block(Cursor cursor, std::span<double> values) {
    for (std::size_t index = 0; index != values.size(); ++index)
        values[index] = decode(dtype, load_code(cursor, index, dtype.bits));
}

/// Returns how many it wrote before one that does not fit.
template <spec::Dtype const &dtype>
std::size_t write_block(std::span<double const> values, char *codes) {
    for (std::size_t index = 0; index != values.size(); ++index) {
        auto const code = encode(dtype, values[index]);
        if (!code) return index;
        std::memcpy(codes + dtype.bytes(index), &*code, dtype.bytes());
    }
    return values.size();
}

struct Codec {
    spec::Dtype const *dtype;
    decltype(&read_block<spec::f32>) read;
    decltype(&write_block<spec::f32>) write;
};

template <spec::Dtype const &dtype>
constexpr Codec codec{&dtype, read_block<dtype>, write_block<dtype>};
template <spec::Dtype const &dtype>
constexpr Codec reader{&dtype, read_block<dtype>, nullptr};

/// The operands, then the other types that files hold.
#define NKJIT_CODEC(operand, result) codec<spec::operand>,
constexpr std::array codecs{NKJIT_OPERAND_DTYPES(NKJIT_CODEC) reader<spec::f64>,
                            reader<spec::i16>,
                            reader<spec::u16>,
                            reader<spec::i32>,
                            reader<spec::u32>,
                            reader<spec::i64>,
                            reader<spec::u64>};
#undef NKJIT_CODEC

Codec const &codec_of(spec::Dtype const &dtype) { return *std::ranges::find(codecs, &dtype, &Codec::dtype); }

/// With as few digits as tell it from its neighbours.
template <typename Number>
std::string shortest(Number number) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

std::string describe_code(spec::Dtype const &dtype, std::uint64_t code) {
    if (dtype.is_signed_integer()) return shortest(sign_extend(code, dtype.bits));
    if (!dtype.is_float()) return shortest(code);
    double const value = decode(dtype, code);
    return dtype.bits <= 32 ? shortest(static_cast<float>(value)) : shortest(value);
}

[[noreturn]] void reject_value(Array const &array, std::uint64_t row, std::uint64_t column, spec::Dtype const &dtype) {
    std::string const value =
        describe_code(*array.dtype, load_code(cursor_at(array, row, column), 0, array.dtype->bits));
    std::string const place = concatenate(array.name, " has ", value, " at row ", row, ", column ", column);
    if (dtype.is_float())
        fail(place, ", which overflows ", dtype.name, ", whose largest value is ", largest_value(dtype),
             "; scale the data, or choose a --dtype with more range");
    fail(place, ", but ", dtype.name, " holds only whole numbers from ", least_value(dtype), " to ",
         largest_value(dtype), "; quantise the data first, or choose a floating-point --dtype");
}

void convert_rows(Array const &array, std::uint64_t rows_begin, std::uint64_t rows_end, spec::Dtype const &dtype,
                  char *codes) {
    Codec const &source = codec_of(*array.dtype), &target = codec_of(dtype);
    std::array<double, block_depth> block;
    for (std::uint64_t row = rows_begin; row != rows_end; ++row) {
        for (std::uint64_t column = 0; column < array.depth; column += block_depth) {
            std::span const values(block.data(), std::min(block_depth, array.depth - column));
            source.read(cursor_at(array, row, column), values);
            std::size_t const written = target.write(values, codes + dtype.bytes(row * array.depth + column));
            if (written != values.size()) reject_value(array, row, column + written, dtype);
        }
    }
}

bool is_usable_in_place(Array const &array, spec::Dtype const &dtype) {
    bool const row_major = !array.column_major || array.rows == 1 || array.depth == 1;
    bool const aligned = reinterpret_cast<std::uintptr_t>(array.bytes.data()) % dtype.bytes() == 0;
    return *array.dtype == dtype && row_major && !array.big_endian && aligned;
}

} // namespace

Matrix convert(Array const &array, spec::Dtype const &dtype, unsigned threads) {
    if (array.rows == 0 || array.depth == 0 || is_usable_in_place(array, dtype))
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): these are codes, and the shape gives their size.
        return {&dtype, array.rows, array.depth, {array.file, array.bytes.data()}};

    auto const codes = allocate_buffer(dtype.bytes(array.rows * array.depth), "a converted input");
    constexpr std::uint64_t task_elements = 1 << 18;
    std::uint64_t const task_rows = divide_up(task_elements, array.depth);
    run_tasks(divide_up(array.rows, task_rows), threads, [&](std::uint64_t task, unsigned) {
        convert_rows(array, task * task_rows, std::min((task + 1) * task_rows, array.rows), dtype, codes.get());
    });
    return {&dtype, array.rows, array.depth, codes};
}

} // namespace nkjit::command
