#include "runtime/store/kernel_name.hpp"

#include "ir/spec/amd.hpp"
#include "ir/spec/any_shape.hpp"
#include "ir/spec/attention.hpp"
#include "ir/spec/cast.hpp"
#include "ir/spec/formula.hpp"
#include "ir/spec/program.hpp"
#include "ir/spec/ranking.hpp"
#include "ir/spec/tensor.hpp"

#include <charconv>
#include <utility>

namespace nkjit::store {
namespace {

using spec::Form;
using spec::SizeClass;

constexpr std::array<std::string_view, 13> field_names{
    "verb", "dtype", "to", "a", "sum", "result", "target", "layout", "rows", "columns", "depth", "device", "program"};

std::string spell(SizeClass size) {
    std::string least = std::to_string(size.least);
    if (size.most == size.least) return least;
    return least + "-" + (size.most == spec::any_size.most ? "" : std::to_string(size.most));
}

std::string spell(spec::PackLayout layout) {
    return std::to_string(layout.panel_columns) + "x" + std::to_string(layout.group);
}

/// A name that is recorded on a small board is compiled elsewhere, so a baseline says whose it is. That of x86-64 is
/// `serial` in the bundles of every release.
std::string_view stored_name(spec::Capability const &capability) {
    if (capability.is_gpu() || capability.bit != spec::baseline_of(capability.architecture).bit) return capability.name;
    if (capability.architecture == spec::Architecture::x86_64) return "serial";
    return spec::baselines[static_cast<std::size_t>(capability.architecture)].name;
}

[[noreturn]] void refuse(Field field, std::string const &rule) {
    throw FieldError(field.name, "is '" + std::string(field.value) + "', but must " + rule);
}

/// The fields of one name. Each may be taken once, so that those left over can be refused.
class Fields {
  public:
    explicit Fields(std::span<Field const> fields) {
        for (Field const &field : fields) {
            std::size_t const index = index_of(field.name);
            if (index == field_names.size()) throw FieldError(field.name, "is no field of a kernel");
            if (values_[index]) throw FieldError(field.name, "is given twice");
            values_[index] = field;
        }
    }

    std::optional<Field> take(std::string_view name) { return std::exchange(values_[index_of(name)], std::nullopt); }

    Field require(std::string_view name, char const *reason = "") {
        if (std::optional<Field> const field = take(name)) return *field;
        throw FieldError(name, std::string("is missing") + reason);
    }

    void refuse_rest(spec::Key const &key) const {
        for (std::optional<Field> const &field : values_)
            if (field) throw FieldError(field->name, "means nothing to " + spec::describe(key.generic()));
    }

  private:
    static std::size_t index_of(std::string_view name) {
        return std::ranges::find(field_names, name) - field_names.begin();
    }

