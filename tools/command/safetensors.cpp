#include "tools/command/safetensors.hpp"

#include "tools/command/error.hpp"
#include "tools/command/plain_text.hpp"

#include <nlohmann/json.hpp>

#include <set>

namespace nkjit::command {
namespace {

using Json = nlohmann::json;

constexpr std::size_t length_bytes = 8;
constexpr std::string_view metadata_key = "__metadata__";

/// Room for over a hundred thousand tensors.
constexpr std::uint64_t max_header_bytes = std::uint64_t{16} << 20;

struct TypeName {
    std::string_view name;
    spec::Dtype const *dtype;
};

constexpr std::array type_names{
    TypeName{"BF16", &spec::bf16}, TypeName{"F16", &spec::f16},      TypeName{"F32", &spec::f32},
    TypeName{"F64", &spec::f64},   TypeName{"I8", &spec::i8},        TypeName{"I16", &spec::i16},
    TypeName{"I32", &spec::i32},   TypeName{"I64", &spec::i64},      TypeName{"U8", &spec::u8},
    TypeName{"U16", &spec::u16},   TypeName{"U32", &spec::u32},      TypeName{"U64", &spec::u64},
    TypeName{"BOOL", &spec::u8},   TypeName{"F8_E4M3", &spec::e4m3}, TypeName{"F8_E5M2", &spec::e5m2},
    TypeName{"F4", &spec::e2m1}};

spec::Dtype const &dtype_of(std::string const &type_name, std::string const &name) {
    auto const *const known = std::ranges::find(type_names, type_name, &TypeName::name);
    if (known != type_names.end()) return *known->dtype;
    if (type_name.starts_with("F6_"))
        fail(name, " holds ", type_name,
             ", whose bits the format puts in no stated order; save it as F16, which holds every value");
    if (type_name == "F8_E8M0") fail(name, " holds F8_E8M0, the block scales of another tensor, not vectors");
    fail(name, " holds ", type_name, ", which cannot be read; these can: ", join(type_names, &TypeName::name));
}

/// The first few of some names, in order: a large model has hundreds.
class NameList {
  public:
    void add(std::string const &name) {
        // Other scripts stay as they are, so that a name can be copied. In UTF-8, the last byte starts more controls.
        auto const is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F || byte == 0xC2; };
        names_.insert(name.size() > excerpt_bytes || std::ranges::any_of(name, is_control) ? excerpt(name) : name);
        if (names_.size() <= most) return;
        names_.erase(std::prev(names_.end()));
        ++left_out_;
    }

    bool empty() const { return names_.empty(); }

    std::string lines() const {
        std::string text = "\n  " + join(names_, {}, "\n  ");
        if (left_out_ == 0) return text;
        return concatenate(text, "\n  and ", left_out_, " more; part of a name as NAME lists those that match");
    }

  private:
    static constexpr std::size_t most = 200;

    std::set<std::string> names_;
    std::uint64_t left_out_ = 0;
};

using Sizes = std::optional<std::vector<std::uint64_t>>;

/// A field is empty if it is missing or of the wrong kind.
struct Entry {
    std::optional<std::string> dtype;
    Sizes shape, offsets;
};

/// Takes one tensor's entry from the header as it is parsed. A tree of all of it could take 80 times its size.
class HeaderScanner final : public Json::json_sax_t {
  public:
    explicit HeaderScanner(std::string_view tensor) : tensor_(tensor) {}

    NameList all, similar; // The second has the names that contain what was typed.
    std::optional<Entry> entry;

    bool key(std::string &name) override {
        if (depth_ == of_fields && is_wanted_) field_ = excerpt(name);
        if (depth_ != of_names) return true;
        field_.clear();
        is_wanted_ = name == tensor_ && name != metadata_key;
        if (is_wanted_) entry = Entry{};
        if (name == metadata_key) return true;
        all.add(name);
        if (name.find(tensor_) != std::string::npos) similar.add(name);
        return true;
    }

    bool string(std::string &text) override {
        if (depth_ == of_fields && field_ == "dtype" && entry) entry->dtype = excerpt(text);
        return spoil_sizes();
    }

