"""The files that are read, and the messages for those that are not."""

import gzip
import json
import os
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from driver import OPERANDS, dots, exact_dots, refuse_dots, succeed
from formats import FLOATS, INTEGERS
from numpy.testing import assert_array_equal

A = np.arange(35, dtype=np.float32).reshape(5, 7)


def npy(header):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + A.tobytes()


def tensors(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_versions(version):
    with Path("a.npy").open("wb") as file:
        np.lib.format.write_array(file, A, version)
    assert_array_equal(dots("a.npy"), exact_dots(A))


@pytest.mark.parametrize("code", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
def test_types_and_orders(code):
    values = A if code.startswith("u") else A - 9
    a, b = values.astype(">" + code, order="C"), values[:3].astype("<" + code, order="F")
    assert_array_equal(dots(a, b), exact_dots(a, b))


def test_a_vector_is_one_row():
    assert_array_equal(dots(A[1], A), exact_dots(A[1], A), strict=True)
    assert_array_equal(dots(A, A[1]), exact_dots(A, A[1]), strict=True)


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (5L, 7L), }  \n",
        '{"shape":(5,7,),"fortran_order":False,"descr":"<f4"}\n',
    ],
)
def test_headers_of_other_writers(header):
    Path("a.npy").write_bytes(npy(header))
    assert_array_equal(dots("a.npy"), exact_dots(A))


def test_bfloat16_needs_its_name():
    a = A.astype(OPERANDS["bf16"])
    assert "--dtype bf16" in refuse_dots(a)
    assert "--dtype bf16" in refuse_dots(a, "--dtype", "f16")
    assert_array_equal(dots(a, "--dtype", "bf16"), exact_dots(A))


@pytest.mark.parametrize("dtype", ["e4m3", "e2m3", "e3m2", "e2m1", "i4", "u4"])
def test_narrow_types_of_ml_dtypes_need_their_names(dtype):
    a = (A % 7 - (0 if dtype == "u4" else 3)).astype((FLOATS | INTEGERS)[dtype])
    assert "say which with --dtype" in refuse_dots(a)
    assert_array_equal(dots(a, a[:3].copy("F"), "--dtype", dtype), exact_dots(a, a[:3]))


def test_the_e5m2_of_ml_dtypes_names_itself():
    a = A.astype(FLOATS["e5m2"])
    assert_array_equal(dots(a), exact_dots(a))


def test_pipes():
    np.save("a.npy", A)
    content = Path("a.npy").read_bytes()
    assert "truncated" in refuse_dots("-", input=content[:-1])
    assert_array_equal(dots("-", input=content), exact_dots(A))
    assert_array_equal(dots("/dev/stdin:w", input=safetensors.numpy.save({"w": A})), exact_dots(A))


def test_a_second_array_in_the_file_is_mentioned():
    with Path("a.npy").open("wb") as file:
        np.save(file, A)
        np.save(file, A)
    assert b"ignored" in succeed("run", "dots", "a.npy", "-o", "out.npy").stderr


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([[1], [1, 2]], object), "pickled"),
        (np.zeros(2, [("x", "f4"), ("y", "f4")]), "structured"),
        (np.zeros(2, np.complex64), "complex"),
        (np.array(["1.5"]), "text"),
        (np.zeros(2, "datetime64[s]"), "dates"),
        (np.zeros(2, "V3"), "'V3'"),
        (np.zeros((2, 3, 4)), "3 dimensions, shape (2, 3, 4)"),
        (np.zeros(()), "0 dimensions"),
    ],
)
def test_arrays_that_are_no_matrix(array, expected):
    assert expected in refuse_dots(array)


WRONG_FILES = {
    "is empty": b"",
    "neither": b"1,2,3\n4,5,6\n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "gzip": gzip.compress(b"x"),
    "pickle": pickle.dumps(A),
    "version 4": b"\x93NUMPY\4\0\0\0",
    "claims a header of 4294967295": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "expected descr": npy("{'descr': '<f4'}"),
    "expected a size": npy("{'descr': '<f4', 'fortran_order': False, 'shape': (-5, 7)}"),
    "too large": npy(f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({2**62}, 4)}}"),
    "0) is too large": npy(f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({2**40}, {2**40}, 0)}}"),
    "type 'i\\x1b[2J'": npy("{'descr': '<i\x1b[2J'}"),
    "truncated": npy(f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({2**40}, 4)}}"),
    "over the limit": struct.pack("<Q", 2**60) + b"{}",
    "not valid JSON": struct.pack("<Q", 3) + b"{,}",
    "no tensors": tensors({"__metadata__": {}}),
}


@pytest.mark.parametrize("expected", WRONG_FILES)
def test_wrong_files(expected):
    Path("a.bin").write_bytes(WRONG_FILES[expected])
    message = refuse_dots("a.bin")
    assert "a.bin" in message
    assert expected in message


def test_wrong_paths():
    np.savez("a.npz", a=A)
    np.save("a.npy", A)
    assert "unzip" in refuse_dots("a.npz:a")
    assert "leave out ':a'" in refuse_dots("a.npy:a")
    assert "is a directory" in refuse_dots(".")
    assert "cannot open b.npy: No such file" in refuse_dots("b.npy")


def test_truncation_anywhere():
    np.save("whole.npy", A)
    for content, name in [(Path("whole.npy").read_bytes(), "cut"), (safetensors.numpy.save({"w": A}), "cut:w")]:
        for size in (9, 10, 40, len(content) - A.nbytes, len(content) - 1):
            Path("cut").write_bytes(content[:size])
            assert "is truncated" in refuse_dots(name)


