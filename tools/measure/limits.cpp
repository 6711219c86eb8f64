#include "tools/measure/limits.hpp"

#include "ir/spec/ranking.hpp"
#include "tools/measure/compile.hpp"

#include <cmath>
#include <cstring>

namespace nkjit::measure {
namespace {

using Line = std::uint64_t __attribute__((vector_size(64)));

struct ReadPattern {
    std::size_t streams;     // Parts of the buffer that are read side by side, to keep more loads in flight.
    std::size_t lines_ahead; // How far to prefetch in software, or 0.
};

constexpr std::array read_patterns{ReadPattern{1, 0}, ReadPattern{1, 64}, ReadPattern{4, 0}, ReadPattern{8, 0}};

/// Makes the optimiser do the work that led to `value`, and forget what it knows of memory.
void keep(std::uint64_t value) { asm volatile("" : : "r"(value) : "memory"); }

#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void read_lines(Line const *lines, std::size_t count, ReadPattern pattern) {
    constexpr std::size_t step = 4;
    std::size_t const length = count / pattern.streams / step * step;
    Line seen{};
    for (std::size_t offset = 0; offset != length; offset += step) {
        bool const prefetch = pattern.lines_ahead != 0 && offset + pattern.lines_ahead < length;
        for (std::size_t stream = 0; stream != pattern.streams; ++stream) {
            Line const *next = lines + stream * length + offset;
            if (prefetch)
                for (std::size_t line = 0; line != step; ++line) __builtin_prefetch(next + pattern.lines_ahead + line);
            seen ^= (next[0] ^ next[1]) ^ (next[2] ^ next[3]);
        }
    }
    for (std::size_t line = length * pattern.streams; line != count; ++line) seen ^= lines[line];
    keep(seen[0] ^ seen[1] ^ seen[2] ^ seen[3] ^ seen[4] ^ seen[5] ^ seen[6] ^ seen[7]);
}

} // namespace

spec::Instruction const &Arithmetic::instruction(spec::Capability const &capability) const {
    return *spec::select(capability, *operands, *operands, *sum).value_or(spec::Selection{}).instruction;
}

Contender arithmetic_limit(std::string name, Arithmetic arithmetic, spec::Capability const &capability,
                           double multiply_adds) {
    spec::Key key = default_key(spec::Verb::peak, *arithmetic.operands, capability);
    key.sum_dtype = arithmetic.sum->code;
    auto const image = std::make_shared<Image>(compile(key));
    double const iterations = multiply_adds / (spec::peak_sums * arithmetic.instruction(capability).products());
    return {std::move(name), [image, iterations, scratch = allocate(spec::least_scratch_bytes)](std::uint64_t repeats) {
                spec::PeakArguments const arguments{
                    static_cast<std::uint64_t>(std::ceil(iterations * static_cast<double>(repeats)))};
                image->run(&arguments, scratch.get(), spec::least_scratch_bytes);
            }};
}

std::vector<Contender> read_limits(std::string const &name, Pack const &pack) {
    std::vector<Contender> contenders;
    contenders.reserve(read_patterns.size());
    for (ReadPattern const pattern : read_patterns)
        contenders.push_back(repeating(name, [pack, pattern] {
            read_lines(reinterpret_cast<Line const *>(pack.buffer.get()), pack.bytes / sizeof(Line), pattern);
        }));
    return contenders;
}

Contender copy_limit(std::string name, std::vector<Buffer> const &sources, std::size_t bytes) {
    return repeating(std::move(name), [sources, copy = allocate(sources.size() * bytes), bytes] {
        for (std::size_t index = 0; index != sources.size(); ++index)
            std::memcpy(copy.get() + index * bytes, sources[index].get(), bytes);
        keep(reinterpret_cast<std::uintptr_t>(copy.get()));
    });
}

} // namespace nkjit::measure