    bool number_unsigned(std::uint64_t size) override {
        Sizes *const sizes = sizes_of_field();
        if (depth_ != of_sizes || !sizes || !*sizes) return spoil_sizes();
        if ((*sizes)->size() <= most_dimensions) (*sizes)->push_back(size); // One more shows that there are too many.
        return true;
    }

    bool start_array(std::size_t) override {
        Sizes *const sizes = sizes_of_field();
        if (++depth_ != of_sizes || !sizes) return spoil_sizes();
        sizes->emplace();
        return true;
    }

    bool start_object(std::size_t) override {
        ++depth_;
        return spoil_sizes();
    }

    bool end_array() override { return end_object(); }
    bool end_object() override {
        --depth_;
        return true;
    }

    bool null() override { return spoil_sizes(); }
    bool boolean(bool) override { return spoil_sizes(); }
    bool number_integer(std::int64_t) override { return spoil_sizes(); }
    bool number_float(double, std::string const &) override { return spoil_sizes(); }
    bool binary(Json::binary_t &) override { return spoil_sizes(); }
    bool parse_error(std::size_t, std::string const &, Json::exception const &) override { return false; }

  private:
    static constexpr std::size_t of_names = 1, of_fields = 2, of_sizes = 3;

    Sizes *sizes_of_field() {
        if (!entry) return nullptr;
        return field_ == "shape" ? &entry->shape : field_ == "data_offsets" ? &entry->offsets : nullptr;
    }

    /// For a value that is no size. The parser goes on.
    bool spoil_sizes() {
        if (Sizes *const sizes = sizes_of_field()) sizes->reset();
        return true;
    }

    std::string_view tensor_;
    std::size_t depth_ = 0;
    bool is_wanted_ = false;
    std::string field_; // Empty outside the wanted entry.
};

ArrayHeader parse_entry(Entry const &entry, std::string const &name, std::uint64_t data_offset) {
    auto const &[type, shape, offsets] = entry;
    if (shape) check_dimensions(*shape, name);
    if (!type || !shape || !offsets || offsets->size() != 2)
        fail(name, " is damaged: its entry needs a dtype, a shape and two data_offsets");

    std::string const &type_name = *type;
    std::uint64_t const begin = offsets->front(), end = offsets->back();
    ArrayHeader header{&dtype_of(type_name, name), *shape, false, false, data_offset + begin};
    header.boolean = type_name == "BOOL";
    if (header.dtype->bits == 4) {
        header.nibbles = Nibbles::low_first; // As PyTorch, which writes such tensors, has them.
        if (shape->empty() || shape->back() % 2 != 0)
            fail(name, " holds ", type_name, " with shape ", describe_shape(*shape), ", whose rows split a byte");
    }
    if (begin > end || end > INT64_MAX || header.bytes() != end - begin)
        fail(name, " is damaged: bytes ", begin, " to ", end, " do not fit ", type_name, " with shape ",
             describe_shape(*shape));
    return header;
}

} // namespace

bool looks_like_safetensors(std::string_view start) {
    return start.size() > length_bytes && start[length_bytes] == '{';
}

ArrayHeader read_safetensors_header(InputFile &file, std::string const &tensor) {
    std::uint64_t const length = read_little_endian(file.require(0, length_bytes, "its header"));
    if (length > max_header_bytes)
        fail(file.name(), " claims a safetensors header of ", length, " bytes, over the limit of ", max_header_bytes);
    // The parser's account of an error would spell out each of these in eight letters.
    auto const as_space = [](char letter) { return letter == '\n' || letter == '\r' || letter == '\t' ? ' ' : letter; };
    std::string text(file.require(length_bytes, length, "its header"));
    std::ranges::transform(text, text.begin(), as_space);
    HeaderScanner header(tensor);
    if (!Json::sax_parse(text, &header)) fail(file.name(), " is damaged: its safetensors header is not valid JSON");

    if (header.all.empty()) fail(file.name(), " holds no tensors");
    if (tensor.empty()) fail("name a tensor, as ", file.name(), ":NAME; choose from", header.all.lines());
    if (!header.entry)
        fail(file.name(), " has no tensor '", tensor, "'; choose from",
             (header.similar.empty() ? header.all : header.similar).lines());
    return parse_entry(*header.entry, file.name() + ":" + tensor, length_bytes + length);
}

} // namespace nkjit::command
