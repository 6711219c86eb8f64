// The line that ends a run.
#pragma once

#include "tools/command/error.hpp"

#include <chrono>
#include <iomanip>

namespace nkjit::command {

/// Its time starts when it is made.
class Summary {
  public:
    void print(std::string const &subject, unsigned threads, double operations) const {
        double const seconds = std::chrono::duration<double>(Clock::now() - start_).count();
        note(subject, ", ", count_of(threads, "thread"), ": ", std::fixed, std::setprecision(3), seconds, " s, ",
             std::setprecision(1), operations / seconds / 1e9, " GOP/s");
    }

  private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point start_ = Clock::now();
};

} // namespace nkjit::command
