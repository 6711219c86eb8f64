"""The stand-in driver as the tests use it, and the tools that make and check their PTX."""

import ctypes
import functools
import os
import re
import subprocess
import sysconfig
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
CHIPS = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_103", "sm_120"]
RESETS = [0] * len(CHIPS)  # A reset takes a device's modules with it.
LIBRARY = os.environ.get("NKJIT_TEST_CUDA", str(HERE / "../../build/tests/ptx/driver/libcuda.so.1"))
PACKAGES = Path(os.environ.get("NKJIT_TEST_CUDA_PACKAGES", sysconfig.get_path("purelib")))  # Of requirements/cuda.txt
TOOLKIT = PACKAGES / "nvidia/cu13"


class CudaError(Exception):
    def __init__(self, name, log):
        super().__init__(f"{name}: {log}")
        self.name, self.log = name, log


class Driver:
    """`cuda.cuInit(0)` raises CudaError where the call fails. Plain integers are passed in 64 bits."""

    def __init__(self):
        self.library = ctypes.CDLL(LIBRARY)
        self.library.nkjit_cuda_last_report.restype = c_char_p

    def __getattr__(self, name):
        function = getattr(self.library, name)

        def call(*arguments):
            if status := function(*(c_uint64(a) if isinstance(a, int) else a for a in arguments)):
                log, text = self.library.nkjit_cuda_last_report().decode(), c_char_p()
                self.library.cuGetErrorName(status, byref(text))
                raise CudaError(text.value.decode(), log)

        return call

    def get(self, name, *arguments, kind=c_uint64):
        """For the calls whose first argument is their result."""
        result = kind()
        getattr(self, name)(byref(result), *arguments)
        return result.value


@functools.cache
def driver():
    os.environ.update(NKJIT_CUDA_CHIPS=",".join(CHIPS), NKJIT_CUDA_MOST_LOOPS="1000000")
    cuda = Driver()
    cuda.cuInit(0)
    return cuda


def required(path):
    if not path.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{path} is missing: run tools/setup")
    return path


def toolkit(path):
    return required(TOOLKIT / path)


@functools.cache
def ptxas_errors(text, target=None):
    """Empty if NVIDIA's assembler accepts the module."""
    target = target or re.search(r"\.target\s+(\w+)", text)[1]
    command = [toolkit("bin/ptxas"), f"-arch={target}", "-O0", "-o", os.devnull, "-"]
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    return (result.stderr or "ptxas failed") if result.returncode else ""


@functools.cache
def compile_cuda(path, target, *flags):
    """PTX from clang, with no toolkit. kernels/prelude.cuh declares the little that the sources need."""
    command = ["clang++-22", "-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib", "-std=c++20", "-O2", "-S"]
    command += [f"--cuda-gpu-arch={target}", "--cuda-feature=+ptx88", "-Wno-unknown-cuda-version", *flags]
    return subprocess.run([*command, "-o", "-", HERE / path], check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def compile_with_nvrtc(path, target):
    ctypes.CDLL(str(toolkit("lib/libnvrtc-builtins.so.13.0")))
    nvrtc, program, size = ctypes.CDLL(str(toolkit("lib/libnvrtc.so.13"))), c_void_p(), c_size_t()
    source, name = (HERE / path).read_bytes(), path.encode()
    assert nvrtc.nvrtcCreateProgram(byref(program), source, name, 0, None, None) == 0
    options = [f"-arch={target.replace('sm', 'compute')}", "-std=c++20", f"-I{HERE}/kernels", f"-I{TOOLKIT}/include"]
    failed = nvrtc.nvrtcCompileProgram(program, len(options), (c_char_p * len(options))(*map(str.encode, options)))
    what = "ProgramLog" if failed else "PTX"
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, text)
    nvrtc.nvrtcDestroyProgram(byref(program))
    assert not failed, text.value.decode()
    return text.value.decode()


def pointer_to(array):
    return c_void_p(array.ctypes.data)


class Gpu:
    def __init__(self, chip="sm_90"):
        self.cuda, self.device = driver(), CHIPS.index(chip)
        self.enter()

    def enter(self):
        self.context = self.cuda.get("cuDevicePrimaryCtxRetain", self.device)
        self.cuda.cuCtxSetCurrent(self.context)

    def reset(self):
        """The only way past a kernel's fault."""
        self.cuda.cuDevicePrimaryCtxReset_v2(self.device)
        RESETS[self.device] += 1
        self.enter()

    def load(self, text, assemble=True):
        if assemble:
            assert not ptxas_errors(text), ptxas_errors(text)
        return Module(self, text)


class Module:
    def __init__(self, gpu, text):
        self.gpu, self.text = gpu, text
        self.load()

    def load(self):
        self.gpu.enter()
        self.resets = RESETS[self.gpu.device]
        self.handle = self.gpu.cuda.get("cuModuleLoadData", self.text.encode())

    def function(self, name):
        self.gpu.enter()
        if self.resets != RESETS[self.gpu.device]:
            self.load()
        return self.gpu.cuda.get("cuModuleGetFunction", self.handle, name.encode())

    def launch(self, name, grid, block, *arguments, shared=0, stream=0):
        """Queues a kernel. Its arguments are NumPy scalars, or integers for addresses."""
        launch(self.function(name), grid, block, *arguments, shared=shared, stream=stream)

    def run(self, name, grid, block, *arguments, shared=0):
        """Runs a kernel on copies of the arrays among its arguments, and copies them back."""
        cuda, function = self.gpu.cuda, self.function(name)
        arrays = {i: a for i, a in enumerate(arguments) if isinstance(a, np.ndarray)}
        addresses = {i: cuda.get("cuMemAlloc_v2", a.nbytes) for i, a in arrays.items()}
        try:
            for i, array in arrays.items():
                assert array.flags.c_contiguous
                cuda.cuMemcpyHtoD_v2(addresses[i], pointer_to(array), array.nbytes)
            if shared:
                cuda.cuFuncSetAttribute(function, c_int(8), shared)
            launch(function, grid, block, *(addresses.get(i, a) for i, a in enumerate(arguments)), shared=shared)
            cuda.cuCtxSynchronize()
        except CudaError:
            self.gpu.reset()
            raise
        for i, array in arrays.items():
            cuda.cuMemcpyDtoH_v2(pointer_to(array), addresses[i], array.nbytes)
            cuda.cuMemFree_v2(addresses[i])


def launch(function, grid, block, *arguments, shared=0, stream=0):
    sizes = [int(n) for extent in (grid, block) for n in (*np.atleast_1d(extent), 1, 1)[:3]]
    values = [np.array(np.uint64(a) if isinstance(a, int) else a) for a in arguments]
    pointers = (c_void_p * len(values))(*(value.ctypes.data for value in values))
    driver().cuLaunchKernel(function, *sizes, shared, stream, pointers, None)
