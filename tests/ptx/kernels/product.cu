// C = A Bᵀ, 128 by 128 in a block of 256 threads and 8 by 8 in each. The macros plant faults.
#include "prelude.cuh"

constexpr int tile = 128, step = 8;

KERNEL product(float const *a, float const *b, float *c, int rows, int columns, int depth) {
    __shared__ Four a_tile[step][tile / 4], b_tile[step][tile / 4];
    int const thread = threadIdx.x, first_row = blockIdx.y * tile, first_column = blockIdx.x * tile;
    float sums[8][8] = {};
    for (int start = 0; start < depth; start += step) {
        for (int i = thread; i < tile * step; i += 256) {
            int const line = i / step, k = i % step, row = first_row + line, column = first_column + line;
            a_tile[k][line / 4].at[line % 4] = row < rows && start + k < depth ? a[row * depth + start + k] : 0;
            b_tile[k][line / 4].at[line % 4] = column < columns && start + k < depth ? b[column * depth + start + k] : 0;
        }
#ifndef NO_BARRIER_AFTER_WRITES
        __syncthreads();
#endif
#pragma unroll 1
        for (int k = 0; k < step; ++k) {
            Four const x[] = {a_tile[k][thread / 16 * 2], a_tile[k][thread / 16 * 2 + 1]};
            Four const y[] = {b_tile[k][thread % 16 * 2], b_tile[k][thread % 16 * 2 + 1]};
#pragma unroll
            for (int i = 0; i < 64; ++i) sums[i / 8][i % 8] += x[i / 32].at[i / 8 % 4] * y[i / 4 % 2].at[i % 4];
        }
#ifndef NO_BARRIER_AFTER_READS
        __syncthreads();
#endif
    }
#pragma unroll
    for (int i = 0; i < 64; ++i) {
        int const row = first_row + thread / 16 * 8 + i / 8, column = first_column + thread % 16 * 8 + i % 8;
#ifndef NO_EDGE
        if (row < rows && column < columns)
#endif
            c[row * columns + column] = sums[i / 8][i % 8];
    }
}
