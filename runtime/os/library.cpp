#include "runtime/os/library.hpp"

#include <array>
#include <climits>
#include <filesystem>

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

} // namespace nkjit::os
