// Regular files. Every failure throws a std::system_error that names the file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nkjit::os {

/// An open file, which no program that this one starts inherits.
class File {
  public:
    /// To read. Refuses what is not a regular file, and does not wait for a pipe's writer to learn so.
    static File open(std::string const &path);

    /// To read and append to. Makes it if it is missing.
    static File open_to_append(std::string const &path);

    File(File const &) = delete;
    File &operator=(File const &) = delete;
    ~File();

    std::uint64_t size() const;

    /// Fewer than `bytes` only at the end of the file.
    std::string read(std::uint64_t offset, std::uint64_t bytes) const;

    /// All of `bytes` or none, in one piece even if other processes append too.
    void append(std::string_view bytes) const;

  private:
    friend class Folder;

    File(int folder, std::string path, int flags, unsigned mode);

    [[noreturn]] void refuse(int error, char const *action) const;

    std::string path_;
    int descriptor_;
};

} // namespace nkjit::os
