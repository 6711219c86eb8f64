// Threads and forks.
#pragma once

#include <cstddef>
#include <functional>

namespace nkjit::os {

/// Runs `work` on a new thread with a stack of `stack_bytes`, waits for it, and rethrows what it threw. The thread
/// takes none of the program's signals and starts in the default floating-point mode. Throws std::system_error if no
/// thread can be started.
void run_on_deep_stack(std::size_t stack_bytes, std::function<void()> const &work);

/// Puts off the cancelling of this thread while it lives.
class UncancellableScope {
  public:
    UncancellableScope() noexcept;
    ~UncancellableScope();
    UncancellableScope(UncancellableScope const &) = delete;
    UncancellableScope &operator=(UncancellableScope const &) = delete;

  private:
    int previous_ = 0;
};

/// Has every fork call `before`, and then `after` in both the parent and the child.
void around_fork(void (*before)(), void (*after)()) noexcept;

/// Has every fork call `handler` in the child, before it returns. An allocator may still be locked then.
void in_forked_child(void (*handler)()) noexcept;

} // namespace nkjit::os
