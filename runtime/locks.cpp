#include "runtime/locks.hpp"

#include "runtime/os/thread.hpp"

namespace nkjit {

constinit std::mutex miss_mutex, registry_mutex;

namespace {

/// A child has only the thread that forked. Had another been compiling, the child would inherit our locks and LLVM's
/// with nobody to release them, so a fork waits for the compile to end.
[[gnu::constructor]] void hold_forks_during_misses() {
    os::around_fork(
        [] {
            miss_mutex.lock();
            registry_mutex.lock();
        },
        [] {
            registry_mutex.unlock();
            miss_mutex.unlock();
        });
}

} // namespace
} // namespace nkjit
