// How the command fails: it throws, main prints the sentence, and destructors remove what was half made.
#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>

namespace nkjit::command {

/// Something that the user can mend. The message names the value, the rule and, where there is one, the remedy.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <typename... Parts>
std::string concatenate(Parts const &...parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

template <typename... Parts>
[[noreturn]] void fail(Parts const &...parts) {
    throw Error(concatenate(parts...));
}

/// A line on standard error, which leaves standard output to results.
template <typename... Parts>
void note(Parts const &...parts) {
    std::cerr << concatenate("numkong-jit: ", parts..., '\n');
}

/// "1 head" or "8 heads".
inline std::string count_of(std::uint64_t count, char const *noun) {
    return concatenate(count, ' ', noun, count == 1 ? "" : "s");
}

/// Why the last system call failed.
inline std::string system_error_text() { return std::generic_category().message(errno); }

/// "bf16, f16, f32": the `name` of each item.
template <typename Items, typename Name = std::identity>
std::string join(Items const &items, Name const &name = {}, char const *separator = ", ") {
    std::ostringstream text;
    char const *before = "";
    for (auto const &item : items) {
        text << before << std::invoke(name, item);
        before = separator;
    }
    return text.str();
}

/// Breaks a line of words to fit a terminal, and indents what follows a break.
inline std::string wrap(std::string const &line) {
    constexpr std::size_t width = 100;
    std::istringstream words(line);
    std::string text, word;
    words >> text;
    for (std::size_t line_start = 0; words >> word; text += " " + word) {
        if (text.size() - line_start + word.size() < width) continue;
        line_start = text.size() + 1;
        text += "\n ";
    }
    return text;
}

} // namespace nkjit::command
