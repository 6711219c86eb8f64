// Tells damaged bytes from whole ones. It is no defence against someone who can write the file.
#pragma once

#include <cstdint>
#include <string_view>

namespace nkjit::store {

/// The CRC-32 of zlib and PNG, which the runtime does not link for so little. `so_far` is that of the bytes before.
std::uint32_t crc32(std::string_view bytes, std::uint32_t so_far = 0);

} // namespace nkjit::store
