// Seeded tensors, and checks of what verbs return.
#pragma once

#include "numkong/cpp/tensor.hpp"
#include "tests/cpp/harness.hpp"

namespace nk = ashvardanian::numkong;

namespace nkjit::test {

inline nk::status_t status_of(nk::status_t status) { return status; }
template <typename Value>
nk::status_t status_of(nk::expected<Value> const &result) {
    return result.status;
}

template <typename Value>
Value must(nk::expected<Value> result, char const *file = __builtin_FILE(), int line = __builtin_LINE()) {
    check(nk::succeeded(result.status), nk::status_name(result.status), file, line);
    return std::move(result.value);
}

inline bool near(double given, double wanted, double tolerance) {
    return given - wanted <= tolerance && wanted - given <= tolerance;
}

/// Numbers up to `reach` in size.
inline nk::tensor<nk::f32_t> random_numbers(nk::shape_t const &shape, std::size_t seed, double reach = 1,
                                            nk::allocator_t const &allocator = {}) {
    auto numbers = must(nk::tensor<nk::f32_t>::zeros(shape, allocator));
    for (std::size_t index = 0; index != numbers.size(); ++index) numbers[index] = reach * noise(seed << 20 | index);
    return numbers;
}

template <typename Type>
nk::tensor<Type> random_tensor(nk::shape_t const &shape, std::size_t seed, double reach = 1,
                               nk::context_t const &context = {}) {
    auto const numbers = random_numbers(shape, seed, reach);
    return must(nk::tensor<Type>::from(shape, std::span(numbers.data(), numbers.size()),
                                       must(nk::allocator_t::unified(context))));
}

template <typename Tensor, typename Other>
bool same_values(Tensor const &first, Other const &second) {
    for (std::size_t index = 0; index != first.size() && index != second.size(); ++index)
        if (static_cast<double>(first[index]) != static_cast<double>(second[index])) return false;
    return first.shape() == second.shape();
}

} // namespace nkjit::test

#define SUCCEEDS(...) CHECK(nk::succeeded(nkjit::test::status_of(__VA_ARGS__)))

/// The call must give that status, with `words` in its sentence.
#define FAILS(status, words, ...)                                                                                      \
    CHECK(nkjit::test::status_of(__VA_ARGS__) == nk::status_t::status && nkjit::test::contains(nk::last_error(), words))
#define REFUSED(words, ...) FAILS(unexpected_dimensions_k, words, __VA_ARGS__)
