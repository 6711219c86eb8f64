// What the command and the benchmark both ask of the library, through its public interface.
#pragma once

#include "ir/spec/capability.hpp"
#include "ir/spec/gpu_device.hpp"

#include <numkong/jit.h>
#include <numkong/numkong.h>

#include <stdexcept>
#include <vector>

namespace nkjit::common {

/// Throws the library's own sentence unless `status` is success.
inline void check(nk_status_t status) {
    if (status != nk_success_k) throw std::runtime_error(nk_jit_last_error());
}

struct Gpu {
    std::string name;
    spec::GpuDevice device;
};

/// The devices of a GPU's capability, by ordinal. If there is none, nk_jit_last_error() says why.
std::vector<Gpu> list_gpus(spec::Capability const &capability);

bool machine_has(spec::Capability const &capability);

} // namespace nkjit::common
