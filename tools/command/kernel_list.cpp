#include "tools/command/kernel_list.hpp"

#include "ir/spec/any_shape.hpp"
#include "ir/spec/attention.hpp"
#include "ir/spec/cast.hpp"
#include "ir/spec/chips.hpp"
#include "ir/spec/family.hpp"
#include "ir/spec/ranking.hpp"
#include "runtime/store/gate_kernels.hpp"
#include "tools/command/error.hpp"
#include "tools/command/kernel_words.hpp"

namespace nkjit::command {
namespace {

using spec::Dtype;
using spec::Form;
using spec::Verb;
using store::Field;
using store::FieldError;

/// In the order in which their mistakes are reported.
// clang-format off
enum Axis : std::uint8_t {
    verb_k, dtype_k, to_k, target_k, device_k, shape_k, layout_k, rows_k, columns_k, depth_k, a_k, sum_k, result_k,
    program_k,
};
constexpr std::array<std::string_view, 14> axis_names{
    "verb", "dtype", "to", "target", "device", "shape", "layout", "rows", "columns", "depth", "a", "sum", "result",
    "program"};
// clang-format on

/// What arrays and checkpoints commonly hold besides f32. The command and Python convert these by way of f32.
constexpr std::array input_dtypes{&spec::f64, &spec::f16, &spec::bf16, &spec::i8, &spec::u8};

/// Past the last, if there is none.
Axis axis_named(std::string_view name) {
    return static_cast<Axis>(std::ranges::find(axis_names, name) - axis_names.begin());
}

bool is_cast(Verb verb) { return spec::record_of(verb).form == Form::cast; }

/// Whether kernels of `verb` differ along an axis from `layout_k` on.
bool depends_on(Verb verb, Axis axis) {
    Form const form = spec::record_of(verb).form;
    if (form == Form::cast) return false;
    if (axis == layout_k) return form != Form::rope;
    if (axis == depth_k) return form != Form::pack;
    return form == Form::packed || ((axis == rows_k || axis == a_k) && verb == Verb::attention_packed);
}

/// The dtypes of a kernel. They differ only in a cast.
struct Operands {
    Dtype const *from, *to;
};

bool serves(Verb verb, Operands operands) {
    if (is_cast(verb)) return spec::serves(verb, *operands.from, *operands.to);
    if (spec::is_attention(verb)) return spec::serves(verb, *operands.from);
    return spec::serves(spec::record_of(verb).metric, *operands.from);
}

/// A cast that names one dtype goes both ways between it and the working dtypes, and from it to itself.
std::vector<Operands> operands_of(Verb verb, Dtype const &dtype) {
    std::vector<Operands> found{{&dtype, &dtype}};
    if (is_cast(verb))
        for (Dtype const *other : spec::kernel_dtypes)
            if (spec::is_working_dtype(*other)) found.insert(found.end(), {{&dtype, other}, {other, &dtype}});
    std::erase_if(found, [&](Operands operands) { return !serves(verb, operands); });
    return found;
}

bool runs_on(spec::GpuDevice const &device, Verb verb, Operands operands) {
    if (spec::family_of(verb) == spec::Family::products) return device.serves(*operands.from);
    return (*operands.from != spec::f64 && *operands.to != spec::f64) || device.has(spec::gpu_feature::f64);
}

template <typename Admits>
std::string dtypes_where(Admits const &admits) {
    std::vector<std::string_view> names;
    for (Dtype const *dtype : spec::kernel_dtypes)
        if (admits(*dtype)) names.push_back(dtype->name);
    return join(names);
}

/// One item of a field's list. A field that is absent has one with no name.
struct Word {
    Field field;
    bool is_used = false;
    std::optional<FieldError> obstacle{}; // Why a combination that it was part of is no kernel.

