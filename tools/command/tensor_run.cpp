#include "tools/command/tensor_run.hpp"

#include "tools/command/attention_options.hpp"
#include "tools/command/channel.hpp"
#include "tools/command/convert.hpp"
#include "tools/command/error.hpp"

namespace nkjit::command {

spec::Dtype const *requested_dtype(TensorOptions const &options, spec::Verb verb) {
    if (options.dtype.empty()) return nullptr;
    spec::Dtype const &dtype = parse_dtype(options.dtype);
    check_attention_dtype(verb, dtype);
    return &dtype;
}

Tensor arrange_first(Array array, Layout const &layout, TensorOptions const &options, spec::Verb verb) {
    Tensor tensor = arrange(std::move(array), layout, options.heads.value_or(1));
    if (options.heads && *options.heads != tensor.shape.heads)
        fail("--heads is ", *options.heads, ", but as ", layout.describe(), ", ", tensor.array.name, " has ",
             tensor.shape.heads, "; --layout names its dimensions");
    check_head_depth(tensor.shape.depth, tensor.array.name, verb);
    return tensor;
}

spec::Dtype const &default_dtype(std::vector<Tensor const *> const &inputs, spec::Verb verb) {
    std::vector<std::string_view> stored;
    for (Tensor const *input : inputs)
        if (std::ranges::count(stored, input->array.dtype->name) == 0) stored.push_back(input->array.dtype->name);
    spec::Dtype const &first = *inputs.front()->array.dtype;
    if (stored.size() == 1 && spec::serves(verb, first)) return first;
    spec::Dtype const &fallback = spec::serves(verb, spec::f32) ? spec::f32 : spec::bf16;
    note("no kernel gives ", name_of(verb), " of ", join(stored, {}, " and "), ", so converting to ", fallback.name,
         "; --dtype chooses another type");
    return fallback;
}

Matrix convert_tokens(Tensor const &tensor, spec::Dtype const &dtype, std::uint64_t depth,
                      spec::Capability const &capability, unsigned threads) {
    Matrix matrix = convert(tensor.array, dtype, depth, threads);
    matrix.rows = tensor.shape.all_tokens();
    matrix.depth *= tensor.shape.heads;
    matrix.stride *= tensor.shape.heads;
    return Channel(capability).send(matrix, matrix.rows);
}

} // namespace nkjit::command
