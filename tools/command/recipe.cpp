#include "tools/command/recipe.hpp"

#include "ir/spec/rounding.hpp"
#include "tools/command/convert.hpp"
#include "tools/command/error.hpp"
#include "tools/command/memory.hpp"
#include "tools/common/kernels.hpp"

namespace nkjit::command {

std::shared_ptr<char> read_vector(std::string const &path, spec::Dtype const &dtype, std::uint64_t length,
                                  char const *noun, spec::Capability const &capability) {
    Array const array = open_any_array(path, nullptr);
    if (array.shape != std::vector{length})
        fail(array.name, " has shape ", describe_shape(array.shape), ", but must have (", length,
             ",): a number for each ", noun);
    if (dtype == spec::u1 && array.dtype->is_float())
        fail(array.name, " holds ", array.dtype->name, ", but must hold booleans, such as array > 0");
    std::uint64_t const padded = round_up(length, granule);
    std::shared_ptr<char> placed = allocate_on(capability, dtype.bytes(padded + granule), "a vector");
    std::copy_n(convert(array, dtype, padded, 1).codes(0), dtype.bytes(padded), placed.get());
    return placed;
}

Recipe::Recipe(spec::Formula const &parsed, FormulaOptions const &options, Extent extent,
               spec::Capability const &capability)
    : formula(parsed), column_vectors_(options.per_column.size()) {
    if (options.epilogue.empty()) return;
    auto const read = [&](char const *option, std::vector<std::string> const &words, std::uint64_t length,
                          char const *noun) {
        for (std::string const &word : words) {
            std::size_t const equals = word.find('=');
            if (equals == std::string::npos) fail(option, " is '", word, "', but must be NAME=FILE");
            vectors_.push_back(read_vector(word.substr(equals + 1), spec::f32, length, noun, capability));
        }
    };
    read("--per-column", options.per_column, extent.columns, "row of B");
    read("--per-row", options.per_row, extent.rows, "row of A");

    std::vector<std::string> const names = vector_names(options);
    std::vector<char const *> texts(names.size());
    std::ranges::transform(names, texts.begin(), [](std::string const &name) { return name.c_str(); });
    nk_jit_epilogue_t *made = nullptr;
    check(
        nk_jit_epilogue_create(options.epilogue.c_str(), texts.data(), column_vectors_, options.per_row.size(), &made));
    epilogue_.reset(made, nk_jit_epilogue_free);
}

bool Recipe::is_like_by_like() const {
    spec::Formula const chosen = formula.abridged();
    return !chosen.a && !chosen.sum && !chosen.result && !chosen.epilogue;
}

nk_jit_formula_t Recipe::at(std::uint64_t row, std::uint64_t column, Vectors &vectors) const {
    for (std::size_t index = 0; index != vectors_.size(); ++index)
        vectors[index] =
            reinterpret_cast<float const *>(vectors_[index].get()) + (index < column_vectors_ ? column : row);
    nk_jit_formula_t made = common::c_formula(formula);
    made.epilogue = epilogue_.get();
    made.vectors = vectors.data();
    return made;
}

} // namespace nkjit::command