    bool is_given() const { return !field.name.empty(); }
};

} // namespace

spec::GpuDevice least_device(spec::Capability const &capability) {
    std::string unused;
    return store::parse_device(capability, "", unused).value_or(spec::GpuDevice{});
}

/// One cross product. Each `for_each_` function chooses the words of some axes, and leaves the rest to the next.
class KernelList::Expansion {
  public:
    Expansion(KernelList &list, std::span<Field const> fields, bool is_exact) : list_(list), is_exact_(is_exact) {
        for (Field const &field : fields) take(field);
        for (Axis const axis : {verb_k, dtype_k})
            if (words_[axis].empty()) throw FieldError(axis_names[axis], "is missing; `all` stands for every one");
        for (Axis const axis : {rows_k, columns_k, depth_k})
            if (!words_[axis].empty() && !words_[shape_k].empty())
                throw FieldError(axis_names[axis], "is given, but shape gives it too");
        if (words_[target_k].empty()) take({axis_names[target_k], "native"});
        for (std::vector<Word> &words : words_)
            if (words.empty()) words.emplace_back();
    }

    void run() {
        for_each_word(verb_k, [&](Field word) {
            Verbs const verbs = verbs_named(word);
            for_each_word(dtype_k, [&](Field dtypes) {
                for (Dtype const *dtype : dtypes_named(dtypes))
                    for (Verb const verb : verbs.members) for_each_pair({verb, verbs.is_family}, *dtype);
            });
        });
        for (std::vector<Word> const &words : words_)
            for (Word const &word : words)
                if (word.is_given() && !word.is_used)
                    throw word.obstacle.value_or(
                        FieldError(word.field.name, "means nothing to these verbs and targets"));
    }

  private:
    /// A kernel, but for its shape.
    struct Subject {
        Verb verb;
        bool is_of_family;
        Operands operands{};
        spec::Capability const *target = native_capability;
        spec::GpuDevice device{};
    };

    void take(Field field) {
        auto const axis = axis_named(field.name);
        if (axis == axis_names.size()) throw FieldError(field.name, "is no field; choose from " + join(axis_names));
        // A device's description may have commas of its own, so several devices can be several fields.
        if (axis != device_k && !words_[axis].empty())
            throw FieldError(field.name, "is given twice; list its values with commas, or start a new line");
        std::vector values{field.value};
        if (axis != program_k) values = axis == device_k ? split_devices(field.value) : split_list(field.value);
        for (std::string_view const value : values) {
            Field const word{field.name, value};
            if (axis == verb_k) verbs_named(word);
            if (axis == dtype_k || axis == to_k) dtypes_named(word);
            if (axis == target_k) targets_named(word);
            if (axis == device_k) device_named(word);
            if (axis == shape_k) shape_named(word);
            words_[axis].push_back({word});
        }
    }

    bool is_given(Axis axis) const { return words_[axis].front().is_given(); }

    void for_each_word(Axis axis, auto const &visit) {
        for (Word &word : words_[axis]) {
            chosen_[axis] = &word;
            visit(word.field);
        }
        chosen_[axis] = nullptr;
    }

    /// A fault of the shape or the device says more than that some verb lacks some dtype, so it replaces that.
    void pass_over(FieldError const &obstacle) {
        list_.count_combination();
        for (Word *word : chosen_)
            if (word && (!word->obstacle || chosen_[target_k])) word->obstacle = obstacle;
    }

    void refuse_dtype(Axis axis, Dtype const &dtype, std::string const &subject, auto const &admits) {
        std::string const choices = dtypes_where(admits);
        pass_over({axis_names[axis], concatenate("is '", dtype.name, "', but ", subject,
                                                 choices.empty() ? " does not exist" : " takes only " + choices)});
    }

    void for_each_pair(Subject subject, Dtype const &dtype) {
        Verb const verb = subject.verb;
        if (is_cast(verb) && is_given(to_k)) {
            for_each_word(to_k, [&](Field word) {
                auto const admits = [&](Dtype const &to) { return serves(verb, {&dtype, &to}); };
                for (Dtype const *to : dtypes_named(word)) {
                    subject.operands = {&dtype, to};
                    if (admits(*to))
                        for_each_place(subject);
                    else
                        refuse_dtype(to_k, *to, concatenate(name_of(verb), " from ", dtype.name), admits);
                }
            });
            return;
        }
        auto const admits = [&](Dtype const &other) { return !operands_of(verb, other).empty(); };
        if (!admits(dtype)) refuse_dtype(dtype_k, dtype, std::string(name_of(verb)), admits);
        for (Operands const operands : operands_of(verb, dtype)) {
            subject.operands = operands;
            for_each_place(subject);
        }
    }

