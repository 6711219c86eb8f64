// A line on standard error that shows how far a job has come, if that is a terminal.
#pragma once

#include <chrono>
#include <mutex>

namespace nkjit::command {

class Progress {
  public:
    explicit Progress(double total);
    Progress(Progress const &) = delete;
    Progress &operator=(Progress const &) = delete;
    ~Progress();

    /// Any thread may call it.
    void advance(double amount);

  private:
    using Clock = std::chrono::steady_clock;

    bool visible_;
    double total_, done_ = 0;
    Clock::time_point start_ = Clock::now(), drawn_ = start_;
    std::mutex mutex_;
};

} // namespace nkjit::command
