"""When the runtime turns to NVRTC, what it says, and what it does without one. Each case is a process."""

import contextlib
import ctypes
import os
import re
import subprocess
from pathlib import Path

import cards
import pytest
from cast_process import MISSING_LIBRARY, Run
from program import MISSING_KERNEL
from stand_in import toolkit

pytestmark = pytest.mark.skipif(not cards.IS_SIMULATED, reason="it needs made-up chips")

FALLS_BACK = "the driver compiles our PTX for sm_990, since LLVM does not know that chip and NVRTC cannot serve: "


@pytest.fixture(scope="module")
def real():
    return toolkit("lib/libnvrtc.so.13").parent


@pytest.fixture(scope="module")
def future(real, tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("nvrtc"), Path(__file__).with_name("future_nvrtc.c")
    define = f'-DREAL="{real}/libnvrtc.so.13"'
    subprocess.run(["clang-22", "-shared", "-fPIC", define, "-o", folder / "libnvrtc.so.13", source], check=True)
    return folder, real


@pytest.fixture
def no_nvrtc():
    """A driver for CUDA 12 can use no later NVRTC, which hides the one that this system may have."""
    with contextlib.suppress(OSError):
        ctypes.CDLL("libnvrtc.so.12")
        pytest.skip("this system has NVRTC 12")
    return {"NKJIT_CUDA_VERSION": 12090}


def test_the_runtimes_list_of_chips_is_llvms():
    llc = Path(os.environ.get("NKJIT_TEST_LLVM_TOOLS", "/usr/lib/llvm-22/bin")) / "llc"
    printed = subprocess.run([llc, "-march=nvptx64", "-mcpu=help"], input="", capture_output=True, text=True).stderr
    theirs = sorted(map(int, re.findall(r"Select the sm_(\d+) processor", printed)))
    source = (Path(__file__).resolve().parents[2] / "runtime/devices/cuda/nvrtc.cpp").read_text()
    ours = [int(chip) for chip in re.findall(r"(\d+)U", re.search(r"chips_of_llvm{(.*?)}", source, re.S)[1])]
    assert ours == [chip for chip in theirs if chip >= 61]


def test_an_unknown_chip_gets_code_from_source_and_the_cache_keeps_it_apart(future, tmp_path):
    def run(**variables):
        return Run("sm_990", *future, NUMKONG_JIT_CACHE=tmp_path / "cache", **variables)

    assert "NVRTC" not in run(NUMKONG_JIT_NVRTC="never").check("compiled").log
    run(NUMKONG_JIT_COMPILE="never").check("loaded", "the disk cache")
    assert run().check("compiled", "source, by NVRTC 13.0 for sm_990").has_compiler
    assert not run().check("loaded", "the disk cache, by NVRTC 13.0 for sm_990").has_compiler
    run(NUMKONG_JIT_NVRTC="never").check("loaded", "the disk cache")


def test_a_known_chip_gets_it_only_on_request(real):
    assert "NVRTC" not in Run("sm_120", real).check("compiled").log
    Run("sm_86", real, NUMKONG_JIT_NVRTC="always").check("compiled", "source, by NVRTC 13.0 for sm_86")


def test_tensor_cores_never_get_it(future):
    assert "NVRTC" not in Run("sm_990", *future, card="ada", NUMKONG_JIT_NVRTC="always").check("compiled").log


def test_without_nvrtc_our_ptx_serves(no_nvrtc):
    assert Run("sm_990", **no_nvrtc).check("compiled").log.count(FALLS_BACK + "libnvrtc.so.12: cannot open") == 1


def test_a_missing_nvrtc_that_is_forced_fails_whatever_the_cache_holds(no_nvrtc, tmp_path):
    Run("sm_90", NUMKONG_JIT_CACHE=tmp_path / "cache").check("compiled")
    run = Run("sm_90", NUMKONG_JIT_CACHE=tmp_path / "cache", NUMKONG_JIT_NVRTC="always", **no_nvrtc)
    assert run.status == MISSING_LIBRARY
    assert "NUMKONG_JIT_NVRTC is always, but NVRTC cannot serve sm_90: libnvrtc.so.12" in run.error


def test_an_nvrtc_that_is_too_old_or_too_new_is_passed_over(real, future):
    assert FALLS_BACK + "NVRTC 13.0 does not know the chip" in Run("sm_990", real).check("compiled").log
    newer = Run("sm_990", *future, FUTURE_NVRTC_IS_NEWER=1).check("compiled")
    assert FALLS_BACK + "NVRTC 13.1 writes PTX that a driver for CUDA 13.0 cannot read" in newer.log


def test_a_failed_compile_is_an_error_only_if_it_was_forced(future, tmp_path):
    failure = r"NVRTC 13.0 did not compile cast f32 to bf16 cuda, any shape: kernel.cu\(\d+\): error"
    run = Run("sm_990", *future, FUTURE_NVRTC_FAILS=1, NUMKONG_JIT_CACHE=tmp_path / "cache").check("compiled")
    assert len(re.findall(FALLS_BACK + failure, run.log)) == 1
    run = Run("sm_990", *future, FUTURE_NVRTC_FAILS=1, NUMKONG_JIT_CACHE=tmp_path / "cache", NUMKONG_JIT_NVRTC="always")
    assert run.status == MISSING_KERNEL
    assert re.search(failure, run.error)
