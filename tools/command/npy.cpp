#include "tools/command/npy.hpp"

#include "tools/command/error.hpp"
#include "tools/command/plain_text.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace nkjit::command {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t length_offset = magic.size() + 2; // After the version.

/// A plain array's header is about a hundred bytes.
constexpr std::uint64_t max_header_bytes = std::uint64_t{1} << 20;

struct TypeCode {
    std::string_view code; // Without the byte order.
    spec::Dtype const *dtype;
};

/// "f1" is what the float8_e5m2 of ml_dtypes calls itself.
constexpr std::array type_codes{TypeCode{"f2", &spec::f16}, TypeCode{"f4", &spec::f32}, TypeCode{"f8", &spec::f64},
                                TypeCode{"i1", &spec::i8},  TypeCode{"i2", &spec::i16}, TypeCode{"i4", &spec::i32},
                                TypeCode{"i8", &spec::i64}, TypeCode{"u1", &spec::u8},  TypeCode{"u2", &spec::u16},
                                TypeCode{"u4", &spec::u32}, TypeCode{"u8", &spec::u64}, TypeCode{"b1", &spec::u8},
                                TypeCode{"f1", &spec::e5m2}};

struct RefusedKind {
    std::string_view letters, explanation;
};

constexpr std::array refused_kinds{
    RefusedKind{"O", "pickled Python objects, as rows of unequal length give; save a rectangular array of numbers"},
    RefusedKind{"c", "complex numbers; save the real and imaginary parts, as array.view(array.real.dtype) does"},
    RefusedKind{"SUa", "text; convert it with array.astype('float32')"},
    RefusedKind{"Mm", "dates or durations; convert them with array.astype('float32')"},
};

spec::Dtype const &dtype_of(std::string_view code, std::string const &name, spec::Dtype const *requested) {
    for (TypeCode const &type : type_codes)
        if (type.code == code) return *type.dtype;
    // NumPy has no codes for the other types of ml_dtypes, so the file says only how many bytes each element has.
    if (code == "V1") {
        constexpr std::array choices{&spec::e4m3, &spec::e5m2, &spec::e2m3, &spec::e3m2,
                                     &spec::e2m1, &spec::i4,   &spec::u4};
        if (std::ranges::count(choices, requested) != 0) return *requested;
        fail(name, " holds raw 1-byte elements, as ml_dtypes saves its narrow types; say which with --dtype: ",
             join(choices, &spec::Dtype::name));
    }
    if (code == "V2") {
        if (requested == &spec::bf16) return spec::bf16;
        fail(name, " holds raw 2-byte elements; if they are bfloat16, as ml_dtypes saves it, pass --dtype bf16");
    }
    for (RefusedKind const &kind : refused_kinds)
        if (code.find_first_of(kind.letters) == 0) fail(name, " holds ", kind.explanation);
    fail(name, " holds elements of NumPy type '", excerpt(code),
         "', which cannot be read; save array.astype('float32')");
}

/// Reads the few Python literals that a header has.
class HeaderParser {
  public:
    HeaderParser(std::string_view text, std::string_view name) : rest_(text), name_(name) {}

    bool accept(std::string_view token) {
        skip_spaces();
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) {
        if (!accept(token)) reject(concatenate("'", token, "'"));
    }

    std::string_view string() {
        for (std::string_view const quote : {"'", "\""}) {
            if (!accept(quote)) continue;
            std::string_view const text = rest_.substr(0, rest_.find(quote));
            rest_.remove_prefix(text.size());
            expect(quote);
            return text;
        }
        reject("a string");
    }

    bool boolean() {
        if (accept("True")) return true;
        if (!accept("False")) reject("True or False");
        return false;
    }

