#include "runtime/os/library.hpp"

#include <array>
#include <climits>
#include <filesystem>
#include <span>

#include <dlfcn.h>
#include <link.h>

namespace nkjit::os {

std::string library_file_name(std::string_view name, unsigned version) {
    return "lib" + std::string(name) + ".so" + (version ? "." + std::to_string(version) : "");
}

std::string own_folder() {
    namespace fs = std::filesystem;
    static char const landmark = 0;
    fs::path file = "/proc/self/exe";

    Dl_info info;
    void *module = nullptr;
    if (dladdr1(&landmark, &info, &module, RTLD_DL_LINKMAP) && *static_cast<link_map *>(module)->l_name) {
        // The name may be relative to a folder that the program has since left. The origin was resolved on loading.
        std::array<char, PATH_MAX> origin{};
        if (dlinfo(module, RTLD_DI_ORIGIN, origin.data()) != 0) return {};
        file = origin.data() / fs::path(info.dli_fname).filename();
    }
    std::error_code error;
    fs::path const resolved = fs::canonical(file, error);
    return (error ? file : resolved).parent_path().string();
}

Symbol load_symbol(std::string const &path, char const *name) {
    void *const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void *const address = library ? dlsym(library, name) : nullptr;
    if (address) return {address, {}};
    char const *const error = dlerror();
    return {nullptr, error ? error : path + " has no " + name};
}

bool pin_code(void const *start, std::size_t bytes) noexcept {
    struct Search {
        std::uintptr_t start;
        std::size_t bytes;
        char const *owner = nullptr; // The program's own name is empty.
    } search{reinterpret_cast<std::uintptr_t>(start), bytes};

    auto const visit = [](dl_phdr_info *module, std::size_t, void *opaque) {
        auto &wanted = *static_cast<Search *>(opaque);
        for (auto const &segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
            std::uintptr_t const offset = wanted.start - (module->dlpi_addr + segment.p_vaddr);
            if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && offset <= segment.p_memsz &&
                wanted.bytes <= segment.p_memsz - offset)
                wanted.owner = module->dlpi_name;
        }
        return static_cast<int>(wanted.owner != nullptr);
    };
    if (!dl_iterate_phdr(visit, &search)) return false;
    return !*search.owner || dlopen(search.owner, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

} // namespace nkjit::os
