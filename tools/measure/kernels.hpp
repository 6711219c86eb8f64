// The library's kernels as contenders. Each is called as a program would call it, and its result
// is checked before it is handed out.
#pragma once

#include "tools/common/device.hpp"
#include "tools/measure/problem.hpp"

namespace nkjit::measure {

enum class Workspace : std::uint8_t { none, reported };

inline constexpr std::uint64_t searched_places = 10;

inline nk_stream_t stream() { return common::CurrentDevice::stream(); }

/// `call` returns a status. A GPU's calls only queue, so a batch ends by waiting for them.
template <typename Call>
Contender calling(std::string name, spec::Capability const &capability, Call call) {
    return {std::move(name), [mask = capability.mask(), call = std::move(call)](std::uint64_t repeats) {
                for (std::uint64_t index = 0; index != repeats; ++index) check(call());
                check(nk_stream_synchronize_best(mask, stream()));
            }};
}

/// B, packed for the problem's capability.
struct Pack {
    Buffer buffer;
    std::size_t bytes;
};

Pack pack_for(Problem const &problem);

// `problem` must outlive the contenders.
Contender packing(std::string name, Problem const &problem, Pack const &pack);
Contender packed_product(std::string name, Problem const &problem, spec::Metric metric, Pack const &pack,
                         Workspace workspace, common::FindKernel library = nk_find_kernel_punned);
/// The problem's formula. A search is for the best `searched_places`.
Contender fused_product(std::string name, Problem const &problem, Pack const &pack, Workspace workspace);
/// Through a handle, with no workspace. `pack` must outlive it too.
Contender bound_dots(std::string name, Problem const &problem, Pack const &pack);
Contender symmetric_product(std::string name, Problem const &problem, spec::Metric metric, Workspace workspace);

} // namespace nkjit::measure
