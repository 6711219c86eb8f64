#include "tools/common/library.hpp"

namespace nkjit::common {

std::vector<Gpu> list_gpus(spec::Capability const &) { return {}; }

bool machine_has(spec::Capability const &capability) {
    if (capability.is_gpu()) return !list_gpus(capability).empty();
    nk_capability_t mask = 0;
    check(nk_cpu_capabilities_enabled(&mask));
    return (mask & capability.mask()) != 0;
}

} // namespace nkjit::common
