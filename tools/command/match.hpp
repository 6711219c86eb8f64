// What `numkong-jit bench` times for each verb: the kernel, checked, and the limits that it is compared with.
#pragma once

#include "tools/command/options.hpp"
#include "tools/measure/kernels.hpp"

namespace nkjit::command {

/// Work to be divided by a time.
struct Amount {
    double count;
    char const *unit;
};

struct Limit {
    std::string label; // Also the name of its contenders.
    std::string description;
    Amount amount;
};

inline constexpr char const *kernel_name = "the kernel";

struct Match {
    std::string subject;                 // The sizes, for people.
    std::string verdict;                 // What the check showed.
    std::shared_ptr<void const> problem; // What the contenders run on.
    Amount amount{};
    std::vector<measure::Contender> contenders{};
    std::vector<Limit> limits{}; // Those of a core, so a GPU's match has none.
};

/// `options` has a shape, and `capability` can run here.
Match prepare_match(KernelOptions const &options, spec::Capability const &capability, measure::Workspace workspace);

} // namespace nkjit::command
