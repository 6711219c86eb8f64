// The layout of `explain`: each choice beside its topic, with its reasons below.
#pragma once

#include <iomanip>
#include <sstream>

namespace nkjit {

class Report {
  public:
    template <typename... Parts>
    void choice(std::string_view topic, Parts const &...parts) {
        text_ << "  " << std::left << std::setw(13) << topic;
        (text_ << ... << parts) << '\n';
    }

    template <typename... Parts>
    void reason(Parts const &...parts) {
        choice("", "  ", parts...);
    }

    std::string text() const { return text_.str(); }

  private:
    std::ostringstream text_;
};

} // namespace nkjit
