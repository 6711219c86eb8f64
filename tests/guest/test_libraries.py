"""The library among others. Python is the host, since ctypes opens them in any order and mode."""

import re
import sys
from pathlib import Path

import pytest
from driver import unavailable
from hosts import BUILT, attempt, run

PRELUDE = f"""
import ctypes, _ctypes, os
def open_caller():
    return ctypes.CDLL({str(BUILT / "libguest_caller.so")!r})
def use_llvm(path):
    llvm = ctypes.CDLL(path, os.RTLD_GLOBAL)
    llvm.LLVMContextCreate.restype = ctypes.c_void_p
    llvm.LLVMContextDispose(ctypes.c_void_p(llvm.LLVMContextCreate()))
    return llvm
def multiply(depth):
    open_caller().multiply_at(ctypes.c_size_t(depth))
"""
EXPORT_LLVM = f"ctypes.CDLL({str(BUILT / 'libguest_exported_llvm.so')!r}, os.RTLD_GLOBAL)"
OWN_ALLOCATOR = {"LD_PRELOAD": str(BUILT / "libguest_own_allocator.so")}
OUR_LLVM = "libLLVM.so.22.1"


def python(*lines, launch=run, **variables):
    return launch(sys.executable, "-I", "-c", "\n".join([PRELUDE, *lines]), **variables)


@pytest.fixture
def other_llvm():
    """Mesa brings one."""
    found = sorted(Path("/usr/lib").glob("*/libLLVM-1[0-9].so.1"))
    if not found:
        unavailable("there is no older LLVM")
    return str(found[-1])


def borrowed_from(library):
    """LLVM's symbols that the dynamic loader gave to the compiler's libraries from this one."""
    log = "".join(path.read_text() for path in Path().glob("bindings.*"))
    pattern = r"binding file \S*(?:compiler\.so|libMLIR|libLLVM\.so\.22)\S* \[0\] to (\S+) \[0\]: \w+ symbol .(\w+)"
    bindings = re.findall(pattern, log)
    assert bindings
    return [symbol for source, symbol in bindings if source == library and "llvm" in symbol]


@pytest.mark.parametrize("first", ["theirs", "ours"])
def test_another_version_of_llvm_is_kept_apart(other_llvm, first):
    """libMLIR's copies of LLVM's templates have no symbol version, so they are what another LLVM would replace."""
    ours, theirs = "multiply(4)", f"use_llvm({other_llvm!r})"
    steps = [theirs, ours] if first == "theirs" else [ours, theirs]
    python(*steps, "multiply(500)", theirs, LD_DEBUG="bindings", LD_DEBUG_OUTPUT="bindings")
    assert borrowed_from(other_llvm) == []


def test_another_version_of_llvm_beside_another_allocator(other_llvm):
    python(f"use_llvm({other_llvm!r})", "multiply(5)", **OWN_ALLOCATOR)


def test_an_llvm_with_no_symbol_versions_is_kept_apart():
    python(EXPORT_LLVM, "multiply(5)")


def test_an_llvm_that_cannot_be_kept_apart_is_reported_and_the_disk_cache_still_serves():
    result = python(EXPORT_LLVM, "multiply(5)", launch=attempt, **OWN_ALLOCATOR)
    assert result.returncode == 1
    assert "libguest_exported_llvm.so exports an LLVM of its own" in result.stderr
    python("multiply(5)")
    python(EXPORT_LLVM, "multiply(5)", **OWN_ALLOCATOR)


def test_the_host_may_use_the_same_llvm():
    python(
        f"llvm = use_llvm({OUR_LLVM!r})",
        "llvm.LLVMInitializeX86TargetInfo(), llvm.LLVMInitializeX86Target(), llvm.LLVMInitializeX86TargetMC()",
        "multiply(5)",
        f"use_llvm({OUR_LLVM!r})",
        "llvm.LLVMInitializeX86AsmPrinter()",
        "multiply(6)",
    )


def test_our_llvm_is_hidden_from_the_host():
    python("multiply(5)", "assert not hasattr(ctypes.CDLL(None), 'LLVMContextCreate')")


def test_a_constructor_can_compile_while_its_library_is_opened():
    assert "compiled dots_packed" in python("open_caller()", NKJIT_TEST_EAGER="1", NUMKONG_JIT_LOG="1").stderr


def test_closing_the_library_keeps_its_kernels_and_its_handlers_of_fork_and_exit():
    result = python(
        "for _ in range(3):",
        "    caller = open_caller()",
        "    caller.multiply_at(ctypes.c_size_t(5))",
        "    _ctypes.dlclose(caller._handle)",
        "    assert 'libguest_caller' not in open('/proc/self/maps').read()",
        "    assert os.waitpid(os.fork() or os._exit(0), 0)[1] == 0",
        NUMKONG_JIT_LOG="1",
    )
    assert len(result.stderr.splitlines()) == 2