    void for_each_place(Subject subject) {
        for_each_word(target_k, [&](Field targets) {
            for (spec::Capability const *target : targets_named(targets)) {
                subject.target = target;
                if (takes_device(subject))
                    for_each_device(subject);
                else
                    add_with_companions(subject);
            }
        });
    }

    /// A target that none of the words is for gets this machine's.
    void for_each_device(Subject subject) {
        auto const add = [&](std::optional<spec::GpuDevice> const &described) {
            subject.device = described ? *described : list_.machine_.device(*subject.target);
            add_with_companions(subject);
        };
        bool has_word = false;
        for_each_word(device_k, [&](Field word) {
            if (!is_given(device_k) || (targets_taking(word.value) & subject.target->mask()) == 0) return;
            has_word = true;
            add(device_named(word));
        });
        if (!has_word) add(std::nullopt);
    }

    void add_with_companions(Subject const &subject) {
        if (!is_runnable(subject)) {
            std::string const lack =
                concatenate("has no f64, which ", name_of(subject.verb), " needs for ", subject.operands.from->name);
            pass_over(takes_device(subject) ? FieldError("device", lack)
                                            : FieldError("target", concatenate(subject.target->name, " ", lack)));
            return;
        }
        std::uint64_t const before = added_;
        std::vector<Field> sizes;
        for_each_size(subject, layout_k, sizes);
        if (added_ != before && subject.is_of_family) add_companions(subject);
    }

    static bool takes_device(Subject const &subject) {
        return subject.target != native_capability && store::takes_device(*subject.target);
    }

    static bool is_runnable(Subject const &subject) {
        if (subject.target == native_capability || !subject.target->is_gpu()) return true;
        std::optional<spec::GpuChip> const chip = spec::chip_of(*subject.target);
        return runs_on(chip ? chip->device() : subject.device, subject.verb, subject.operands);
    }

    /// What a program calls to get its operands ready for `subject`.
    void add_companions(Subject subject) {
        Verb const led_by = subject.verb;
        Dtype const &dtype = *subject.operands.from;
        auto const add = [&](Verb verb, Operands operands) {
            subject.verb = verb;
            subject.operands = operands;
            if (is_runnable(subject)) insert(subject, {});
        };
        if (is_cast(led_by)) {
            // The Python package changes the order of any dtype's nibbles as those of u4.
            if (spec::has_nibbles(dtype) && !is_given(to_k)) add(Verb::swapped_cast, {&spec::u4, &spec::u4});
            return;
        }
        if (spec::family_of(led_by) == spec::Family::products) add(Verb::dots_pack, {&dtype, &dtype});
        for (Verb const verb : verbs_named({"verb", "casts"}).members)
            for (Operands const operands : operands_of(verb, dtype)) add(verb, operands);
        if (spec::has_nibbles(dtype)) add(Verb::swapped_cast, {&spec::u4, &spec::u4});
        if (list_.purpose_ == Purpose::filter) return;
        if (is_given(a_k)) add(Verb::cast, {&spec::f32, &spec::bf16});
        if (spec::is_search(led_by)) add(Verb::cast, {&spec::f32, &spec::u1}); // For the bitmap of `run --allowed`.
        for (Dtype const *input : input_dtypes) {
            add(Verb::cast, {input, &spec::f32});
            if (spec::is_working_dtype(dtype)) add(Verb::cast, {input, &dtype});
        }
    }

    /// Chooses a word for `axis` and each later one that the verb depends on. `sizes` has those of the earlier.
    void for_each_size(Subject const &subject, unsigned axis, std::vector<Field> &sizes) {
        if (axis == axis_names.size()) {
            for_each_shape(subject, sizes);
        } else if (!is_given(Axis(axis)) || !depends_on(subject.verb, Axis(axis))) {
            for_each_size(subject, axis + 1, sizes);
        } else {
            for_each_word(Axis(axis), [&](Field word) {
                sizes.push_back(word);
                for_each_size(subject, axis + 1, sizes);
                sizes.pop_back();
            });
        }
    }

