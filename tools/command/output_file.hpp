// An output that appears whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace nkjit::command {

/// A regular file is filled under a temporary name beside it, through a mapping, so it may be larger than memory.
/// `commit` renames it; the destructor or a fatal signal removes it. A device or a pipe cannot be replaced, so its
/// bytes wait in memory until `commit`.
class OutputFile {
  public:
    /// "-" is standard output. Fails now, before any work, if the path cannot be written.
    explicit OutputFile(std::string const &path);
    OutputFile(OutputFile const &) = delete;
    OutputFile &operator=(OutputFile const &) = delete;
    ~OutputFile();

    /// Reserves the file's bytes, all zero, for the caller to fill. Call it once.
    std::span<char> allocate(std::uint64_t size);

    void commit();

    bool is_stream() const { return target_.empty(); }
    bool is_terminal() const;
    bool replaces_same_file(OutputFile const &other) const { return !is_stream() && target_ == other.target_; }

  private:
    void create_temporary();
    [[noreturn]] void fail_to_write() const;

    std::string name_;
    std::filesystem::path target_; // Empty for a device or a pipe.
    std::string temporary_;
    int descriptor_ = -1;
    std::span<char> bytes_;
};

} // namespace nkjit::command