    std::uint64_t size() {
        skip_spaces();
        std::uint64_t value = 0;
        auto const [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
        if (error != std::errc{}) reject("a size");
        rest_.remove_prefix(stop - rest_.data());
        accept("L"); // Python 2 wrote its long integers so.
        return value;
    }

    /// Calls `item` for each item between the brackets. A comma may follow the last.
    template <typename Item>
    void sequence(std::string_view open, std::string_view close, Item const &item) {
        expect(open);
        while (!accept(close)) {
            item();
            if (accept(close)) return;
            expect(",");
        }
    }

    [[noreturn]] void reject(std::string_view wanted) const {
        fail(name_, " is damaged: expected ", wanted, " in its .npy header");
    }

  private:
    void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

    std::string_view rest_, name_;
};

ArrayHeader parse_header(std::string_view text, std::string const &name, spec::Dtype const *requested) {
    HeaderParser parser(text, name);
    ArrayHeader header;
    bool has_order = false, has_shape = false;
    parser.sequence("{", "}", [&] {
        std::string_view const key = parser.string();
        parser.expect(":");
        if (key == "descr") {
            if (parser.accept("["))
                fail(name, " holds a structured array; save one field, or join them with "
                           "numpy.lib.recfunctions.structured_to_unstructured");
            std::string_view code = parser.string();
            header.big_endian = code.starts_with('>');
            if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
            header.dtype = &dtype_of(code, name, requested);
            header.nibbles = header.dtype->bits == 4 ? Nibbles::one_a_byte : Nibbles::high_first;
            header.boolean = code == "b1";
        } else if (key == "fortran_order") {
            header.column_major = parser.boolean();
            has_order = true;
        } else if (key == "shape" && !has_shape) {
            parser.sequence("(", ")", [&] { header.shape.push_back(parser.size()); });
            check_dimensions(header.shape, name);
            has_shape = true;
        } else {
            parser.reject("only descr, fortran_order and shape");
        }
    });
    if (!header.dtype || !has_order || !has_shape) parser.reject("descr, fortran_order and shape");
    return header;
}

} // namespace

bool looks_like_npy(std::string_view start) { return start.starts_with(magic) || magic.starts_with(start); }

ArrayHeader read_npy_header(InputFile &file, spec::Dtype const *requested) {
    // Version 2 widened the length. Version 3 allows UTF-8, which only the names of fields use.
    std::uint64_t const version = read_little_endian(file.require(magic.size(), 1, "its header"));
    if (version < 1 || version > 3) fail(file.name(), " is .npy version ", version, "; versions 1 to 3 can be read");
    std::uint64_t const length_bytes = version == 1 ? 2 : 4;
    std::uint64_t const length = read_little_endian(file.require(length_offset, length_bytes, "its header"));
    if (length > max_header_bytes)
        fail(file.name(), " claims a header of ", length, " bytes, over the limit of ", max_header_bytes);
    std::uint64_t const text_offset = length_offset + length_bytes;
    ArrayHeader header = parse_header(file.require(text_offset, length, "its header"), file.name(), requested);
    header.offset = text_offset + length;
    return header;
}

char *allocate_npy(OutputFile &file, spec::Dtype const &dtype, std::vector<std::uint64_t> const &shape) {
    static_assert(std::endian::native == std::endian::little);
    // The elements start on a cache line.
    std::size_t const data_offset = describe_shape(shape).size() <= 64 ? 128 : 256;
    if (file.is_terminal()) fail("a .npy file is not for a terminal; name a file, or redirect the output");
    ArrayHeader const header{&dtype, shape};
    auto const bytes = header.bytes();
    if (!bytes) fail("an output of shape ", describe_shape(header.shape), " is too large for any file");

    // ml_dtypes saves its bfloat16 as raw bytes.
    std::string_view const code =
        dtype == spec::bf16 ? "V2" : std::ranges::find(type_codes, &dtype, &TypeCode::dtype)->code;
    std::string text =
        concatenate(magic, '\1', '\0', static_cast<char>(data_offset - length_offset - 2), '\0', "{'descr': '<", code,
                    "', 'fortran_order': False, 'shape': ", describe_shape(header.shape), ", }");
    text.resize(data_offset - 1, ' ');
    text += '\n';
    return std::ranges::copy(text, file.allocate(data_offset + *bytes).data()).out;
}

} // namespace nkjit::command
