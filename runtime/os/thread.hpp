// Threads and forks.
#pragma once

#include "runtime/os/float_mode.hpp"

#include <cstddef>
#include <functional>

namespace nkjit::os {

/// Runs `work` on a new thread with a stack of `stack_bytes`, waits for it, and rethrows what it threw. The thread
/// takes none of the program's signals and starts in the default floating-point mode. Throws std::system_error if no
/// thread can be started.
///
/// Inside dlopen only the stack is new. The caller then holds the loader's lock, which another thread would need to
/// open a library or to make a thread-local object.
void run_on_deep_stack(std::size_t stack_bytes, std::function<void()> const &work);

/// For calling other people's code on a host's thread. While it lives, cancelling the thread is put off, and arithmetic
/// traps on nothing: even joining two paths multiplies by 1.5.
class ShieldedScope {
  public:
    ShieldedScope() noexcept;
    ~ShieldedScope();
    ShieldedScope(ShieldedScope const &) = delete;
    ShieldedScope &operator=(ShieldedScope const &) = delete;

  private:
    DefaultFloatMode mode_;
    int previous_ = 0;
};

/// Has every fork call `before`, and then `after` in both the parent and the child.
void around_fork(void (*before)(), void (*after)()) noexcept;

/// Has every fork call `handler` in the child, before it returns. An allocator may still be locked then.
void in_forked_child(void (*handler)()) noexcept;

} // namespace nkjit::os
