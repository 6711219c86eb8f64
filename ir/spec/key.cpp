#include "ir/spec/key.hpp"

#include "ir/spec/attention.hpp"
#include "ir/spec/cast.hpp"
#include "ir/spec/formula.hpp"
#include "ir/spec/program.hpp"
#include "ir/spec/ranking.hpp"
#include "ir/spec/tensor.hpp"

namespace nkjit::spec {
namespace {

std::string describe(SizeClass size, std::string const &noun) {
    if (size == any_size) return "";
    std::string text = ", " + std::to_string(size.least);
    if (size.most == any_size.most)
        text += " or more";
    else if (size.most != size.least)
        text += " to " + std::to_string(size.most);
    return text + " " + noun + (size.most == 1 ? "" : "s");
}

std::string verb_and_dtype(Key const &key, char separator) {
    std::string text = std::string(name_of(key.verb)) + separator + std::string(dtype_with_code(key.a_dtype)->name);
    bool const is_cast = record_of(key.verb).form == Form::cast;
    if (!is_cast && key.a_dtype == key.b_dtype) return text;
    return text + separator + (is_cast ? "to" : "by") + separator + std::string(dtype_with_code(key.b_dtype)->name);
}

std::optional<Program> program_of(Key const &key) {
    char const *const text = text_of_program(key.program);
    return parse_program(text ? text : "");
}

std::string describe_choices(Formula const &chosen) {
    return (chosen.sum ? ", summed in " + std::string(chosen.sum->name) : "") +
           (chosen.epilogue ? ", " + std::string(text_of_program(chosen.epilogue)) : "") +
           (chosen.result ? ", as " + std::string(chosen.result->name) : "");
}

bool is_valid_formula(Key const &key) {
    std::optional<Program> const program = program_of(key);
    return !Formula::of(key).fault() && (key.program == 0 || (program && program->use == Use::epilogue));
}

bool is_valid_for_tensors(Key const &key, Dtype const &dtype, Capability const &capability) {
    if (!is_tensor_dtype(dtype) || key.row_class >= row_classes.size()) return false;
    if (key.verb == Verb::matmul) return key == matmul_key(dtype, capability, row_classes[key.row_class].least);
    std::optional<Program> const program = program_of(key);
    return program && program->use != Use::epilogue && key == expression_key(program->dtype(), capability, key.program);
}

} // namespace

bool is_valid(Key const &key) {
    for (std::uint32_t const code : {key.a_dtype, key.b_dtype, key.sum_dtype, key.result_dtype})
        if (!dtype_with_code(code)) return false;
    Capability const *capability = capability_with_bit(key.capability);
    Dtype const &packed = *dtype_with_code(key.b_dtype);
    if (static_cast<std::size_t>(key.verb) >= verbs.size()) return false;
    if (family_of(key.verb) == Family::tensors) return capability && is_valid_for_tensors(key, packed, *capability);
    if (record_of(key.verb).form == Form::cast) {
        Dtype const &from = *dtype_with_code(key.a_dtype), &to = *dtype_with_code(key.b_dtype);
        return capability && serves(key.verb, from, to) && key == conversion_key(key.verb, from, to, *capability);
    }
    Dtype const &a = *dtype_with_code(key.a_dtype);
    if (is_attention(key.verb))
        return capability && (key.verb == Verb::attention_packed ? takes_queries(a, packed) : a == packed) &&
               serves(key.verb, packed) && key.row_class < row_classes.size() && key.depth <= max_head_depth &&
               key.depth % (key.verb == Verb::attention_rope ? 2 : packed.depth_multiple()) == 0 &&
               key == with_queries(
                          attention_key(key.verb, packed, *capability, key.depth, row_classes[key.row_class].least), a);
    return serves(record_of(key.verb).metric, packed) && key.row_class < row_classes.size() &&
           key.column_class < column_classes.size() && key.depth <= max_depth && capability && has_kernels(packed) &&
           has_kernels(a) && reads_layout(*capability, packed, key.layout) &&
           (!has_formula(key) || is_valid_formula(key));
}

std::string describe(Key const &key) {
    std::string text = verb_and_dtype(key, ' ') + " " + std::string(capability_with_bit(key.capability)->name);
    if (key.verb == Verb::expression) return text + ", " + text_of_program(key.program);
    if (has_formula(key)) text += describe_choices(Formula::of(key).abridged());
    if (key == key.generic()) return text + ", any shape";
    return text + describe(row_classes[key.row_class], "row") + describe(column_classes[key.column_class], "column") +
           (key.depth ? ", depth " + std::to_string(key.depth) : "");
}

std::string symbol_name(Key const &key) { return verb_and_dtype(key, '_'); }

} // namespace nkjit::spec
