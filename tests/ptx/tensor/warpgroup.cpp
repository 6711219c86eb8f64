#include "tensor/warpgroup.hpp"

namespace ptx {
namespace {

struct WarpgroupTrails : FamilyState {
    struct Mark {
        int line;
        std::array<u64, 3> operands;
    };
    struct Trail {
        std::vector<Mark> marks; ///< Left by whichever warp is ahead.
        std::array<std::size_t, warpgroup_warps> passed{};
    };
    std::array<Trail, warp_size / warpgroup_warps> trails;

    void finish(Block &) override {
        for (Trail const &trail : trails)
            for (std::size_t const passed : trail.passed)
                if (passed < trail.marks.size())
                    throw Fault(FaultKind::divergence, 0,
                                "only part of a warpgroup ran line " + std::to_string(trail.marks[passed].line));
    }
};

} // namespace

void keep_in_step(Warp &warp, std::array<u64, 3> operands) {
    auto &trail = warp.block->states.get<WarpgroupTrails>().trails[warp.index / warpgroup_warps];
    std::size_t const place = trail.passed[warp.index % warpgroup_warps]++;
    if (place == trail.marks.size()) trail.marks.push_back({warp.line, operands});
    if (trail.marks[place].line != warp.line)
        warp.fault(FaultKind::divergence,
                   "another warp of the warpgroup ran line " + std::to_string(trail.marks[place].line) + " instead");
    if (trail.marks[place].operands != operands)
        warp.fault(FaultKind::divergence, "the warps of a warpgroup differ in a descriptor or in scale-d");
}

} // namespace ptx
