// What the actions of the timing library share: the one match that is open, and the words of a request.
#pragma once

#include "tools/measure/attention.hpp"

#include <nlohmann/json.hpp>

#include <list>
#include <optional>

namespace nkjit::bench {

using nlohmann::json;
using Contenders = std::vector<measure::Contender>;

spec::Dtype const &dtype_of(json const &request);

/// `native` is what that word means for the kernel.
spec::Capability const &capability_named(std::string const &target, spec::Capability const &native);

/// The finder whose address the request gives, of another copy of the library.
inline common::FindKernel finder_of(json const &request) {
    return reinterpret_cast<common::FindKernel>(request.at("finder").get<std::uintptr_t>());
}

inline std::uintptr_t address(measure::Buffer const &buffer) { return reinterpret_cast<std::uintptr_t>(buffer.get()); }

/// A problem, and its B or its keys and values, packed.
template <typename Problem>
struct Packed {
    template <typename... Arguments>
    explicit Packed(Arguments const &...arguments) : problem(arguments...), pack(measure::pack_for(problem)) {}

    Problem problem;
    measure::Pack pack;
};

/// Problems, and those who will take turns at them.
struct Match {
    std::optional<Packed<measure::Problem>> product;
    std::list<Packed<measure::AttentionProblem>> attentions; // Limits and peers work on the first.
    Contenders contenders;
    std::vector<measure::Buffer> lent; // To contenders in Python.
};

/// There is one at a time: a second would share the core. Playing it empties it.
Match &match();

void close_match();

/// Enters the compile of `key` as `name`, and those of the slowest of `kinds`, whose names are returned.
json enter_slowest_compiles(std::string const &name, spec::Key const &key, std::vector<spec::Key> const &kinds,
                            std::size_t count);

} // namespace nkjit::bench
