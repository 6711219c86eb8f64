// CUDA C++, with nothing but what the compiler has built in.
#include "compiler/emit/source/language.hpp"

namespace nkjit::source {
namespace {

using enum Precedence;

// clang-format off
constexpr Spelling spellings[]{
    // Of the invocations and the bytes of a workgroup.
    {"launch", "// Launch it on blocks of $0 threads, with $1 bytes of dynamic shared memory."},
    // Of its name, the invocations and the parameters.
    {"kernel", "extern \"C\" __global__ void __launch_bounds__($1, 1) $0(\n$2) {"},
    // Of its type, its name and its place.
    {"parameter", "$0 $1"},
    {"unread parameter", "$0"},
    {"between parameters", ","},
    {"function", "__device__ inline"},
    // Of its own name, its lanes' type and their count.
    {"vector", "using $0 = Vector<$1, $2>;"},

    {"arith.mulf", "mul($0, $1)"},
    {"arith.divf", "divide($0, $1)"},
    {"math.sqrt", "square_root($0)"},
    {"math.rsqrt", "divide($T(1), square_root($0))"},
    {"math.exp2", "exp2f($0)", primary, "f32"},
    {"math.ctpop", "u32(__popc($0))", primary, "u32"},
    {"math.ctpop", "u64(__popcll($0))", primary, "u64"},
    {"math.ctlz", "u32(__clz($0))", primary, "u32"},
    {"math.ctlz", "u64(__clzll($0))", primary, "u64"},
    {"math.cttz", "u32(__clz(__brev($0)))", primary, "u32"},
    {"math.cttz", "u64(__clzll(__brevll($0)))", primary, "u64"},

    // $2 is what it is added to.
    {"simt.dot4", "udot4($0, $1, $2)"},
    {"simt.dot4 is_signed", "sdot4($0, $1, $2)"},

    {"simt.position tile_x", "first_x + blockIdx.x", sum},
    {"simt.position tile_y", "first_y + blockIdx.y", sum},
    {"simt.position workgroups", "gridDim.x"},
    {"simt.position invocation", "threadIdx.x"},
    {"simt.position subgroup", "threadIdx.x / 32", product},

    {"simt.shared", "workgroup_memory"},
    {"simt.shared_load", "shared_load<$T>($1)"},
    {"simt.shared_store", "shared_store($2, $0)"},
    {"simt.shared_read", "shared_read<$T>($0)"},
    {"simt.shared_write", "shared_write($1, $0)"},

    {"simt.barrier", "__syncthreads()"},
    {"simt.subgroup_barrier", "__syncwarp()"},
    {"simt.shuffle", "__shfl_sync(~0u, $0, $1)"},
    {"simt.shuffle is_xor", "__shfl_xor_sync(~0u, $0, $1)"},
    {"simt.atomic_max", "atomicMax(global<u32>($1), $0)"},
    {"simt.atomic_add", "atomicAdd(global<u32>($1), $0)"},
};
// clang-format on

constexpr Definition definitions[]{
    {"u8", "using u8 = unsigned char;"},
    {"u16", "using u16 = unsigned short;"},
    {"u32", "using u32 = unsigned;"},
    {"u64", "using u64 = unsigned long long;"},
    {"i8", "using i8 = signed char;"},
    {"i16", "using i16 = short;"},
    {"i32", "using i32 = int;"},
    {"i64", "using i64 = long long;"},
    {"f32", "using f32 = float;"},
    {"f64", "using f64 = double;"},
    {"bit_cast", R"(template <typename To, typename From> $0 To bit_cast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
})"},
    {"f16", R"(struct f16 {
    u16 bits;
    f16() = default;
    $0 explicit f16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
    $0 explicit f16(double value) { asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value)); }
    $0 operator f32() const {
        f32 value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};)"},
    {"bf16", R"(struct bf16 {
    u16 bits;
    $0 operator f32() const { return bit_cast<f32>(u32(bits) << 16); }
};)"},
    {"Vector", R"(template <typename T, int count> struct alignas(sizeof(T) * count) Vector {
    T lanes[count];
    $0 T operator[](int lane) const { return lanes[lane]; }
};)"},

    {"Cell", R"(// Memory is written as one type and read as another, which the bytes of a union allow.
template <typename T> union Cell {
    T value;
    u8 bytes[sizeof(T)];
};)"},
    {"global", "template <typename T> $0 T *global(u64 address) { return (T *)__cvta_global_to_generic(address); }"},
    {"load", "template <typename T> $0 T load(u64 address) { return global<Cell<T>>(address)->value; }"},
    {"store", "template <typename T> $0 void store(u64 address, T value) { global<Cell<T>>(address)->value = value; }"},

    {"workgroup_memory", "extern __shared__ __align__(1024) u8 workgroup_memory[];"},
    {"shared", "template <typename T> $0 Cell<T> &shared(u32 byte) { return *(Cell<T> *)(workgroup_memory + byte); }"},
    {"shared_read", "template <typename T> $0 T shared_read(u32 byte) { return shared<T>(byte).value; }"},
    {"shared_write",
     "template <typename T> $0 void shared_write(u32 byte, T value) { shared<T>(byte).value = value; }"},
    {"shared_load", "template <typename T> $0 T shared_load(u32 index) { return shared_read<T>(index * sizeof(T)); }"},
    {"shared_store",
     "template <typename T> $0 void shared_store(u32 index, T value) { shared_write(index * sizeof(T), value); }"},

    {"mul", R"(// A compiler may fuse a * b with a sum, but never these.
$0 float mul(float a, float b) { return __fmul_rn(a, b); }
$0 double mul(double a, double b) { return __dmul_rn(a, b); })"},
    {"divide", R"($0 float divide(float a, float b) { return __fdiv_rn(a, b); }
$0 double divide(double a, double b) { return __ddiv_rn(a, b); })"},
    {"square_root", R"($0 float square_root(float a) { return __fsqrt_rn(a); }
$0 double square_root(double a) { return __dsqrt_rn(a); })"},
    {"udot4", "$0 u32 udot4(u32 a, u32 b, u32 sum) { return __dp4a(a, b, sum); }"},
    {"sdot4", "$0 u32 sdot4(u32 a, u32 b, u32 sum) { return __dp4a(i32(a), i32(b), i32(sum)); }"},
};

} // namespace

constexpr Language cuda{"CUDA C++", spellings, definitions, "", &c_family};

} // namespace nkjit::source
