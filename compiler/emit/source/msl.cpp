// The Metal Shading Language, version 3.1. Its library's names are qualified, so that none can clash with ours.
#include "compiler/emit/source/language.hpp"

namespace nkjit::source {
namespace {

using enum Precedence;

// clang-format off
constexpr Spelling spellings[]{
    {"launch", "// Compile it with fast math off. Dispatch threadgroups of $0 threads, with `Parameters` in buffer 0."},
    {"preamble", "#include <metal_stdlib>\n\n#pragma STDC FP_CONTRACT OFF\n\n"},
    {"kernel", R"(struct Parameters {
$2;
};

[[max_total_threads_per_threadgroup($1)]] kernel void $0(
    constant Parameters &given [[buffer(0)]],
    uint3 group [[threadgroup_position_in_grid]], uint3 groups [[threadgroups_per_grid]],
    uint invocation [[thread_index_in_threadgroup]], uint subgroup [[simdgroup_index_in_threadgroup]]) {)"},
    {"parameter", "$0 $1"},
    {"narrow parameter", "alignas(8) $0 $1"},
    {"unread parameter", "u64 unread_$2"},
    {"between parameters", ";"},
    {"argument", "given.$0"},
    {"memory", "    threadgroup uint4 memory[$0];\n"},
    {"function", "inline"},
    {"vector of 1", "using $0 = $1;"},
    {"vector of 2", "using $0 = metal::vec<$1, 2>;"},
    {"vector of 4", "using $0 = metal::vec<$1, 4>;"},
    {"vector.extract only", "$T($0)"},

    {"literal", "$0ul", primary, "u64"},
    {"infinity", "as_type<f32>(0x7f800000u)"},
    {"arith.bitcast", "as_type<$T>($0)"},
    {"vector.bitcast", "as_type<$T>($0)"},
    {"arith.remsi", "signed_remainder($0, $1)"},
    {"arith.mulf", "$0 * $1", product},
    {"arith.divf", "$0 / $1", product},
    {"math.sqrt", "sqrt($0)"},
    {"math.rsqrt", "$T(1) / sqrt($0)", product},
    {"math.exp2", "exp2($0)"},
    {"math.ctpop", "metal::popcount($0)", primary, "u32"},
    {"math.ctlz", "metal::clz($0)", primary, "u32"},
    {"math.cttz", "metal::ctz($0)", primary, "u32"},

    {"simt.carry", "given.carry"},
    {"simt.position span", "given.span"},
    {"simt.position tile_x", "given.first_x + group.x", sum},
    {"simt.position tile_y", "given.first_y + group.y", sum},
    {"simt.position workgroups", "groups.x"},
    {"simt.position invocation", "invocation"},
    {"simt.position subgroup", "subgroup"},

    // Only a kernel can declare threadgroup memory, so functions are handed it.
    {"simt.shared", "memory"},
    {"simt.shared_load", "shared_load<$T>($0, $1)"},
    {"simt.shared_store", "shared_store($1, $2, $0)"},
    {"simt.shared_read", "shared_read<$T>(memory, $0)"},
    {"simt.shared_write", "shared_write(memory, $1, $0)"},
    {"simt.shared_or", "shared_or(memory, $1, $0)"},
    {"simt.atomic_max", "atomic_max($1, $0)"},
    {"simt.atomic_add", "atomic_add($1, $0)"},

    {"simt.barrier", "metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup)"},
    {"simt.subgroup_barrier", "metal::simdgroup_barrier(metal::mem_flags::mem_threadgroup)"},
    {"simt.shuffle", "metal::simd_shuffle($0, u16($1))"},
    {"simt.shuffle is_xor", "metal::simd_shuffle_xor($0, u16($1))"},
    {"simt.pick_bytes", "pick_bytes($0, $1, $2)"},
    {"simt.pack_halves", "pack_halves<f16>($0, $1)"},
    {"simt.pack_halves is_bf16", "pack_halves<bf16>($0, $1)"},

    // Of its own name, its elements' type, its rows and its columns.
    {"fragment a", "using $0 = metal::simdgroup_matrix<$1, $3, $2>;"},
    {"fragment b", "using $0 = metal::simdgroup_matrix<$1, $3, $2>;"},
    {"fragment sums", "using $0 = metal::simdgroup_matrix<$1, $3, $2>;"},
    // A row of a fragment has at least 16 bytes, so the elements of the memory are uint4.
    {"simt.matrix_zero", "metal::make_filled_simdgroup_matrix<f32, 8, 8>(0.0f)"},
    {"simt.matrix_load a", "matrix_load<false>($T(), $0, $1, $2)"},
    {"simt.matrix_load b", "matrix_load<true>($T(), $0, $1, $2)"},
    {"simt.matrix_multiply", "matrix_multiply($0, $1, $2)"},
    {"simt.matrix_store", "matrix_store($0, $1, $2, $3)"},
};
// clang-format on

constexpr Definition definitions[]{
    {"u8", "using u8 = uchar;"},
    {"u16", "using u16 = ushort;"},
    {"u32", "using u32 = uint;"},
    {"u64", "using u64 = ulong;"},
    {"i8", "using i8 = int8_t;"},
    {"i16", "using i16 = short;"},
    {"i32", "using i32 = int;"},
    {"i64", "using i64 = long;"},
    {"f16", "using f16 = half;"},
    {"bf16", "using bf16 = bfloat;"},
    {"f32", "using f32 = float;"},
    {"ceil", "using metal::ceil;"},
    {"copysign", "using metal::copysign;"},
    {"fabs", "using metal::fabs;"},
    {"floor", "using metal::floor;"},
    {"fma", "using metal::fma;"},
    {"isfinite", "using metal::isfinite;"},
    {"isnan", "using metal::isnan;"},
    {"rint", "using metal::rint;"},
    {"round", "using metal::round;"},
    {"signbit", "using metal::signbit;"},
    {"trunc", "using metal::trunc;"},
    {"exp2", "using metal::precise::exp2;"},
    {"fmax", "using metal::precise::fmax;"},
    {"fmin", "using metal::precise::fmin;"},
    {"fmod", "using metal::precise::fmod;"},
    {"sqrt", "using metal::precise::sqrt;"},

    {"Cell", R"(// Memory is written as one type and read as another, which the bytes of a union allow.
template <typename T> union Cell {
    T value;
    u8 bytes[sizeof(T)];
};)"},
    {"load", R"(template <typename T> $0 T load(u64 address) {
    return reinterpret_cast<device Cell<T> *>(address)->value;
})"},
    {"store", R"(template <typename T> $0 void store(u64 address, T value) {
    reinterpret_cast<device Cell<T> *>(address)->value = value;
})"},
    {"atomic_max", R"($0 void atomic_max(u64 address, u32 value) {
    device metal::atomic_uint *const word = reinterpret_cast<device metal::atomic_uint *>(address);
    metal::atomic_fetch_max_explicit(word, value, metal::memory_order_relaxed);
})"},
    {"atomic_add", R"($0 u32 atomic_add(u64 address, u32 value) {
    device metal::atomic_uint *const word = reinterpret_cast<device metal::atomic_uint *>(address);
    return metal::atomic_fetch_add_explicit(word, value, metal::memory_order_relaxed);
})"},

    {"shared", R"(template <typename T> $0 threadgroup T *shared(threadgroup uint4 *memory, u32 byte) {
    return reinterpret_cast<threadgroup T *>(reinterpret_cast<threadgroup u8 *>(memory) + byte);
})"},
    {"shared_read", R"(template <typename T> $0 T shared_read(threadgroup uint4 *memory, u32 byte) {
    return shared<Cell<T>>(memory, byte)->value;
})"},
    {"shared_write", R"(template <typename T> $0 void shared_write(threadgroup uint4 *memory, u32 byte, T value) {
    shared<Cell<T>>(memory, byte)->value = value;
})"},
    {"shared_load", R"(template <typename T> $0 T shared_load(threadgroup uint4 *memory, u32 index) {
    return shared_read<T>(memory, index * u32(sizeof(T)));
})"},
    {"shared_store", R"(template <typename T> $0 void shared_store(threadgroup uint4 *memory, u32 index, T value) {
    shared_write(memory, index * u32(sizeof(T)), value);
})"},
    {"shared_or", R"($0 u32 shared_or(threadgroup uint4 *memory, u32 byte, u32 bits) {
    return metal::atomic_fetch_or_explicit(shared<metal::atomic_uint>(memory, byte), bits, metal::memory_order_relaxed);
})"},

    {"signed_remainder", R"(// Metal's % is undefined for a negative number.
$0 u32 signed_remainder(u32 a, u32 b) { return a - u32(i32(a) / i32(b)) * b; }
$0 u64 signed_remainder(u64 a, u64 b) { return a - u64(i64(a) / i64(b)) * b; })"},
    {"pick_bytes", R"($0 u32 pick_bytes(u32 word, u32 other, u32 selector) {
    u32 picked = 0;
    for (u32 byte = 0; byte != 4; ++byte, selector >>= 4)
        picked |= (((selector & 4 ? other : word) >> (selector % 4 * 8)) & 0xff) << (byte * 8);
    return picked;
})"},
    {"pack_halves", R"(template <typename Half> $0 u32 pack_halves(f32 low, f32 high) {
    return as_type<u32>(metal::vec<Half, 2>{Half(low), Half(high)});
})"},

    {"matrix_load", R"(template <bool transposes, typename T>
$0 metal::simdgroup_matrix<T, 8, 8> matrix_load(metal::simdgroup_matrix<T, 8, 8> matrix, threadgroup uint4 *memory,
                                                    u32 index, u32 pitch) {
    metal::simdgroup_load(matrix, shared<T>(memory, index * 16), pitch * (16 / sizeof(T)), ulong2{0, 0}, transposes);
    return matrix;
})"},
    {"matrix_multiply", R"(template <typename Operand, typename Sums>
$0 Sums matrix_multiply(Operand a, Operand b, Sums sums) {
    metal::simdgroup_multiply_accumulate(sums, a, b, sums);
    return sums;
})"},
    {"matrix_store",
     R"($0 void matrix_store(metal::simdgroup_float8x8 sums, threadgroup uint4 *memory, u32 index, u32 pitch) {
    metal::simdgroup_store(sums, shared<f32>(memory, index * 16), pitch * 4);
})"},
};

constexpr llvm::StringRef keywords = R"(
    as_type assert bfloat coherent compute constant device fragment half kernel main metal object_data patch quad
    ray_data thread threadgroup threadgroup_imageblock vertex)";

} // namespace

constexpr Language msl{"the Metal Shading Language 3.1", spellings, definitions, keywords, &c_family};

} // namespace nkjit::source
