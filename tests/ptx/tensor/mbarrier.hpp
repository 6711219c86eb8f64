// The barriers that a block has made in shared memory.
#pragma once

#include "tensor/groups.hpp"

#include <map>

namespace ptx {

class Mbarrier {
  public:
    Mbarrier(int lane, s64 arrivals);

    u64 phase() const { return phase_; }
    /// What the arrivals of this phase have released so far.
    Clock &released() { return released_; }
    /// Stands for the copies that signal this barrier.
    Agent engine(SharedMemory &shared);

    void arrive(int lane, s64 count);
    void drop(int lane, s64 count);
    void expect_bytes(int lane, s64 bytes);

    /// A copy lands as late as it can: only when a wait needs it, and one at a time.
    void await_copy(Span bytes, int line) { copies_.push_back({bytes, line}); }
    /// Whether the phase of that parity is over. If so, the warp acquires what it released.
    bool test(Warp &warp, int lane, u64 parity);
    void check_no_copy_is_left() const;

  private:
    struct Copy {
        Span bytes;
        int line;
    };
    void end_phase_if_due();

    s64 expected_, pending_, bytes_ = 0;
    u64 phase_ = 0;
    bool observed_ = true; ///< Whether a wait has seen the last phase end.
    Agent engine_ = 0;
    Clock released_, completed_;
    std::vector<Copy> copies_;
};

struct Mbarriers : FamilyState {
    /// The barrier at a shared address, whose `init` must be ordered before this use.
    static Mbarrier &at(Warp &warp, int lane, u64 address);

    /// `try_wait` gives up after a time, so a block that is stuck first lets its waits fail a few times.
    bool idle(Block &block) override;
    void finish(Block &block) override;

    std::map<u64, Mbarrier> by_address;
    u64 time = 1;
    int timeouts_left = 0;
};

} // namespace ptx
