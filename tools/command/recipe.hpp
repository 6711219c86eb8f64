// A formula as the library takes it, with the vectors of its epilogue read from their files.
#pragma once

#include "tools/command/formula.hpp"
#include "tools/command/tiling.hpp"

namespace nkjit::command {

class Recipe {
  public:
    /// `parsed` is what `options` give, for a product of `extent`.
    Recipe(spec::Formula const &parsed, FormulaOptions const &options, Extent extent,
           spec::Capability const &capability);

    spec::Formula formula;

    spec::Metric metric() const { return spec::record_of(formula.verb).metric; }
    bool is_like_by_like() const;

    using Vectors = std::array<float const *, spec::most_epilogue_vectors>;

    /// For a call whose A starts at `row`, and whose pack at `column`. It points into `vectors`.
    nk_jit_formula_t at(std::uint64_t row, std::uint64_t column, Vectors &vectors) const;

  private:
    std::shared_ptr<nk_jit_epilogue_t> epilogue_;
    std::vector<std::shared_ptr<char>> vectors_;
    std::size_t column_vectors_;
};

/// A file's vector of `length` numbers as `dtype`, where `capability` reaches it, with zeros up to the next granule.
/// `noun` says what there is one number for.
std::shared_ptr<char> read_vector(std::string const &path, spec::Dtype const &dtype, std::uint64_t length,
                                  char const *noun, spec::Capability const &capability);

} // namespace nkjit::command
