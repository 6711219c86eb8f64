#include "runtime/used_kernels.hpp"

#include "runtime/locks.hpp"
#include "runtime/os/file.hpp"
#include "runtime/os/thread.hpp"
#include "runtime/report.hpp"
#include "runtime/settings.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

namespace nkjit::used_kernels {
namespace {

struct Record {
    std::vector<store::KernelId> kernels;
    std::string manifest;    // The last that was written to, as it was named.
    std::string path;        // Where that was, so that it stays one file when the program changes folder.
    std::size_t written = 0; // How many of the kernels it has.
    bool has_warned = false;
};

/// Needs `registry_mutex`. It is never destroyed, since other threads may still miss at exit.
Record &the_record() {
    static auto &only = *new Record;
    return only;
}

/// Several runs, and several processes at once, may share a manifest. A line that two of them add does no harm.
void append_missing(std::string const &manifest, bool continues) {
    Record &record = the_record();
    std::string const path = continues ? record.path : std::filesystem::absolute(manifest).string();
    os::File const file = os::File::open_to_append(path);
    std::string const held = file.read(0, file.size());
    if (held.find('\0') != std::string::npos)
        throw std::system_error(EINVAL, std::generic_category(), "'" + path + "' is not text in UTF-8");

    std::string lines;
    for (store::KernelId const &kernel : std::span(record.kernels).subspan(continues ? record.written : 0)) {
        std::string const name = store::name_of(kernel);
        auto const is_held_before = [&](char const *end) {
            return held.starts_with(name + end) || held.find("\n" + name + end) != std::string::npos;
        };
        if (!is_held_before("\n") && !is_held_before("\r\n")) lines += name + "\n";
    }
    if (!lines.empty()) file.append((held.empty() || held.ends_with('\n') ? "" : "\n") + lines);
    record.manifest = manifest;
    record.path = path;
    record.written = record.kernels.size();
}

} // namespace

void record(store::KernelId const &kernel) {
    std::scoped_lock const lock(registry_mutex);
    Record &record = the_record();
    record.kernels.push_back(kernel);
    std::string const manifest = settings::text_of(nk_jit_manifest_k);
    try {
        if (!manifest.empty()) append_missing(manifest, manifest == record.manifest);
    } catch (std::system_error const &error) {
        if (!std::exchange(record.has_warned, true)) warn({"the manifest is incomplete: ", error.what()});
    }
}

void write_manifest(std::string const &path) {
    os::ShieldedScope const shielded;
    std::scoped_lock const lock(registry_mutex);
    append_missing(path, false);
}

} // namespace nkjit::used_kernels
