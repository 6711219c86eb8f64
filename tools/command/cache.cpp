#include "tools/command/cache.hpp"

#include "numkong/jit.h"
#include "runtime/compiler_link.hpp"
#include "runtime/store/cache_folder.hpp"
#include "tools/command/error.hpp"
#include "tools/command/table.hpp"

#include <array>
#include <ctime>
#include <iomanip>
#include <memory>

namespace nkjit::command {
namespace {

using Row = std::vector<std::string>;

enum class State : std::uint8_t { current, stale, damaged, partial };
constexpr std::array state_names{"current", "stale", "damaged", "partial"};

struct Entry {
    store::CacheFile file;
    State state;
    std::string detail; // The kernel's name, or what is wrong.
};

std::string cache_path() { return store::cache_path(nk_jit_get(nk_jit_cache_k)); }

char const *why_there_is_no_cache() {
    return *nk_jit_get(nk_jit_cache_k) ? "NUMKONG_JIT_CACHE is off"
                                       : "NUMKONG_JIT_CACHE is not set, and neither XDG_CACHE_HOME nor HOME is an "
                                         "absolute path";
}

/// Null if nothing has been kept yet, or there is to be no cache.
std::unique_ptr<store::CacheFolder> open_cache() {
    std::string const path = cache_path();
    if (path.empty()) return nullptr;
    try {
        return std::make_unique<store::CacheFolder>(path);
    } catch (std::system_error const &error) {
        if (error.code() == std::errc::no_such_file_or_directory) return nullptr;
        fail("the disk cache cannot be used: ", error.what());
    }
}

/// Whether this release and this build of the compiler would give the kernel the same key.
bool is_current(store::CacheKey const &key, std::string const &build) {
    try {
        return !build.empty() && key == store::cache_key(store::kernel_of(store::split_fields(key.name)), build);
    } catch (store::FieldError const &) {
        return false;
    }
}

/// Empty if another process has just deleted the file.
std::optional<Entry> examine(store::CacheFolder const &folder, store::CacheFile const &file, std::string const &build) {
    if (file.is_partial()) return Entry{file, State::partial, "is being written, or its writer was killed"};
    try {
        store::CacheKey const key = folder.key_of(file);
        return Entry{file, is_current(key, build) ? State::current : State::stale, key.name};
    } catch (store::BadBundle const &error) {
        return Entry{file, State::damaged, error.what()};
    } catch (std::system_error const &error) {
        if (error.code() == std::errc::no_such_file_or_directory) return std::nullopt;
        return Entry{file, State::damaged, "is unreadable: " + error.code().message()};
    }
}

std::vector<Entry> entries_of(store::CacheFolder const &folder, std::string const &build) {
    std::vector<Entry> entries;
    for (store::CacheFile const &file : folder.files())
        if (std::optional<Entry> entry = examine(folder, file, build)) entries.push_back(std::move(*entry));
    return entries;
}

/// "5 (4 current, 1 stale)".
std::string count_by_state(std::vector<Entry> const &entries) {
    std::vector<std::string> counts;
    for (std::size_t state = 0; state != state_names.size(); ++state)
        if (auto const count = std::ranges::count(entries, static_cast<State>(state), &Entry::state))
            counts.push_back(concatenate(count, ' ', state_names[state]));
    return entries.empty() ? "0" : concatenate(entries.size(), " (", join(counts), ")");
}

std::string in_utc(os::FileTime time) {
    std::time_t const seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    return concatenate(std::put_time(&parts, "%FT%TZ"));
}

/// Says so if there is none.
bool has_cache() {
    bool const has_one = !cache_path().empty();
    if (!has_one) note("there is no disk cache: ", why_there_is_no_cache());
    return has_one;
}

} // namespace

void describe_cache() {
    std::string const path = cache_path(), build = compiler_build();
    if (path.empty()) {
        std::cout << "folder  none: " << why_there_is_no_cache() << '\n';
        return;
    }

    auto const folder = open_cache();
    std::vector<Entry> const entries = folder ? entries_of(*folder, build) : std::vector<Entry>{};
    std::uint64_t bytes = 0;
    for (Entry const &entry : entries) bytes += entry.file.footprint();
    std::string_view const limit = nk_jit_get(nk_jit_cache_limit_k);
    char const *const remark = !folder ? " (not made yet)" : folder->is_ours() ? "" : " (root's, so it is only read)";
    print_table(std::vector<Row>{{"folder", path + remark},
                                 {"entries", count_by_state(entries)},
                                 {"size", count_of(bytes, "byte")},
                                 {"limit", std::string(limit.empty() ? store::default_cache_limit : limit)},
                                 {"compiler", build.empty() ? "none is installed, so no entry is used" : build}});
}

void list_cache() {
    auto const folder = has_cache() ? open_cache() : nullptr;
    if (!folder) return;
    std::vector<Row> rows{{"file", "used", "bytes", "state", "kernel"}};
    for (auto const &[file, state, detail] : entries_of(*folder, compiler_build()))
        rows.push_back({file.name, in_utc(file.status.modified), std::to_string(file.status.size),
                        state_names[static_cast<std::size_t>(state)], detail});
    if (rows.size() > 1) print_table(rows);
}

void clear_cache() {
    if (!has_cache()) return;
    auto const folder = open_cache();
    if (folder && !folder->is_ours()) fail("'", cache_path(), "' belongs to root, so only root can clear it");
    std::uint64_t count = 0, bytes = 0;
    for (store::CacheFile const &file : folder ? folder->files() : std::vector<store::CacheFile>{}) {
        if (folder->remove(file)) {
            ++count;
            bytes += file.footprint();
        } else {
            note("left ", file.name, ", which cannot be read or does not start as an entry does");
        }
    }
    std::cout << "deleted " << count_of(count, "file") << ", " << count_of(bytes, "byte") << ", from " << cache_path()
              << '\n';
}

} // namespace nkjit::command
