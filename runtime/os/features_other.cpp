// A processor that there are no kernels for. Even `serial` is x86-64 code, so it has no capability at all.
#include "runtime/os/features.hpp"

#include <sys/utsname.h>

namespace nkjit::os {

spec::Features detect_features() noexcept { return 0; }

std::array<char, 49> processor_name() noexcept {
    utsname system{};
    std::array<char, 49> name{};
    std::string_view(uname(&system) == 0 ? system.machine : "unknown").copy(name.data(), name.size() - 1);
    return name;
}

} // namespace nkjit::os
