// Wrong code may crash, and the report must still say which kernel it was.
#pragma once

#include <string>

namespace nkjit::verify {

/// While it lives, a crash writes `text` and the signal's name to standard output, and ends the process with status 1.
/// There may be one at a time.
class CrashNotice {
  public:
    explicit CrashNotice(std::string text);
    ~CrashNotice();
    CrashNotice(CrashNotice const &) = delete;
    CrashNotice &operator=(CrashNotice const &) = delete;

  private:
    std::string const text_;
};

} // namespace nkjit::verify
