#include "tools/command/safetensors.hpp"

#include "tools/command/error.hpp"

#include <nlohmann/json.hpp>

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

/// The names that contain what was typed, or else all of them: a large model has hundreds.
std::string list_tensors(Json const &tensors, std::string const &typed) {
    constexpr std::size_t most = 200;
    std::vector<std::string> names;
    for (auto const &item : tensors.items())
        if (item.key().find(typed) != std::string::npos) names.push_back(item.key());
    if (names.empty()) return list_tensors(tensors, "");
    if (std::size_t const count = names.size(); count > most) {
        names.resize(most);
        names.push_back(concatenate("and ", count - most, " more; part of a name as NAME lists those that match"));
    }
    return "\n  " + join(names, {}, "\n  ");
}

std::optional<std::vector<std::uint64_t>> read_sizes(Json const &entry, char const *key) {
    auto const sizes = entry.find(key);
    if (sizes == entry.end() || !sizes->is_array()) return std::nullopt;
    for (Json const &size : *sizes)
        if (!size.is_number_unsigned()) return std::nullopt;
    return sizes->get<std::vector<std::uint64_t>>();
}

ArrayHeader parse_entry(Json const &entry, std::string const &name, std::uint64_t data_offset) {
    auto const type = entry.find("dtype");
    auto const shape = read_sizes(entry, "shape"), offsets = read_sizes(entry, "data_offsets");
    if (type == entry.end() || !type->is_string() || !shape || !offsets || offsets->size() != 2)
        fail(name, " is damaged: its entry needs a dtype, a shape and two data_offsets");

    auto const &type_name = type->get_ref<std::string const &>();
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
    Json tensors = Json::parse(file.require(length_bytes, length, "its header"), nullptr, false);
    if (!tensors.is_object()) fail(file.name(), " is damaged: its safetensors header is not valid JSON");
    tensors.erase(std::string(metadata_key));

    if (tensors.empty()) fail(file.name(), " holds no tensors");
    if (tensor.empty()) fail("name a tensor, as ", file.name(), ":NAME; choose from", list_tensors(tensors, tensor));
    auto const entry = tensors.find(tensor);
    if (entry == tensors.end())
        fail(file.name(), " has no tensor '", tensor, "'; choose from", list_tensors(tensors, tensor));
    return parse_entry(*entry, file.name() + ":" + tensor, length_bytes + length);
}

} // namespace nkjit::command
