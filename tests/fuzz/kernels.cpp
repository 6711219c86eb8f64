// Bundles and manifests. No code from a bundle is run.
#include "runtime/store/bundle.hpp"
#include "runtime/store/checksum.hpp"
#include "tests/fuzz/readers.hpp"
#include "tools/command/error.hpp"
#include "tools/command/manifest.hpp"

#include <numkong/jit.h>

#include <cstring>

namespace nkjit::fuzz {
namespace {

/// The compiler must know the kernel, and its name must lead back to it.
void check(store::KernelId const &kernel) {
    require(spec::is_valid(kernel.key));
    std::string const name = store::name_of(kernel);
    require(store::kernel_of(store::split_fields(name)) == kernel);
}

/// Puts the header's size and checksum right, or nearly every mutation would stop at them.
void repair(std::span<char> bundle) {
    constexpr std::size_t total_bytes_at = 16, index_bytes_at = 24, checksum_at = 28, index_at = 32;
    if (bundle.size() < index_at) return;
    std::uint64_t const total_bytes = bundle.size();
    std::uint32_t index_bytes = 0;
    std::memcpy(&bundle[total_bytes_at], &total_bytes, sizeof(total_bytes));
    std::memcpy(&index_bytes, &bundle[index_bytes_at], sizeof(index_bytes));
    std::string_view const bytes(bundle.data(), bundle.size());
    std::uint32_t const checksum =
        store::crc32(bytes.substr(index_at, index_bytes), store::crc32(bytes.substr(0, checksum_at)));
    std::memcpy(&bundle[checksum_at], &checksum, sizeof(checksum));
}

bool load(std::string_view bytes) {
    return nk_jit_load_bundle_from_memory(bytes.data(), bytes.size()) == nk_success_k || refused(nk_jit_last_error());
}

} // namespace

bool read_bundle(std::string_view bytes) {
    load(bytes);
    std::vector<char> repaired(bytes.begin(), bytes.end()); // Unlike a string, it ends where its allocation does.
    repair(repaired);
    try {
        store::Bundle const bundle = store::read_bundle({repaired.data(), repaired.size()});
        for (store::BundledKernel const &kernel : bundle.kernels) {
            require(kernel.code.data() + kernel.code.size() <= repaired.data() + repaired.size());
            for (spec::Launch const &launch : kernel.launches) require(launch.entry_offset < kernel.code.size());
            if (std::optional<store::KernelId> const id = kernel.id()) check(*id);
        }
        std::string const rewritten = store::write_bundle(bundle); // With the right checksums of the code.
        require(load(rewritten) && store::write_bundle(store::read_bundle(rewritten)) == rewritten);
        return true;
    } catch (store::BadBundle const &error) {
        return refused(error.what());
    }
}

bool read_manifest(std::string_view bytes) {
    try {
        command::KernelList list;
        command::read_manifest(bytes, "manifest", list, {bytes.size() % 4 == 0 ? "haswell,vulkan" : "", {}});
        // A short line can name thousands, and checking all of them would leave no time for other inputs.
        if (!list.kernels().empty()) {
            check(list.kernels().begin()->second);
            check(list.kernels().rbegin()->second);
        }
        return true;
    } catch (command::Error const &error) {
        return refused(error.what());
    }
}

} // namespace nkjit::fuzz
