// Everyday C++, which compiles for the host too, where it gives the reference.
#ifdef __CUDA_ARCH__
#include "prelude.cuh"
#else
#define __device__
#define __constant__
#endif

using u64 = unsigned long long;

__constant__ short table[8] = {3, -1, 4, -1, 5, -9, 2, -6};
__device__ double weights[4] = {0.5, -1.25, 3e6, 0x1.8p-9};

struct Pair {
    int steps;
    double sum;
};

__device__ __attribute__((noinline)) Pair collatz(unsigned n, double const *weight) {
    Pair result{0, 0};
    for (; n > 1; ++result.steps) {
        n = n & 1 ? 3 * n + 1 : n / 2;
        if (n % 97 == 0) return result;
        result.sum += *weight * n; // The product is exact, so it may be fused.
    }
    return result;
}

__device__ void compute(u64 x, u64 *out) {
    unsigned const low = x, high = x >> 32;
    Pair const pair = collatz(low % 1000, &weights[high % 4]);
    out[0] = pair.steps + (long long)(pair.sum * 16);

    signed char bytes[13];
    for (int i = 0; i < 13; ++i) bytes[i] = x >> i * 4;
    for (int i = 1; i < 13; ++i)
        for (int j = i; j && bytes[j - 1] > bytes[j]; --j) {
            signed char const moved = bytes[j];
            bytes[j] = bytes[j - 1];
            bytes[j - 1] = moved;
        }
    out[1] = bytes[low % 13] * table[high % 8];

    switch (low % 7) {
    case 0: out[2] = x / (high | 1); break;
    case 1: out[2] = (long long)x % -12345; break;
    case 2: out[2] = x << high % 64 | x >> (-high % 64); break;
    case 3: out[2] = (short)low / ((signed char)high | 1); break;
    case 4: out[2] = (unsigned short)(low >> 3) * (unsigned char)high; break;
    case 5: out[2] = (int)low < (int)high ? (int)low >> 5 : high / 10; break;
    default: out[2] = (long long)((float)(int)low / (float)(high % 999 + 1));
    }
    out[3] = (u64)((double)x / 3) ^ (u64)(float)(x >> 9);
}

#ifdef __CUDA_ARCH__
KERNEL ordinary(u64 const *in, u64 *out, int count) {
    int const i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    if (i < count) compute(in[i], out + 4 * i);
}

/// A sum by shuffles and dynamic shared memory, and a histogram by atomics.
KERNEL summary(unsigned char const *in, unsigned *out, int count) {
    extern __shared__ unsigned partial[];
    __shared__ unsigned bins[16];
    if (threadIdx.x < 16) bins[threadIdx.x] = 0;
    __syncthreads();
    unsigned sum = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x) {
        sum += in[i];
        ::count(&bins[in[i] / 16]);
    }
    for (int distance = 16; distance; distance /= 2) sum += exchange(sum, distance);
    partial[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 16) out[threadIdx.x] = bins[threadIdx.x];
    if (threadIdx.x) return;
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) out[16] += partial[warp];
}
#else
extern "C" void ordinary(u64 const *in, u64 *out, int count) {
    for (int i = 0; i < count; ++i) compute(in[i], out + 4 * i);
}
#endif

#ifdef __CUDACC_RTC__
template <class T>
__device__ void functions(T *row) {
    T const x = row[0];
    T const results[] = {exp(x), log(x), sin(x * 1048576), tanh(x), pow(x, T(2.5)), erf(x), rsqrt(x), fmod(x, T(0.375))};
    for (int i = 0; i < 8; ++i) row[i] = results[i];
}

KERNEL library(float *singles, double *doubles) {
    functions(singles + 8 * threadIdx.x);
    functions(doubles + 8 * threadIdx.x);
}
#endif
