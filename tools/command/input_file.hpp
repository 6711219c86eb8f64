// The bytes of an input. A regular file is mapped; a pipe is read, but only as far as it is asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace nkjit::command {

class InputFile {
  public:
    /// "-" is standard input.
    explicit InputFile(std::string const &path);
    InputFile(InputFile const &) = delete;
    InputFile &operator=(InputFile const &) = delete;
    ~InputFile();

    /// The first `count` bytes, or all if there are fewer. Valid until a call that asks for more.
    std::string_view prefix(std::uint64_t count);

    /// Exactly `count` bytes from `offset`. If the file ends first, the error says that `what` is cut short.
    std::string_view require(std::uint64_t offset, std::uint64_t count, std::string_view what);

    /// A pipe has none.
    std::optional<std::uint64_t> size() const;

    /// For messages.
    std::string const &name() const { return name_; }

  private:
    std::string name_;
    int descriptor_ = -1; // Open while a pipe may have more.
    std::string_view mapping_;
    std::string buffer_;
};

} // namespace nkjit::command
