#include "tools/command/formula.hpp"

#include "runtime/fused/epilogue.hpp"
#include "tools/command/error.hpp"
#include "tools/command/expression.hpp"

namespace nkjit::command {

std::vector<std::string> vector_names(FormulaOptions const &options) {
    std::vector<std::string> names;
    for (auto const *words : {&options.per_column, &options.per_row})
        for (std::string const &word : *words) names.push_back(word.substr(0, word.find('=')));
    return names;
}

std::uint32_t parse_epilogue(FormulaOptions const &options) {
    if (options.epilogue.empty()) return 0;
    try {
        return fused::Epilogue::read(options.epilogue, vector_names(options), options.per_column.size()).program;
    } catch (tensor::Mistake const &mistake) {
        report_mistake(mistake, options.epilogue);
    }
}

spec::Formula parse_formula(spec::Verb verb, spec::Dtype const &dtype, FormulaOptions const &options) {
    // Both are indexed by a fault's part.
    constexpr std::array names{"--a-dtype", "--sum", "--result"};
    std::array const words{&options.a_dtype, &options.sum, &options.result};
    auto const named = [&](std::size_t part) { return words[part]->empty() ? nullptr : &parse_dtype(*words[part]); };
    spec::Formula const formula =
        spec::Formula{verb, &dtype, named(0), named(1), named(2), parse_epilogue(options)}.completed();
    std::optional<spec::Formula::Fault> const fault = formula.fault();
    if (!fault) return formula;
    auto const part = static_cast<std::size_t>(fault->part);
    fail(names[part], " is ", *words[part], " for a pack of ", dtype.name, ", but must ", fault->rule);
}

} // namespace nkjit::command
