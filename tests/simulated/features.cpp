// Takes the place of the library's feature detection.
#include "runtime/os/features.hpp"

namespace nkjit::os {

spec::Features detect_features() noexcept { return (spec::Features{1} << spec::feature_names.size()) - 1; }

std::array<char, 49> processor_name() noexcept { return {"a simulated x86-64"}; }

} // namespace nkjit::os
