// Operations that are committed in groups and waited for in the order of those groups.
#pragma once

#include "reader/decoder.hpp"

namespace ptx {

template <class Operation>
class Groups {
  public:
    void add(Operation operation) { pending_.push_back({committed_, std::move(operation)}); }
    void commit() { ++committed_; }

    /// Completes all but the `newest` groups. What was never committed stays in flight.
    template <class Complete>
    void wait(u64 newest, Complete complete) {
        auto end = pending_.begin();
        for (; end != pending_.end() && end->group + newest < committed_; ++end) complete(end->operation);
        pending_.erase(pending_.begin(), end);
    }

    /// Completes everything, committed or not.
    template <class Complete>
    void drain(Complete complete) {
        for (Entry const &entry : pending_) complete(entry.operation);
        pending_.clear();
    }

    template <class Predicate>
    bool any(Predicate holds) const {
        for (Entry const &entry : pending_)
            if (holds(entry.operation)) return true;
        return false;
    }
    Operation const *oldest() const { return pending_.empty() ? nullptr : &pending_.front().operation; }

  private:
    struct Entry {
        u64 group;
        Operation operation;
    };
    std::vector<Entry> pending_;
    u64 committed_ = 0;
};

/// The operand of a `wait_group`.
inline u64 decode_group_count(Decoder &d) {
    if (d.integer(0) < 0) d.refuse("it waits for a negative number of groups");
    return d.integer(0);
}

/// Bytes of shared memory that an operation has.
struct Span {
    u64 address;
    u32 size;
};

[[noreturn]] inline void fault_at_exit(char const *operation, int line) {
    throw Fault(FaultKind::in_flight, 0,
                std::string("the ") + operation + " of line " + std::to_string(line) + " was never waited for");
}

} // namespace ptx
