#include "tools/command/progress.hpp"

#include <unistd.h>

#include <cmath>
#include <cstdio>

namespace nkjit::command {
namespace {

constexpr std::chrono::milliseconds redraw_interval{100};
constexpr int line_width = 40;

} // namespace

Progress::Progress(double total) : visible_(isatty(STDERR_FILENO) == 1), total_(total) {}

Progress::~Progress() {
    if (drawn_ != start_) std::fprintf(stderr, "\r%*s\r", line_width, "");
}

void Progress::advance(double amount) {
    if (!visible_) return;
    std::scoped_lock const lock(mutex_);
    done_ += amount;
    Clock::time_point const now = Clock::now();
    if (now - drawn_ < redraw_interval) return;
    drawn_ = now;
    double const seconds_left = std::chrono::duration<double>(now - start_).count() * (total_ - done_) / done_;
    std::fprintf(stderr, "\rnumkong-jit: %3.0f%%, %6.0f s left", 100 * done_ / total_, std::ceil(seconds_left));
}

} // namespace nkjit::command