    void for_each_shape(Subject const &subject, std::vector<Field> const &sizes) {
        if (!is_given(shape_k) || !depends_on(subject.verb, depth_k)) {
            try_to_insert(subject, sizes);
            return;
        }
        for_each_word(shape_k, [&](Field word) {
            common::Shape const shape = shape_named(word);
            std::array const texts{std::to_string(shape.rows), std::to_string(shape.columns),
                                   std::to_string(shape.depth)};
            std::vector<Field> fields = sizes;
            for (Axis const axis : {rows_k, columns_k, depth_k})
                if (depends_on(subject.verb, axis)) fields.push_back({axis_names[axis], texts[axis - rows_k]});
            try_to_insert(subject, fields);
        });
    }

    void try_to_insert(Subject const &subject, std::vector<Field> const &sizes) {
        try {
            insert(subject, sizes);
        } catch (FieldError const &error) {
            std::string const rule =
                concatenate(error.what(), ", for ", name_of(subject.verb), " of ", subject.operands.from->name);
            // A size that a verb cannot have is harmless to skip, but not one that was forgotten.
            if (std::ranges::count(sizes, error.field, &Field::name) == 0) throw FieldError(error.field, rule);
            if (chosen_[shape_k] && !is_given(axis_named(error.field)))
                pass_over({"shape", concatenate(chosen_[shape_k]->field.value, ": its ", error.field, " ", rule)});
            else
                pass_over({error.field, rule});
            return;
        }
        ++added_;
        for (Word *word : chosen_)
            if (word) word->is_used = true;
    }

    spec::Capability const &capability_of(Subject const &subject) const {
        if (subject.target != native_capability) return *subject.target;
        return list_.native(spec::family_of(subject.verb), *subject.operands.from);
    }

    /// It goes by way of the kernel's name, so that the rules of sizes and layouts have one home.
    void insert(Subject const &subject, std::vector<Field> fields) {
        list_.count_combination();
        spec::Capability const &capability = capability_of(subject);
        fields.insert(
            fields.end(),
            {{"verb", name_of(subject.verb)}, {"dtype", subject.operands.from->name}, {"target", capability.name}});
        if (is_cast(subject.verb)) fields.push_back({"to", subject.operands.to->name});
        store::KernelId kernel = store::kernel_of(fields);
        if (takes_device(subject)) kernel.device = subject.device;
        if (is_exact_ || kernel != kernel.generic())
            list_.insert(kernel);
        else
            list_.insert_for_any_shape(kernel);
    }

    KernelList &list_;
    bool is_exact_;
    std::array<std::vector<Word>, axis_names.size()> words_;
    std::array<Word *, axis_names.size()> chosen_{}; // Null for an axis that the combination at hand does not use.
    std::uint64_t added_ = 0;
};

void KernelList::count_combination() {
    if (++combinations_ > most_combinations)
        fail("the lists make more than ", most_combinations, " combinations; split them among several bundles");
}

spec::Capability const &KernelList::native(spec::Family family, Dtype const &dtype) const {
    for (spec::Capability const *best : rank_capabilities(family, dtype))
        if (best->mask() & machine_.capabilities) return *best;
    fail("this machine has no capability with kernels; name a target");
}

void KernelList::add(std::span<Field const> fields, bool is_exact) {
    auto const is_for_tensors = [](Field field) {
        return field.name == "verb" &&
               (field.value == name_of(Verb::expression) || field.value == name_of(Verb::matmul));
    };
    if (std::ranges::any_of(fields, is_for_tensors))
        add_line_of_tensors(fields);
    else
        Expansion(*this, fields, is_exact).run();
}

void KernelList::serve_any_shape() {
    for (auto const &[name, kernel] : std::map(kernels_)) insert_for_any_shape(kernel);
}

std::uint64_t KernelList::targets() const {
    std::uint64_t mask = 0;
    for (auto const &[name, kernel] : kernels_) mask |= kernel.capability().mask();
    return mask;
}

void KernelList::add_gate_kernels() {
    std::uint64_t const listed = targets();
    for (spec::Capability const &capability : spec::gpu_capabilities)
        if (listed & capability.mask())
            for (spec::Key const &key : store::gate_keys(capability)) insert({key});
}

void KernelList::insert_for_any_shape(store::KernelId const &kernel) {
    for (spec::Key const &key : spec::keys_for_any_shape(kernel.key.generic())) insert({key, kernel.device});
}

} // namespace nkjit::command
