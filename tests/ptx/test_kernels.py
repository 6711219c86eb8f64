"""Whole kernels from clang and NVRTC, and the instructions that involve more than one thread."""

import ctypes
import math
import subprocess

import numpy as np
import pytest
from snippets import STORE, module
from stand_in import HERE, Gpu, compile_cuda, compile_with_nvrtc, pointer_to

COMPILERS = {"clang": compile_cuda, "nvrtc": compile_with_nvrtc}
COMPILERS["clang -O0"] = lambda path, target: compile_cuda(path, target, "-O0", "-gline-tables-only")


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    library = tmp_path_factory.mktemp("host") / "ordinary.so"
    source = HERE / "kernels/ordinary.cu"
    subprocess.run(["clang++-22", "-x", "c++", "-shared", "-fPIC", "-o", library, source], check=True)
    return ctypes.CDLL(library)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_everyday_code_agrees_with_the_host(on_host, compiler):
    kernels = Gpu().load(COMPILERS[compiler]("kernels/ordinary.cu", "sm_90"))
    words = np.random.default_rng(1).integers(0, 2**64, 500, np.uint64)
    got, expected = np.zeros((2, 500, 4), np.uint64)
    kernels.run("ordinary", 12, (7, 6), words, got, np.int32(500))
    on_host.ordinary(pointer_to(words), pointer_to(expected), 500)
    np.testing.assert_array_equal(got, expected)

    data, summary = words.view(np.uint8)[:3999], np.zeros(17, np.uint32)
    kernels.run("summary", 1, 160, data, summary, np.int32(data.size), shared=20)
    assert summary.tolist() == [*np.bincount(data // 16), data.sum()]


def test_nvidias_math_library_agrees_with_numpy():
    x = np.random.default_rng(2).uniform(0.01, 20, 256).astype(np.float32).astype(float)
    doubles = np.repeat(x, 8).reshape(-1, 8)
    singles = doubles.astype(np.float32)
    Gpu().load(compile_with_nvrtc("kernels/ordinary.cu", "sm_90")).run("library", 1, 256, singles, doubles)
    expected = [np.exp(x), np.log(x), np.sin(x * 2**20), np.tanh(x), x**2.5, [*map(math.erf, x)], x**-0.5, x % 0.375]
    for got in (singles, doubles):
        np.testing.assert_allclose(got.T, expected, rtol=4 * np.finfo(got.dtype).eps)


@pytest.mark.parametrize(("compiler", "chip"), [("clang", "sm_75"), ("nvrtc", "sm_120")])
def test_a_tiled_product(compiler, chip):
    rng = np.random.default_rng(3)
    a, b = (rng.integers(-99, 99, (rows, 37)).astype(np.float32) for rows in (131, 70))
    c = np.zeros((131, 70), np.float32)
    kernels = Gpu(chip).load(COMPILERS[compiler]("kernels/product.cu", chip))
    kernels.run("product", (1, 2), 256, a, b, c, *np.int32([131, 70, 37]))
    np.testing.assert_array_equal(c, a @ b.T)


T = np.arange(64)
LANE, ODD = T % 32, "and.b32 r1, t, 1; setp.ne.u32 p0, r1, 0;"
COLLECTIVES = {
    "shfl.sync.up.b32 r0, t, 3, 0, -1;": np.where(LANE < 3, T, T - 3),
    "shfl.sync.down.b32 r0|p0, t, 3, 0x181f, -1; @!p0 mov.u32 r0, 99;": np.where(T % 8 < 5, T + 3, 99),
    "shfl.sync.idx.b32 r0, t, 21, 0x101f, -1;": T // 16 * 16 + 5,
    "mov.u32 r0, t; shfl.sync.bfly.b32 r0, r0, 5, 31, -1;": T ^ 5,
    ODD + "vote.sync.ballot.b32 r0, !p0, -1;": 0x55555555,
    ODD + "selp.b32 r2, 0xaaaaaaaa, 0x55555555, p0; vote.sync.all.pred p1, p0, r2; selp.b32 r0, 1, 0, p1;": T % 2,
    ODD + "mov.u32 r0, 0; @p0 activemask.b32 r0;": T % 2 * 0xAAAAAAAA,
    "shr.u32 r1, t, 2; match.any.sync.b32 r0, r1, -1;": 15 << LANE // 4 * 4,
    "redux.sync.add.u32 r0, t, -1;": np.where(T < 32, sum(range(32)), sum(range(32, 64))),
    "sub.s32 r1, t, 9; redux.sync.min.s32 r0, r1, -1;": np.where(T < 32, 2**32 - 9, 23),
    "setp.lt.u32 p0, t, 41; bar.red.popc.u32 r0, 1, p0;": 41,
    "setp.eq.u32 p0, t, 41; barrier.red.or.pred p1, 1, 64, p0; selp.b32 r0, 1, 0, p1;": 1,
    "mov.u32 r0, %lanemask_le;": (2 << LANE) - 1,
    "atom.global.max.u32 r1, [out], t; bar.sync 0; ld.u32 r0, [out]; bar.sync 0;": 63,
    "atom.inc.u32 r1, [out], 9; bar.sync 0; ld.u32 r0, [out]; bar.sync 0;": 64 % 10,
    "red.add.f32 [out], 0.5; bar.sync 0; ld.u32 r0, [out]; bar.sync 0;": np.float32(32).view(np.uint32),
    # The odd lanes come to the shuffle from further down.
    ODD + "mov.u32 r1, t; @p0 bra late; join: shfl.sync.bfly.b32 r0, r1, 1, 31, -1; bra end;"
    "late: add.u32 r1, t, 100; bra join; end:": (T ^ 1) + 100 * (1 - T % 2),
    # Each thread takes a lock in turn, so waiting lanes must let the holder run.
    "lock: atom.acquire.gpu.cas.b32 r1, [out], 0, 1; setp.ne.u32 p0, r1, 0; @p0 nanosleep.u32 1; @p0 bra lock;"
    "ld.u32 r1, [out+4]; add.u32 r1, r1, 1; st.u32 [out+4], r1; atom.release.gpu.exch.b32 r1, [out], 0;"
    "bar.sync 0; ld.u32 r0, [out+4]; bar.sync 0;": 64,
}


@pytest.mark.parametrize("index", range(len(COLLECTIVES)))
def test_threads_together(index):
    body, expected = list(COLLECTIVES.items())[index]
    got = np.zeros(64, np.uint32)
    Gpu().load(module(body + STORE)).run("k", 1, 64, got)
    np.testing.assert_array_equal(got, expected, body)
