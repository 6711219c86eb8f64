#include "tools/command/kernel_words.hpp"

#include "ir/spec/family.hpp"
#include "tools/command/error.hpp"
#include "tools/command/shape_text.hpp"

namespace nkjit::command {
namespace {

using spec::Family;
using spec::Metric;
using spec::Verb;

struct VerbFamily {
    std::string_view name;
    bool (*has)(Verb);
};

template <Metric... metrics>
bool measures(Verb verb) {
    auto const [form, metric] = spec::record_of(verb);
    return (form == spec::Form::packed || form == spec::Form::symmetric) && !spec::is_search(verb) &&
           ((metric == metrics) || ...);
}

template <Family family>
bool is_in(Verb verb) {
    return spec::family_of(verb) == family;
}

bool can_be_bundled(Verb verb) { return verb != Verb::peak && spec::is_listed(verb); }

constexpr std::array families{
    VerbFamily{"dots", measures<Metric::dots>},
    VerbFamily{"angulars", measures<Metric::angulars>},
    VerbFamily{"euclideans", measures<Metric::euclideans>},
    VerbFamily{"hammings", measures<Metric::hammings>},
    VerbFamily{"jaccards", measures<Metric::jaccards>},
    VerbFamily{"spatials", measures<Metric::angulars, Metric::euclideans>},
    VerbFamily{"sets", measures<Metric::hammings, Metric::jaccards>},
    VerbFamily{"search", spec::is_search},
    VerbFamily{"attention", is_in<Family::attention>},
    VerbFamily{"rope", is_in<Family::rope>},
    VerbFamily{"casts", is_in<Family::casts>},
    VerbFamily{"all", can_be_bundled},
};

std::vector<Verb> verbs_where(bool (*has)(Verb)) {
    std::vector<Verb> found;
    for (std::size_t index = 0; index != spec::verbs.size(); ++index)
        if (has(static_cast<Verb>(index))) found.push_back(static_cast<Verb>(index));
    return found;
}

std::vector<spec::Capability const *> targets_of(spec::Architecture architecture) {
    std::vector<spec::Capability const *> found{&spec::baseline_of(architecture)};
    for (spec::Capability const &capability : std::span(spec::capabilities).subspan(1))
        if (capability.architecture == architecture) found.push_back(&capability);
    return found;
}

bool is_processor(std::string_view device) { return device.starts_with("gfx"); }

template <typename... Parts>
[[noreturn]] void refuse(store::Field word, Parts const &...rule) {
    throw store::FieldError(word.name, concatenate("is '", word.value, "', but must ", rule...));
}

} // namespace

std::vector<std::string_view> family_names() {
    std::vector<std::string_view> names(families.size());
    std::ranges::transform(families, names.begin(), &VerbFamily::name);
    return names;
}

std::string tighten(std::string_view text) {
    auto const is_joint = [](char letter) { return letter == ',' || letter == '='; };
    auto const is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
    std::string tight;
    for (char const letter : text) {
        if (is_blank(letter) && (tight.empty() || is_joint(tight.back()) || is_blank(tight.back()))) continue;
        if (is_joint(letter) && !tight.empty() && is_blank(tight.back())) tight.pop_back();
        tight += letter;
    }
    if (!tight.empty() && is_blank(tight.back())) tight.pop_back();
    return tight;
}

std::vector<std::string_view> split_list(std::string_view list) {
    std::vector<std::string_view> words;
    for (std::size_t begin = 0, end = 0; begin <= list.size(); begin = end + 1) {
        end = std::min(list.find(',', begin), list.size());
        words.push_back(list.substr(begin, end - begin));
    }
    return words;
}

Verbs verbs_named(store::Field word) {
    for (VerbFamily const &family : families)
        if (family.name == word.value) return {verbs_where(family.has), true};
    std::vector<Verb> const verbs = verbs_where(can_be_bundled);
    for (Verb const verb : verbs)
        if (name_of(verb) == word.value) return {{verb}};
    refuse(word, "be one of the families ", join(family_names()), "; or of the verbs ",
           join(verbs, [](Verb verb) { return name_of(verb); }));
}

std::vector<spec::Dtype const *> dtypes_named(store::Field word) {
    if (word.value == "all") return {spec::kernel_dtypes.begin(), spec::kernel_dtypes.end()};
    spec::Dtype const *const dtype = spec::dtype_named(word.value);
    if (!dtype || !spec::has_kernels(*dtype))
        refuse(word, "be one of ", join(spec::kernel_dtypes, &spec::Dtype::name), ", all");
    return {dtype};
}

std::vector<spec::Capability const *> targets_named(store::Field word) {
    if (word.value == "native") return {native_capability};
    if (spec::Capability const *const capability = spec::capability_named(word.value)) return {capability};
    if (word.value == "cpus") return targets_of(spec::capabilities.front().architecture);
    auto const *const architecture = std::ranges::find(spec::architecture_names, word.value);
    if (architecture != spec::architecture_names.end())
        return targets_of(static_cast<spec::Architecture>(architecture - spec::architecture_names.begin()));

    std::vector<spec::Capability const *> every = targets_named({word.name, "cpus"});
    for (spec::Capability const &capability : spec::gpu_capabilities) every.push_back(&capability);
    if (word.value == "all") return every;
    refuse(word, "be one of native, ", join(every, &spec::Capability::name),
           ", cpus, all; or one of the architectures ", join(spec::architecture_names),
           ", or a capability of one that `numkong-jit targets` lists");
}

common::Shape shape_named(store::Field word) {
    if (std::optional<common::Shape> const shape = read_shape(word.value)) return *shape;
    refuse(word, "be ROWSxCOLUMNSxDEPTH with each from 1, such as 128x4096x768");
}

std::optional<spec::GpuDevice> device_named(store::Field word) {
    if (word.value == "native") return std::nullopt;
    if (word.value == "least") return spec::GpuDevice{};
    if (word.value.empty()) refuse(word, "be a description, as `numkong-jit targets` prints one, or native or least");
    std::string error;
    if (std::optional<spec::GpuDevice> const device = spec::parse_gpu_device(word.value, error)) return device;
    throw store::FieldError(word.name, "is malformed: " + error);
}

std::vector<std::string_view> split_devices(std::string_view value) {
    return is_processor(value) ? split_list(value) : std::vector{value};
}

std::uint64_t targets_taking(std::string_view device) {
    std::uint64_t const rocm = spec::capability_named("rocm")->mask(), vulkan = spec::vulkan_capability.mask();
    if (device == "native") return rocm | vulkan;
    return is_processor(device) ? rocm : vulkan;
}

std::uint64_t targets_listed(std::string_view targets) {
    std::uint64_t mask = 0;
    for (std::string_view const word : split_list(targets))
        for (spec::Capability const *capability : targets_named({"target", word}))
            if (capability != native_capability) mask |= capability->mask();
    return mask;
}

} // namespace nkjit::command
