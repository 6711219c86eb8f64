// In place of the search through bundles, the disk cache and the compiler.
#include "runtime/wasm/linked_kernels.hpp"

#include "runtime/bundles.hpp"
#include "runtime/counters.hpp"
#include "runtime/cpu_kernels.hpp"

namespace nkjit {

extern spec::LinkedKernel const first_kernel[] asm(NKJIT_WASM_TABLE_PREFIX NKJIT_VERSION);

namespace {

KernelTable const &images() {
    static KernelTable const &filled = []() -> KernelTable const & {
        static constinit KernelTable table;
        for (spec::LinkedKernel const &linked : linked_kernels()) {
            KernelTable::Entry &entry = table.entry(linked.key);
            entry.kernel = new Image(reinterpret_cast<spec::CpuKernel>(linked.function));
            entry.takes_over = linked.key == spec::by_rows_alone(linked.key);
        }
        return table;
    }();
    return filled;
}

} // namespace

std::span<spec::LinkedKernel const> linked_kernels() noexcept {
    spec::LinkedKernel const *end = first_kernel;
    while (end->function != 0) ++end;
    return {first_kernel, end};
}

nk_status_t find_or_compile(KeyWords const &key, Image const *&kernel) noexcept {
    kernel = static_cast<Image const *>(images().look_up(key));
    if (!kernel)
        return fail(nk_missing_kernel_k, "WebAssembly compiles nothing, and the archive that was linked lacks ",
                    spec::describe(std::bit_cast<spec::Key>(key)).c_str());
    counters::count_hit();
    return nk_success_k;
}

nk_status_t prepare_on_cpu(spec::Key const &key, bool /*takes_over*/) noexcept {
    Image const *kernel = nullptr;
    return find_or_compile(key, kernel);
}

std::vector<spec::Key> bundles::keys_where(std::function<bool(spec::Key const &)> const &matches) {
    std::vector<spec::Key> keys;
    for (spec::LinkedKernel const &linked : linked_kernels())
        if (matches(linked.key)) keys.push_back(linked.key);
    return keys;
}

} // namespace nkjit
