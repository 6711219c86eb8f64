// The baseline on Vulkan: one invocation for each cell. It is compiled once for each dtype, with DTYPE_<name> defined.
#version 450

layout(local_size_x = 64) in;

// Operands are read a 32-bit word at a time, which needs no optional feature. Rows end in zeros up to a whole word.
#if defined(DTYPE_bf16)
#define Sum float
vec2 decode(uint word) { return uintBitsToFloat(uvec2(word << 16, word & 0xFFFF0000u)); }
Sum multiply(uint a, uint b) { return dot(decode(a), decode(b)); }
#elif defined(DTYPE_f16)
#define Sum float
Sum multiply(uint a, uint b) { return dot(unpackHalf2x16(a), unpackHalf2x16(b)); }
#elif defined(DTYPE_f32)
#define Sum double
Sum multiply(uint a, uint b) { return double(uintBitsToFloat(a)) * double(uintBitsToFloat(b)); }
#else
#if defined(DTYPE_i8)
#define Sum int
#else
#define Sum uint
#endif
// The signedness of Sum decides whether a byte's sign is extended.
Sum multiply(uint a, uint b, int bit) { return bitfieldExtract(Sum(a), bit, 8) * bitfieldExtract(Sum(b), bit, 8); }
Sum multiply(uint a, uint b) { return multiply(a, b, 0) + multiply(a, b, 8) + multiply(a, b, 16) + multiply(a, b, 24); }
#endif

layout(binding = 0) restrict readonly buffer A { uint a[]; };
layout(binding = 1) restrict readonly buffer B { uint b[]; };
layout(binding = 2) restrict writeonly buffer C { Sum c[]; };

// The steps let B lie as it is given, or transposed so that neighbours read neighbouring words.
layout(push_constant) uniform Sizes { uint columns, words, b_column_step, b_word_step; };

void main() {
    uint row = gl_WorkGroupID.y, column = gl_GlobalInvocationID.x;
    if (column >= columns) return;
    Sum sum = Sum(0);
    for (uint word = 0; word != words; ++word)
        sum += multiply(a[row * words + word], b[column * b_column_step + word * b_word_step]);
    c[row * columns + column] = sum;
}
