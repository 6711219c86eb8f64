// The little of CUDA C++ that the test kernels use, for clang without a toolkit. NVRTC has it built in.
#pragma once

#ifndef __CUDACC_RTC__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#include <__clang_cuda_builtin_vars.h>
#endif

#define KERNEL extern "C" __global__ void

struct alignas(16) Four {
    float at[4];
};

__device__ inline unsigned exchange(unsigned value, int distance) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(distance));
    return value;
}

__device__ inline void count(unsigned *counter) { asm volatile("red.add.u32 [%0], 1;" : : "l"(counter) : "memory"); }