    std::array<std::optional<Field>, field_names.size()> values_;
};

template <typename Number>
bool parse_number(std::string_view text, Number &number) {
    auto const [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end();
}

spec::Verb parse_verb(Field field) {
    auto const *const found = std::ranges::find(spec::verb_names, field.value);
    auto const verb = static_cast<spec::Verb>(found - spec::verb_names.begin());
    if (found == spec::verb_names.end() || verb == spec::Verb::peak) refuse(field, "be a verb that has kernels");
    return verb;
}

spec::Dtype const &parse_dtype(Field field) {
    spec::Dtype const *const dtype = spec::dtype_named(field.value);
    if (!dtype || !spec::has_kernels(*dtype)) refuse(field, "be a dtype that has kernels");
    return *dtype;
}

spec::Capability const &parse_target(Field field) {
    spec::Capability const *const capability = spec::capability_named(field.value);
    if (!capability) refuse(field, "be a target that has kernels");
    return *capability;
}

spec::PackLayout parse_layout(Field field) {
    std::size_t const cross = field.value.find('x');
    spec::PackLayout layout{};
    if (cross == std::string_view::npos || !parse_number(field.value.substr(0, cross), layout.panel_columns) ||
        !parse_number(field.value.substr(cross + 1), layout.group))
        refuse(field, "be the columns of a panel and the size of a group, like 64x2");
    return layout;
}

/// Any count of the class that the field names.
template <std::size_t class_count>
std::uint64_t parse_count(Field field, std::array<SizeClass, class_count> const &classes) {
    std::string ranges;
    for (SizeClass const size : std::span(classes).subspan(1)) {
        if (field.value == spell(size)) return size.least;
        if (size.least != size.most) ranges += " " + spell(size);
    }
    std::uint64_t count = 0;
    if (!parse_number(field.value, count) || spec::class_index(classes, count) == 0)
        refuse(field, "be a count from 1, or one of the ranges" + ranges);
    return count;
}

std::uint64_t parse_depth(std::optional<Field> field, std::uint64_t multiple, std::uint64_t most) {
    std::uint64_t depth = 0;
    if (field && (!parse_number(field->value, depth) || depth > most || depth % multiple != 0))
        refuse(*field, (multiple == 1 ? "be a number" : "be a multiple of " + std::to_string(multiple)) + " up to " +
                           std::to_string(most));
    return depth;
}

/// What every name starts with.
struct Subject {
    spec::Verb verb;
    Field dtype_field;
    spec::Dtype const &dtype;
    spec::Capability const &capability;

    std::string verb_name() const { return std::string(spec::name_of(verb)); }
    [[noreturn]] void refuse_dtype() const { refuse(dtype_field, "be a dtype that " + verb_name() + " takes"); }
};

spec::Key cast_key(Subject const &subject, Fields &fields) {
    Field const to = fields.require("to");
    if (!spec::serves(subject.verb, subject.dtype, parse_dtype(to)))
        refuse(to, "be a dtype that " + subject.verb_name() + " can reach from " + std::string(subject.dtype.name));
    return spec::conversion_key(subject.verb, subject.dtype, parse_dtype(to), subject.capability);
}

spec::Key attention_key(Subject const &subject, Fields &fields) {
    if (!spec::serves(subject.verb, subject.dtype)) subject.refuse_dtype();
    bool const rotates = subject.verb == spec::Verb::attention_rope;
    std::optional<Field> const rows = subject.verb == spec::Verb::attention_packed ? fields.take("rows") : std::nullopt;
    std::uint64_t const depth =
        parse_depth(fields.take("depth"), rotates ? 2 : subject.dtype.depth_multiple(), spec::max_head_depth);
    spec::Key const key = spec::attention_key(subject.verb, subject.dtype, subject.capability, depth,
                                              rows ? parse_count(*rows, spec::row_classes) : 0);
    std::optional<Field> const layout = rotates ? std::nullopt : fields.take("layout");
    if (layout && parse_layout(*layout) != key.layout) refuse(*layout, "be " + spell(key.layout));
    std::optional<Field> const queries = subject.verb == spec::Verb::attention_packed ? fields.take("a") : std::nullopt;
    if (!queries) return key;
    if (!spec::takes_queries(parse_dtype(*queries), subject.dtype)) refuse(*queries, spec::rule_of_queries);
    return spec::with_queries(key, parse_dtype(*queries));
}

std::uint32_t number_of(Field program) {
    std::uint32_t const number = spec::number_of_program(program.value);
    if (number == 0) throw FieldError(program.name, "is one more than a process can hold");
    return number;
}

void refuse_webassembly(Subject const &subject, std::string const &lack) {
    if (subject.capability.architecture == spec::Architecture::wasm32 && !subject.capability.is_gpu())
        throw FieldError("target", "is WebAssembly, which has no " + lack);
}

spec::Formula formula_of(Subject const &subject, Fields &fields) {
    std::array const parts{fields.take("a"), fields.take("sum"), fields.take("result")}; // As a fault numbers them.
    auto const dtype_of = [](std::optional<Field> const &field) {
        spec::Dtype const *const dtype = field ? spec::dtype_named(field->value) : nullptr;
        if (field && !dtype) refuse(*field, "be a dtype");
        return dtype;
    };
    spec::Formula formula{subject.verb, &subject.dtype, dtype_of(parts[0]), dtype_of(parts[1]), dtype_of(parts[2])};
    if (std::optional<Field> const text = fields.take("program")) {
        refuse_webassembly(subject, "epilogues");
        std::optional<spec::Program> const program = spec::parse_program(text->value);
        if (!program || program->use != spec::Use::epilogue) throw FieldError(text->name, "is no epilogue's program");
        formula.epilogue = number_of(*text);
    }
    formula = formula.completed();
    if (auto const fault = formula.fault())
        refuse(parts[static_cast<std::size_t>(fault->part)].value_or(subject.dtype_field), fault->rule);
    return formula;
}

spec::Key tensor_key(Subject const &subject, Fields &fields) {
    if (!spec::is_tensor_dtype(subject.dtype)) subject.refuse_dtype();
    refuse_webassembly(subject, "tensors");
    if (subject.verb == spec::Verb::matmul) {
        std::optional<Field> const rows = fields.take("rows"), layout = fields.take("layout");
        spec::Key const key =
            spec::matmul_key(subject.dtype, subject.capability, rows ? parse_count(*rows, spec::row_classes) : 0);
        if (layout && parse_layout(*layout) != key.layout) refuse(*layout, "be " + spell(key.layout));
        return key;
    }
    Field const text = fields.require("program");
    std::optional<spec::Program> const program = spec::parse_program(text.value);
    if (!program || program->dtype() != subject.dtype || program->use == spec::Use::epilogue)
        throw FieldError(text.name, "is no program that gives " + std::string(subject.dtype.name));
    return spec::expression_key(subject.dtype, subject.capability, number_of(text));
}

spec::Key product_key(Subject const &subject, Fields &fields) {
    auto const [form, metric] = spec::record_of(subject.verb);
    spec::Dtype const &dtype = subject.dtype;
    if (!spec::serves(metric, dtype)) subject.refuse_dtype();

    spec::PackLayout layout = spec::default_layout(subject.capability, dtype);
    if (std::optional<Field> const field = fields.take("layout")) {
        if (!spec::reads_layout(subject.capability, dtype, parse_layout(*field)))
            refuse(*field, "be one that " + std::string(subject.capability.name) + " reads, like " + spell(layout));
        layout = parse_layout(*field);
    }
    spec::Key const generic = form == Form::packed ? formula_of(subject, fields).key(subject.capability, layout)
                                                   : spec::generic_key(subject.verb, dtype, subject.capability, layout);
    if (form == Form::pack) return generic;

    std::optional<Field> const depth_field = fields.take("depth");
    std::uint64_t const depth = parse_depth(depth_field, dtype.depth_multiple(), spec::most_depth(metric, dtype));
    if (form == Form::symmetric) return generic.specialised(0, 0, depth);

    char const *const reason = ": a shape is rows alone, or rows, columns and depth together";
    if (!depth_field) {
        if (fields.take("columns")) fields.require("depth", reason);
        std::optional<Field> const rows = fields.take("rows");
        return rows ? spec::by_rows_alone(generic.specialised(parse_count(*rows, spec::row_classes), 0, 0)) : generic;
    }
    std::uint64_t const rows = parse_count(fields.require("rows", reason), spec::row_classes);
    return generic.specialised(rows, parse_count(fields.require("columns", reason), spec::column_classes), depth);
}

spec::GpuDevice device_of(spec::Capability const &capability, std::optional<Field> field) {
    std::string error;
    std::optional<spec::GpuDevice> const device = parse_device(capability, field ? field->value : "", error);
    if (!device) throw FieldError("device", "is malformed: " + error);
    return *device;
}

} // namespace

std::optional<spec::GpuDevice> parse_device(spec::Capability const &capability, std::string_view text,
                                            std::string &error) {
    std::optional<spec::AmdChip> const amd = spec::amd_chip_of(capability);
    if (amd && text.empty()) return spec::GpuDevice{.processor = amd->processor};
    std::optional<spec::GpuDevice> const device = spec::parse_gpu_device(text, error);
    bool const is_processor = device && device->processor != spec::Processor();
    if (is_processor == amd.has_value()) return device;
    error = "'" + std::string(text) + "' " +
            (amd ? "must be the name of a processor, like gfx90a or gfx1100, since the target is rocm"
                 : "names a processor, which only rocm takes");
    return std::nullopt;
}

std::string name_of(KernelId const &kernel) {
    spec::Key const &key = kernel.key;
    std::string name = "verb=" + std::string(spec::name_of(key.verb));
    auto const add = [&](char const *field, std::string_view value) {
        name.append(" ").append(field).append("=").append(value);
    };
    spec::Formula const formula = spec::Formula::of(key);
    bool const is_cast = spec::record_of(key.verb).form == Form::cast;
    add("dtype", (is_cast ? formula.a : formula.b)->name);
    if (is_cast) add("to", formula.b->name);
    if (!is_cast && formula.a != formula.b) add("a", formula.a->name);
    if (spec::has_formula(key)) {
        spec::Formula const chosen = formula.abridged();
        if (chosen.sum) add("sum", chosen.sum->name);
        if (chosen.result) add("result", chosen.result->name);
    }
    add("target", stored_name(kernel.capability()));
    if (key.layout != spec::PackLayout{}) add("layout", spell(key.layout));
    if (key.row_class != 0) add("rows", spell(spec::row_classes[key.row_class]));
    if (key.column_class != 0) add("columns", spell(spec::column_classes[key.column_class]));
    if (key != spec::by_rows_alone(key)) add("depth", std::to_string(key.depth));
    if (key.program != 0) add("program", spec::text_of_program(key.program));
    if (takes_device(kernel.capability())) add("device", spec::describe(kernel.device));
    return name;
}

std::vector<Field> split_fields(std::string_view line) {
    constexpr std::string_view blanks = " \t";
    std::vector<Field> fields;
    for (std::size_t begin = 0; (begin = line.find_first_not_of(blanks, begin)) != std::string_view::npos;) {
        std::string_view const word = line.substr(begin, line.find_first_of(blanks, begin) - begin);
        std::size_t const equals = word.find('=');
        if (equals == 0 || equals == std::string_view::npos)
            throw FieldError(word, "must be a name and a value, like dtype=bf16, with no space between");
        fields.push_back({word.substr(0, equals), word.substr(equals + 1)});
        begin += word.size();
    }
    return fields;
}

KernelId kernel_of(std::span<Field const> given) {
    Fields fields(given);
    spec::Verb const verb = parse_verb(fields.require("verb"));
    Field const dtype = fields.require("dtype");
    Subject const subject{verb, dtype, parse_dtype(dtype), parse_target(fields.require("target"))};

    KernelId kernel;
    if (spec::record_of(verb).form == Form::cast)
        kernel.key = cast_key(subject, fields);
    else if (spec::family_of(verb) == spec::Family::tensors)
        kernel.key = tensor_key(subject, fields);
    else
        kernel.key = spec::is_attention(verb) ? attention_key(subject, fields) : product_key(subject, fields);
    if (takes_device(subject.capability)) kernel.device = device_of(subject.capability, fields.take("device"));
    fields.refuse_rest(kernel.key);
    return kernel;
}

} // namespace nkjit::store
