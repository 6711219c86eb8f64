// The Vulkan group: its devices, and the streams that callers hold.
#pragma once

#include "runtime/devices/gpu.hpp"

namespace nkjit::vulkan {

/// Looks for devices on the first call. If there were none, every call refuses with the reason.
gpu::Driver &driver();

/// gpu::finish_before_exit() for every Vulkan device.
void finish_before_exit();

} // namespace nkjit::vulkan
