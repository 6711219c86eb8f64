// The folder of the disk cache, as the library and the command both see it. docs/disk-cache.md describes it.
#pragma once

#include "runtime/os/folder.hpp"
#include "runtime/store/bundle.hpp"

namespace nkjit::store {

inline constexpr std::string_view default_cache_limit = "256M";

/// The absolute path that a value of NUMKONG_JIT_CACHE stands for now. Empty if there is to be no cache.
std::string cache_path(std::string_view setting);

/// All that an entry's code depends on. An entry is a bundle of one kernel, with these as its producer and name.
struct CacheKey {
    std::string producer, name;

    bool operator==(CacheKey const &) const = default;

    std::string file_name() const;
};

CacheKey cache_key(KernelId const &kernel, std::string_view compiler_build);

/// A regular file with a name that only we give.
struct CacheFile {
    std::string name;
    os::FileStatus status;

    /// Whether its writer is still at work, or was killed.
    bool is_partial() const;

    /// What it counts towards the limit.
    std::uint64_t footprint() const;
};

/// what() is a sentence that says why, and what to do.
struct UntrustedFolder : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Any number of processes may use one folder at once, with no lock. Every function may throw std::system_error.
class CacheFolder {
  public:
    /// Throws UntrustedFolder if anyone but this user and root could have put code there.
    explicit CacheFolder(std::string const &path);

    /// False for a folder of root's, which is only read.
    bool is_ours() const { return is_ours_; }

    /// Gives the entry's one kernel, whose code lies in `bytes`, and counts as a use. Throws BadBundle.
    std::optional<BundledKernel> find(CacheKey const &key, std::string &bytes) const;

    /// Keeps the folder within `limit` bytes, at the cost of the entries that were used least recently.
    void keep(CacheKey const &key, BundledKernel const &kernel, std::uint64_t limit) const;

    /// The least recently used first.
    std::vector<CacheFile> files() const;

    /// What an entry holds, once all of it has been checked. Throws BadBundle.
    CacheKey key_of(CacheFile const &file) const;

    /// Whether the file starts as ours do. One that does not is never deleted.
    bool looks_ours(CacheFile const &file) const;

    /// Whether it was ours to delete.
    bool remove(CacheFile const &file) const;

  private:
    Bundle read(CacheFile const &file, std::string &bytes) const;
    void trim(std::uint64_t most_bytes) const;

    os::Folder folder_;
    bool is_ours_;
};

} // namespace nkjit::store
