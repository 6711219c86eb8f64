// HIP C++, with nothing but what hipRTC has built in. It is CUDA C++ but for these.
#include "compiler/emit/source/language.hpp"

namespace nkjit::source {
namespace {

using enum Precedence;

// clang-format off
constexpr Spelling spellings[]{
    {"launch", "// Launch it on blocks of $0 threads. Its $1 bytes of shared memory are static."},
    {"kernel", "extern \"C\" __global__ void __launch_bounds__($1) $0(\n$2) {"},

    // HIP's own __fmul_rn may be fused, and its __fsqrt_rn is approximate.
    {"arith.mulf", "$0 * $1", product},
    {"arith.divf", "$0 / $1", product},
    {"math.exp2", "__builtin_exp2f($0)", primary, "f32"},
    {"math.rsqrt", "$T(1) / square_root($0)", product},

    {"simt.position subgroup", "uniform(threadIdx.x / warpSize)"},
    {"simt.atomic_max", "atomic_max(global<u32>($1), $0)"},
    {"simt.subgroup_barrier", "wave_barrier()"},
    {"simt.shuffle", "__shfl($0, $1)"},
    {"simt.shuffle is_xor", "__shfl_xor($0, $1)"},
    {"llvm.call_intrinsic llvm.amdgcn.perm", "__builtin_amdgcn_perm($0, $1, $2)"},
    {"llvm.call_intrinsic llvm.amdgcn.sched.barrier", "__builtin_amdgcn_sched_barrier($0)"},
};

constexpr Spelling narrow_waves[]{{"preamble", R"(#if defined(__GFX9__)
#error "This kernel is for waves of 32."
#endif
#pragma clang fp contract(off)

)"}};

constexpr Spelling wide_waves[]{{"preamble", R"(#if defined(__HIP_DEVICE_COMPILE__) && !defined(__GFX9__)
#error "This kernel is for waves of 64."
#endif
#pragma clang fp contract(off)

)"}};
// clang-format on

constexpr Definition definitions[]{
    {"uniform", "$0 unsigned uniform(unsigned value) { return __builtin_amdgcn_readfirstlane(value); }"},
    // The word may be the host's, and PCIe has no atomic maximum.
    {"atomic_max", R"($0 void atomic_max(unsigned *word, unsigned value) {
    for (unsigned seen = 0, found; seen < value && (found = atomicCAS(word, seen, value)) != seen;) seen = found;
})"},
    {"wave_barrier", R"($0 void wave_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
})"},

    {"bit_cast",
     "template <typename To, typename From> $0 To bit_cast(From from) { return __builtin_bit_cast(To, from); }"},
    {"f16", "using f16 = _Float16;"},
    {"bf16", "using bf16 = __bf16;"},
    {"Vector", "template <typename T, int count> using Vector = T __attribute__((ext_vector_type(count)));"},
    {"global",
     "template <typename T> $0 T *global(u64 address) { return (T *)(T __attribute__((address_space(1))) *)address; }"},
    {"workgroup_memory", "static __shared__ __attribute__((aligned(1024))) u8 workgroup_memory[$1];"},

    {"square_root", R"($0 float square_root(float a) { return __builtin_sqrtf(a); }
$0 double square_root(double a) { return __builtin_sqrt(a); })"},
    {"udot4", R"($0 u32 udot4(u32 a, u32 b, u32 sum) {
#if __has_builtin(__builtin_amdgcn_udot4)
    return __builtin_amdgcn_udot4(a, b, sum, false);
#else
    for (int bit = 0; bit != 32; bit += 8) sum += u8(a >> bit) * u8(b >> bit);
    return sum;
#endif
})"},
    {"sdot4", R"($0 u32 sdot4(u32 a, u32 b, u32 sum) {
#if __has_builtin(__builtin_amdgcn_sdot4)
    return __builtin_amdgcn_sdot4(a, b, sum, false);
#elif __has_builtin(__builtin_amdgcn_sudot4)
    return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
    for (int bit = 0; bit != 32; bit += 8) sum += i8(a >> bit) * i8(b >> bit);
    return sum;
#endif
})"},
};

constexpr Language hip{"HIP C++", spellings, definitions, "", &cuda};

} // namespace

constexpr Language hip_narrow_waves{hip.name, narrow_waves, {}, "", &hip};
constexpr Language hip_wide_waves{hip.name, wide_waves, {}, "", &hip};

} // namespace nkjit::source