@pytest.mark.parametrize("dtype", [*OPERANDS.values(), np.float64, np.int16, np.int32, np.int64, np.uint64, np.bool_])
def test_safetensors_types(dtype):
    a = A.astype(dtype)
    safetensors.numpy.save_file({"first": np.ones(3), "w": a}, "m.safetensors", {"format": "pt"})
    assert_array_equal(dots("m.safetensors:w"), exact_dots(a))


def save_tensor(type_name, shape, codes):
    entry = {"dtype": type_name, "shape": shape, "data_offsets": [0, codes.size]}
    Path("m.safetensors").write_bytes(tensors({"w": entry}, codes.tobytes()))


@pytest.mark.parametrize("dtype", ["e4m3", "e5m2"])
def test_every_fp8_code_is_read_as_it_is(dtype):
    codes = np.arange(256, dtype=np.uint8).reshape(-1, 1)
    save_tensor(f"F8_{dtype.upper()}", codes.shape, codes)
    values = codes.view(FLOATS[dtype]).astype(np.float32)
    environment = os.environ | {"NUMKONG_JIT_LOG": "1", "NUMKONG_JIT_CACHE": "off"}
    result = succeed("run", "dots", "m.safetensors:w", "-o", "out.npy", env=environment)
    assert f"dots of {dtype} on ".encode() in result.stderr
    assert b"cast" not in result.stderr
    with np.errstate(invalid="ignore"):
        assert_array_equal(np.load("out.npy"), values * values.T, strict=True)
    assert_array_equal(dots("m.safetensors:w", np.ones(1), "--dtype", "bf16"), values)


@pytest.mark.parametrize("dtype", ["e2m1", "f16", "mxfp4"])
def test_fp4_has_the_low_nibble_first(dtype):
    codes = np.arange(16, dtype=np.uint8).reshape(2, 8)
    save_tensor("F4", codes.shape, codes[:, 0::2] | codes[:, 1::2] << 4)
    assert_array_equal(dots("m.safetensors:w", np.eye(8), "--dtype", dtype), codes.view(FLOATS["e2m1"]).astype("f4"))


def test_colons_in_paths_and_names():
    Path("12").mkdir()
    Path("12:30").mkdir()
    safetensors.numpy.save_file({"dense/kernel:0": A}, "12:30/m:1.safetensors")
    np.save("12:30/b:1.npy", A)
    assert_array_equal(dots("12:30/m:1.safetensors:dense/kernel:0", "12:30/b:1.npy"), exact_dots(A))


def test_tensor_names_are_listed():
    safetensors.numpy.save_file({"words.weight": A, "places.weight": A}, "m.safetensors", {"format": "pt"})
    for suffix in ("", ":", ":other", ":__metadata__"):
        assert refuse_dots("m.safetensors" + suffix).endswith("from\n  places.weight\n  words.weight\n")
    assert refuse_dots("m.safetensors:words").endswith("from\n  words.weight\n")


def test_names_in_any_script_are_listed_but_cannot_steer_a_terminal():
    safetensors.numpy.save_file({"a\x1b[2J": A, "b\x9b": A, "\u6743\u91cd": A}, "m.safetensors")
    assert refuse_dots("m.safetensors").endswith("from\n  a\\x1b[2J\n  b\\xc2\\x9b\n  \u6743\u91cd\n")


def test_a_long_list_of_names_is_cut():
    safetensors.numpy.save_file({f"w{index:03}": A for index in range(230)}, "m.safetensors")
    assert "  w199\n  and 30 more;" in refuse_dots("m.safetensors")


def test_fields_that_the_format_lacks_are_passed_over():
    other = {"dtype": "U8", "shape": [1], "w": {"shape": [2]}}
    entry = {"shape": [5, 7], "more": other, "list": [[1], 2], "dtype": "F32", "data_offsets": [0, A.nbytes]}
    Path("m.safetensors").write_bytes(tensors({"v": other, "w": entry, "x": other, "__metadata__": other}, A.tobytes()))
    assert_array_equal(dots("m.safetensors:w"), exact_dots(A))


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        *(
            ({"dtype": "U8", "shape": shape, "data_offsets": [0, 1]}, "needs a dtype")
            for shape in (1, [[1]], [[], 1], [1, {}], [1.0], ["1"], [None, 1], {"a": 1}, {"a": [1]})
        ),
        ({"dtype": ["U8"], "shape": [1], "data_offsets": [0, 1]}, "needs a dtype"),
        ({"dtype": "F\x1b", "shape": [1], "data_offsets": [0, 1]}, "holds F\\x1b,"),
        (7, "needs a dtype"),
        ({"dtype": "F32", "shape": [-1], "data_offsets": [0, 4]}, "needs a dtype"),
        ({"dtype": "F32", "shape": [2], "data_offsets": [0, 4]}, "do not fit"),
        ({"dtype": "U8", "shape": [2], "data_offsets": [2**64 - 3, 2**64 - 1]}, "do not fit"),
        ({"dtype": "C64", "shape": [1], "data_offsets": [0, 8]}, "holds C64"),
        ({"dtype": "F4", "shape": [2, 3], "data_offsets": [0, 3]}, "rows split a byte"),
        ({"dtype": "F4", "shape": [2, 4], "data_offsets": [0, 8]}, "do not fit"),
        ({"dtype": "F6_E2M3", "shape": [4], "data_offsets": [0, 3]}, "holds F6_E2M3, whose bits"),
        ({"dtype": "F8_E8M0", "shape": [4], "data_offsets": [0, 4]}, "block scales"),
        ({"dtype": "F8_E4M3FNUZ", "shape": [4], "data_offsets": [0, 4]}, "holds F8_E4M3FNUZ"),
    ],
)
def test_wrong_entries(entry, expected):
    Path("m.safetensors").write_bytes(tensors({"w": entry}, bytes(8)))
    assert expected in refuse_dots("m.safetensors:w")
