#include "runtime/image.hpp"

#include <stdexcept>

namespace nkjit {

Image::Image(std::string_view bytes, std::span<spec::Launch const> launches) {
    auto const is_outside = [&](spec::Launch launch) { return launch.entry_offset >= bytes.size(); };
    if (launches.empty() || std::ranges::any_of(launches, is_outside))
        throw std::invalid_argument("an image needs at least one launch, and each must start inside it");

    memory_ = os::map_executable(bytes);
    for (spec::Launch const launch : launches)
        entries_.push_back(reinterpret_cast<spec::CpuKernel>(memory_.get() + launch.entry_offset));
}

} // namespace nkjit
