// What the simulator throws: at a module that it will not load, and at a kernel that goes wrong.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace ptx {

struct Refusal : std::runtime_error {
    enum Cause { invalid, newer_version, other_chip };
    Refusal(int line, std::string const &what, Cause why = invalid)
        : std::runtime_error("line " + std::to_string(line) + ": " + what), cause(why) {}
    Cause cause;
};

enum class FaultKind {
    out_of_bounds,
    misaligned,
    unwritten, ///< A read of memory that nothing wrote.
    race,
    in_flight, ///< A use of bytes or registers that an asynchronous operation still has.
    divergence,
    deadlock,
    illegal, ///< Anything else that the manual leaves undefined.
    trap,
    timeout,
};

/// The interpreter adds the kernel, line, block and thread to the text.
struct Fault : std::runtime_error {
    Fault(FaultKind of_kind, int in_lane, std::string const &what)
        : std::runtime_error(what), kind(of_kind), lane(in_lane) {}
    FaultKind kind;
    int lane;
};

inline std::string hex(std::uint64_t value) {
    std::string digits;
    do digits.insert(digits.begin(), "0123456789abcdef"[value & 15]);
    while (value >>= 4);
    return "0x" + digits;
}

[[noreturn, gnu::cold]] inline void report_misaligned(int lane, std::uint64_t address, std::uint32_t alignment) {
    throw Fault(FaultKind::misaligned, lane, hex(address) + " is no multiple of " + std::to_string(alignment));
}

inline void check_alignment(int lane, std::uint64_t address, std::uint32_t alignment) {
    if (address & (alignment - 1)) report_misaligned(lane, address, alignment);
}

} // namespace ptx
