// For tests that need a cold cache, their own environment, or the log.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace nkjit::test {

struct Log {
    std::string text;

    /// How many lines hold `part`.
    std::size_t count(std::string const &part) const;
};

/// Starts this program again on the current test case alone, with NUMKONG_JIT_LOG=1, no disk cache, and each
/// "NAME=value" of `environment`. That process runs `body` and gets nothing back. This one requires that it passes, and
/// gets its output.
std::optional<Log> in_fresh_process(std::vector<std::string> const &environment, std::function<void()> const &body);

/// Whether in_fresh_process() started this process.
bool is_fresh_process();

/// Whether `body` returns, without throwing, in a forked child.
bool passes_in_fork(std::function<void()> const &body);

/// Runs `body` on a thread with a stack of 256 KiB, and throws what it throws.
void on_small_stack(std::function<void()> const &body);

} // namespace nkjit::test
