#include "runtime/store/checksum.hpp"

#include <array>
#include <cstring>

namespace nkjit::store {
namespace {

/// Table n gives the effect of a byte that n more follow, so eight look-ups that wait for nothing take a whole word.
constexpr auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> made{};
    for (std::uint32_t byte = 0; byte != 256; ++byte) {
        std::uint32_t remainder = byte;
        for (auto &table : made) {
            for (int bit = 0; bit != 8; ++bit) remainder = (remainder >> 1) ^ (remainder & 1 ? 0xEDB88320 : 0);
            table[byte] = remainder;
        }
    }
    return made;
}();

} // namespace

std::uint32_t crc32(std::string_view bytes, std::uint32_t so_far) {
    std::uint32_t remainder = ~so_far;
    for (std::uint64_t word = 0; bytes.size() >= sizeof(word); bytes.remove_prefix(sizeof(word))) {
        std::memcpy(&word, bytes.data(), sizeof(word));
        word ^= remainder;
        remainder = 0;
        for (std::size_t byte = 0; byte != sizeof(word); ++byte) remainder ^= tables[7 - byte][word >> 8 * byte & 0xFF];
    }
    for (char const byte : bytes) remainder = (remainder >> 8) ^ tables[0][(remainder ^ byte) & 0xFF];
    return ~remainder;
}

} // namespace nkjit::store
