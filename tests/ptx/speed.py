"""Prints how fast the simulator runs a register-tiled f32 product."""

import time

import numpy as np
from stand_in import Gpu, compile_cuda

SIZE = 768

if __name__ == "__main__":
    kernels = Gpu().load(compile_cuda("kernels/product.cu", "sm_90"))
    a, b, c = np.ones((3, SIZE, SIZE), np.float32)
    start = time.thread_time()
    kernels.run("product", (SIZE // 128,) * 2, 256, a, b, c, *np.int32([SIZE] * 3))
    seconds = time.thread_time() - start
    assert (c == SIZE).all()
    print(f"{SIZE**3 / seconds / 1e9:.2f} billion multiply-adds a second")
