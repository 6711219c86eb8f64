#include "tools/verify/trials.hpp"

#include "ir/spec/family.hpp"
#include "tools/measure/attention.hpp"
#include "tools/measure/compile.hpp"
#include "tools/measure/rope.hpp"
#include "tools/verify/casts.hpp"

namespace nkjit::verify {
namespace {

using common::Shape;
using measure::Workspace;
using spec::Form;
using spec::Key;
using spec::Verb;

// No size is a multiple of a tile, a panel or a page, and the larger ones span several.
constexpr std::uint64_t narrow = 19, wide = 131;

struct Shapes {
    std::array<Shape, 3> packed;
    Shape symmetric, cast, decode, prefill;
};

constexpr Shapes usual_shapes{{Shape{1, wide, 555}, Shape{5, narrow, 45}, Shape{53, wide, 1099}},
                              {71, 71, 555},
                              {37, 0, 203},
                              {2, wide, 72},
                              {74, wide, 72}};
constexpr Shapes small_shapes{{Shape{1, wide, 139}, Shape{5, narrow, 45}, Shape{53, 67, 139}},
                              {67, 67, 75},
                              {7, 0, 203},
                              {2, wide, 40},
                              {50, wide, 40}};
constexpr common::Band window{.before = 70, .after = 3};

/// The plain sums of a deeper product would take minutes.
constexpr std::uint64_t most_depth = 1 << 20;

spec::Dtype const &dtype_of(Key const &key) { return *spec::dtype_with_code(key.b_dtype); }
spec::Capability const &capability_of(Key const &key) { return *spec::capability_with_bit(key.capability); }
Form form_of(Verb verb) { return spec::record_of(verb).form; }

common::AttentionShape attention_shape(Trial const &trial) {
    std::uint64_t const key_heads = 2, group = trial.shape.rows % 2 == 0 ? 2 : 1;
    return {trial.shape.rows / group,
            trial.shape.columns,
            trial.shape.depth,
            key_heads * group,
            key_heads,
            trial.is_batch ? 2U : 1U,
            trial.is_batch ? window : common::Band{}};
}

Key key_of(Verb verb, Trial const &trial) {
    Key const &subject = trial.subject;
    if (form_of(verb) == Form::cast) return subject;
    if (spec::is_attention(verb)) {
        Key const key = attention_shape(trial).key(verb, dtype_of(subject), capability_of(subject));
        return verb == subject.verb ? spec::with_queries(key, *spec::dtype_with_code(subject.a_dtype)) : key;
    }
    Key key = measure::default_key(verb, dtype_of(subject), capability_of(subject));
    if (verb == subject.verb && spec::has_formula(subject))
        key = spec::Formula::of(subject).key(capability_of(subject), key.layout);
    return key.specialised(trial.shape.rows, trial.shape.columns, trial.shape.depth);
}

std::vector<Verb> readers_of(Key const &form) {
    if (form_of(form.verb) == Form::fill || form_of(form.verb) == Form::attention) return {Verb::attention_packed};
    if (form.verb != Verb::dots_pack) return {form.verb};
    std::vector<Verb> readers;
    for (std::size_t index = 0; index != spec::verbs.size(); ++index)
        if (spec::verbs[index].form == Form::packed && spec::serves(spec::verbs[index].metric, dtype_of(form)))
            readers.push_back(static_cast<Verb>(index));
    return readers;
}

/// A depth from `least` on that is whole in both dtypes, and for which the stock has no special kernel.
std::uint64_t depth_for(Key const &form, Stock const &stock, std::uint64_t least) {
    if (form.depth != 0) return form.depth;
    std::uint64_t const step =
        std::max({dtype_of(form).depth_multiple(), spec::dtype_with_code(form.a_dtype)->depth_multiple(),
                  form.verb == Verb::attention_rope ? 2U : 1U});
    std::vector<Key> const others = stock.forms_of(form);
    std::uint64_t depth = (least + step - 1) / step * step;
    while (std::ranges::count(others, depth, &Key::depth) != 0) depth += step;
    return depth;
}

/// A shape within the classes of rows and columns of `form`.
Shape shape_within(Key const &form, Shapes const &shapes) {
    spec::SizeClass const rows = spec::row_classes[form.row_class];
    bool const is_narrow = spec::column_classes[form.column_class].most < wide;
    return {std::min(rows.least + 5, rows.most), is_narrow ? narrow : wide,
            spec::is_attention(form.verb) ? shapes.prefill.depth : shapes.packed.back().depth};
}

std::vector<Trial> usual_trials(Key const &form, Stock const &stock, Shapes const &shapes) {
    Verb const reader = readers_of(form).front();
    std::vector<Trial> trials;
    auto const add = [&](Shape shape, bool is_batch = false) {
        shape.depth = depth_for(form, stock, shape.depth);
        trials.push_back({form, reader, shape, is_batch});
    };
    if (form.row_class != 0) {
        add(shape_within(form, shapes));
        return trials;
    }
    switch (form_of(form.verb)) {
    case Form::packed: std::ranges::for_each(shapes.packed, add); break;
    case Form::pack: add(shapes.packed.back()); break;
    case Form::symmetric: add(shapes.symmetric); break;
    case Form::cast: add(shapes.cast); break;
    default: add(shapes.prefill, /*is_batch=*/true);
    }
    if (form.verb == Verb::attention_packed) add(shapes.decode);
    return trials;
}

/// For a bundle whose readers have another metric, or serve only some shapes.
std::vector<Trial> trials_by_reader(Key const &form, Stock const &stock, Shapes const &shapes) {
    std::vector<Trial> trials;
    for (Verb const reader : readers_of(form)) {
        Key wanted = form;
        wanted.verb = reader;
        for (Key const &held : stock.forms_of(wanted))
            for (Trial const &trial : usual_trials(held, stock, shapes))
                trials.push_back({form, reader, trial.shape, trial.is_batch});
    }
    return trials;
}

/// Empty if there is none.
std::string obstacle_to(Trial const &trial, Stock const &stock) {
    if (trial.shape.depth > most_depth) return "its depth is over " + std::to_string(most_depth);
    if (trial.subject.program != 0) return "an epilogue has no known answers";
    std::vector<Key> const keys = trial.keys();
    for (Key const &key : keys)
        if (!stock.form_for(key)) return "its check needs " + spec::describe(key);
    return stock.form_for(keys.front()) == trial.subject ? "" : "the library would choose another kernel for its check";
}

void run_product(Trial const &trial, std::string const &name) {
    auto const [form, metric] = spec::record_of(trial.reader);
    Key const reader = key_of(trial.reader, trial);
    bool const is_fused = spec::has_formula(reader);
    spec::Formula const formula =
        is_fused ? spec::Formula::of(reader) : spec::Formula{Verb::dots_packed, &dtype_of(reader)}.completed();
    measure::Problem const problem(formula, trial.shape, capability_of(reader), form);
    measure::Pack const pack = form == Form::packed ? measure::pack_for(problem) : measure::Pack{};
    for (Workspace const workspace : {Workspace::none, Workspace::reported}) {
        if (is_fused)
            measure::fused_product(name, problem, pack, workspace);
        else if (form == Form::packed)
            measure::packed_product(name, problem, metric, pack, workspace);
        else
            measure::symmetric_product(name, problem, metric, workspace);
    }
}

void run_attention(Trial const &trial, std::string const &name) {
    Verb const verb = trial.subject.verb;
    measure::AttentionProblem const problem(verb, dtype_of(trial.subject), attention_shape(trial),
                                            capability_of(trial.subject), measure::Coverage::whole,
                                            spec::dtype_with_code(trial.subject.a_dtype));
    if (verb == Verb::attention_append)
        measure::appending(name, problem);
    else
        measure::attending(name, problem, verb == Verb::attention_pack ? trial.reader : verb,
                           measure::pack_for(problem), Workspace::reported);
}

} // namespace

std::vector<Key> Trial::keys() const {
    std::vector<Key> keys{key_of(subject.verb, *this)};
    if (reader != subject.verb) keys.push_back(key_of(reader, *this));
    if (form_of(subject.verb) == Form::packed) keys.push_back(key_of(Verb::dots_pack, *this));
    if (form_of(subject.verb) == Form::attention) keys.push_back(key_of(Verb::attention_pack, *this));
    return keys;
}

// Making a contender checks it.
void Trial::run() const {
    std::string const name = "a call of " + std::to_string(shape.rows) + "x" +
                             (shape.columns ? std::to_string(shape.columns) + "x" : "") + std::to_string(shape.depth);
    switch (spec::family_of(subject.verb)) {
    case spec::Family::products: run_product(*this, name); break;
    case spec::Family::attention: run_attention(*this, name); break;
    case spec::Family::rope:
        measure::rotation_of(name, dtype_of(subject), attention_shape(*this), capability_of(subject));
        break;
    case spec::Family::casts: measure::require_right({name, {}}, cast_mistake(subject, shape.rows, shape.depth)); break;
    case spec::Family::tensors: throw std::logic_error("no list has the kernels of tensors");
    }
}

Plan plan_for(Key const &form, Stock const &stock, Sizes sizes) {
    Shapes const &shapes = sizes == Sizes::small ? small_shapes : usual_shapes;
    Plan plan;
    for (Trial const &trial : usual_trials(form, stock, shapes)) {
        plan.obstacle = obstacle_to(trial, stock);
        if (plan.obstacle.empty()) plan.trials.push_back(trial);
    }
    if (!plan.trials.empty()) return plan;
    for (Trial const &trial : trials_by_reader(form, stock, shapes))
        if (obstacle_to(trial, stock).empty()) return {{trial}, {}};
    return plan;
}

} // namespace nkjit::verify
