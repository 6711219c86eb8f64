"""Headers that claim, or would take, far more than a process has. The files are sparse."""

import os
import resource
import struct
import sys
import zlib
from pathlib import Path
from subprocess import run

import pytest
from driver import ROOT, refuse

LIBRARY = os.environ.get("NKJIT_TEST_LIBRARY", str(ROOT / "build/lib/libnumkong_jit.so"))
MIB, HUGE = 1 << 20, 8 << 30


def cap():
    """Reading all of a huge file would need more memory than this, or, where it is mapped, more time."""
    resource.setrlimit(resource.RLIMIT_DATA, (160 * MIB, 160 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def npy(header):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header


def npy_of_shape(shape):
    return npy(b"{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + b")}")


def tensors(start, repeated, end):
    """With the longest header that is read."""
    header = start + repeated * ((16 * MIB - len(start + end)) // len(repeated)) + end
    return struct.pack("<Q", len(header)) + header


def bundle(index_bytes, total_bytes=HUGE):
    header = b"NKJBNDL\0" + struct.pack("<IIQI", 1, 2**32 - 1, total_bytes, index_bytes)
    return header + struct.pack("<I", zlib.crc32(header))


RUN, RUN_TENSOR = (["run", "dots", name, "-o", "out.npy"] for name in ("big", "big:w"))
INSPECT, MANIFEST = ["inspect", "big"], ["bundle", "--manifest", "big", "-o", "out.bundle"]
CASES = {
    "npy header": (RUN, lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff", "over the limit"),
    "npy shape": (RUN, lambda: npy_of_shape(b"1099511627776, 4"), "truncated"),
    "npy dimensions": (RUN, lambda: npy_of_shape(b"1," * 500_000), "more than 64 dimensions"),
    "npy type": (RUN, lambda: npy(b"{'descr': '" + b"x" * 1_000_000 + b"'}"), "NumPy type 'xxx"),
    "tensors header": (RUN_TENSOR, lambda: struct.pack("<Q", HUGE - 8) + b"{", "over the limit"),
    "tensors nested": (RUN_TENSOR, lambda: tensors(b'{"w":', b"[", b""), "not valid JSON"),
    "tensors objects": (RUN_TENSOR, lambda: tensors(b'{"w":[', b"{},", b"{}]}"), "needs a dtype"),
    "tensors blank lines": (RUN_TENSOR, lambda: tensors(b"{", b"\n", b"?"), "not valid JSON"),
    "tensors names": (RUN_TENSOR, lambda: tensors(b"{", b'"a":0,', b'"b":0}'), "has no tensor 'w'"),
    "tensors long name": (RUN_TENSOR, lambda: tensors(b'{"', b"a", b'":0}'), "has no tensor 'w'"),
    "tensors dimensions": (RUN_TENSOR, lambda: tensors(b'{"w":{"shape":[', b"1,", b"1]}}"), "more than 64 dimensions"),
    "bundle size": (INSPECT, lambda: bundle(0, 2**63), "truncated"),
    "bundle index": (INSPECT, lambda: bundle(2**32 - 1), "over the limit"),
    "bundle checksum": (INSPECT, lambda: bundle(64), "does not have its checksum"),
    "bundle count": (INSPECT, lambda: bundle(0), "ends too soon"),
    "manifest": (MANIFEST, lambda: b"a" * 17 * MIB, "over the limit"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_command_refuses_in_a_few_words(case, tmp_path, monkeypatch):
    arguments, start, expected = CASES[case]
    monkeypatch.chdir(tmp_path)
    with Path("big").open("wb") as file:
        file.write(start())
        file.truncate(HUGE)
    try:
        message = refuse(*arguments, preexec_fn=cap)
    finally:
        Path("big").unlink()
    assert expected in message
    assert len(message) < 2000


BF16, SERIAL = 1 << 13, 1
SEGMENTS = 2**31
PACKS = {
    "no pack has 4611686018427387904 columns": (
        struct.pack("<8sIIQQQHH", b"NKJDOTS", 1, BF16, SERIAL, 2**62, 2**20, 64, 1),
        "nk_dots_packed_shape_bf16_best(pack, out, out, mask, None)",
    ),
    "bytes is 128, but must be at least": (
        struct.pack("<8sIIQQQHHI4Q", b"NKJATTN", 1, BF16, SERIAL, 1, 8, 64, 2, 1, *[SEGMENTS] * 3, 256 + 16 * SEGMENTS),
        f"nk_jit_kv_cache_open({BF16}, pack, c_size_t(128), out, mask, None)",
    ),
}


@pytest.mark.parametrize("expected", PACKS)
def test_the_library_refuses_a_pack(expected):
    header, call = PACKS[expected]
    program = f"""
from ctypes import *
library, pack, out, mask = CDLL({LIBRARY!r}), {header.ljust(128, bytes(1))!r}, byref(c_size_t()), c_uint64({SERIAL})
assert library.{call} != 0
library.nk_jit_last_error.restype = c_char_p
print(library.nk_jit_last_error())
"""
    result = run([sys.executable, "-I", "-c", program], preexec_fn=cap, capture_output=True, text=True, check=True)
    assert expected in result.stdout
