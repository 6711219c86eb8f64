"""Conversion to --dtype. A column times 1 shows each value as the kernel saw it."""

import ml_dtypes
import numpy as np
import pytest
from driver import dots, refuse_dots, succeed
from formats import FLOATS, MX_ELEMENTS, quantised
from numpy.testing import assert_array_equal


def converted(values, dtype):
    return dots(values.reshape(-1, 1), np.ones(1), "--dtype", dtype)[:, 0]


def positive_values(dtype, rng):
    """Finite codes, each with its value and the next one up. Products may flush the subnormals of bf16."""
    if dtype == "f32":
        codes = np.concatenate([np.arange(100), rng.integers(0, 0x7F7FFFFF, 30000)]).astype(np.uint32)
    elif dtype.startswith("e"):
        codes = np.arange(np.array(ml_dtypes.finfo(FLOATS[dtype]).max).view(np.uint8), dtype=np.uint8)
    else:
        codes = np.arange(*{"f16": (0, 0x7BFF), "bf16": (0x80, 0x7F7F)}[dtype], dtype=np.uint16)
    return codes, codes.view(FLOATS[dtype]).astype(np.float64), (codes + 1).view(FLOATS[dtype]).astype(np.float64)


@pytest.mark.parametrize("dtype", [dtype for dtype in FLOATS if dtype != "f64"])
def test_rounds_to_nearest_even_in_one_step(rng, dtype):
    codes, low, high = positive_values(dtype, rng)
    tie = (low + high) / 2
    values = np.concatenate([low, np.nextafter(tie, 0), tie, np.nextafter(tie, np.inf)])
    expected = np.concatenate([low, low, np.where(codes % 2, high, low), high])
    assert_array_equal(converted(np.concatenate([values, -values]), dtype), np.concatenate([expected, -expected]))


def test_long_integers_round_once():
    tie = 2**60 + 2**36
    assert_array_equal(
        converted(np.int64([tie, tie + 1, -tie - 1, -(2**63)]), "f32"),
        [2.0**60, 2.0**60 + 2.0**37, -(2.0**60 + 2.0**37), -(2.0**63)],
    )
    assert_array_equal(converted(np.uint64([2**64 - 1]), "f32"), [2.0**64])
    tie = 2**60 + 2**52
    assert_array_equal(converted(np.int64([tie, -tie - 1]), "bf16"), [2.0**60, -(2.0**60 + 2.0**53)])
    assert_array_equal(converted(np.int64([2**53 + 1, 2**53 + 3]), "f64"), [2.0**53, 2.0**53 + 4])


def test_f64_stays_f64():
    assert_array_equal(dots(np.float64([1e16, 1 + 2**-40, -1e16]), np.ones(3)), [[1 + 2**-40]], strict=True)
    assert_array_equal(converted(np.float16([0.1]), "f64"), np.float16([0.1]))


@pytest.mark.parametrize("dtype", ["nvfp4", *MX_ELEMENTS])
def test_blocks_get_scales_of_their_own(rng, dtype):
    a = rng.standard_normal((40, 70), np.float32) * np.logspace(-12, -10, 40, dtype=np.float32)[:, None]
    np.testing.assert_allclose(dots(a, np.eye(70), "--dtype", dtype), quantised(a, dtype), rtol=1e-6)


def test_the_tensor_scale_is_that_of_the_whole_input(rng):
    a = rng.standard_normal((13000, 16), np.float32) / 1000
    a[:4096], a[9000, 5] = 0, 0.3
    found = dots(a, np.eye(16), "--dtype", "nvfp4", "--threads", 3)
    assert_array_equal(found[:4096], 0)
    np.testing.assert_allclose(found[4096:], quantised(a[4096:], "nvfp4"), rtol=1e-6)


def test_warns_when_most_values_become_zero():
    np.save("a.npy", np.float32([0, 0, 0, 0, 0.01, -0.25, 0.2, 0.26]))
    words = ["run", "dots", "a.npy", "-o", "out.npy", "--dtype"]
    assert b"75% of the nonzero values of a.npy are too small for e2m1" in succeed(*words, "e2m1").stderr
    assert b"too small" not in succeed(*words, "mxfp4").stderr


def test_every_f16_code_is_read():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_array_equal(converted(values, "f32"), values.astype(np.float32))


@pytest.mark.parametrize("dtype", ["bf16", "f16", "f32", "e5m2"])
def test_nan_and_infinities_pass(dtype):
    values = np.float64([np.nan, np.inf, -np.inf, 1e-300])
    assert_array_equal(converted(values, dtype), [np.nan, np.inf, -np.inf, 0])


def test_extremes_that_fit():
    assert_array_equal(converted(np.float32([-128, 127, -0.0]), "i8"), [-128, 127, 0])
    assert_array_equal(converted(np.int64([0, 255]), "u8"), [0, 255])
    assert_array_equal(converted(np.float32([65519]), "f16"), [65504])
    assert_array_equal(converted(np.float32([-464, np.nan]), "e4m3"), [-448, np.nan])
    assert_array_equal(converted(np.float64([np.nextafter(7, 0)]), "e2m1"), [6])
    assert_array_equal(converted(np.int16([-8, 7]), "i4"), [-8, 7])


@pytest.mark.parametrize(
    ("value", "dtype", "text"),
    [
        (np.float32(0.1), "i8", "0.1"),
        (np.float32(np.nan), "i8", "nan"),
        (np.float16(np.inf), "u8", "inf"),
        (np.uint8(128), "i8", "128"),
        (np.int8(-1), "u8", "-1"),
        (np.int64(2**62 + 1), "u8", str(2**62 + 1)),
        (np.float32(65520), "f16", "65520"),
        (np.float32(3.4e38), "bf16", "3.4e+38"),
        (np.float64(-1e39), "f32", "-1e+39"),
        (np.float64(1 + 2**-30), "i8", "1.0000000009313226"),
        (np.int8(8), "i4", "8"),
        (np.uint16(16), "u4", "16"),
        (np.float32(464.5), "e4m3", "464.5"),
        (np.float32(-np.inf), "e4m3", "-inf"),
        (np.float32(61440), "e5m2", "61440"),
        (np.float16(7), "e2m1", "7"),
        (np.float32(np.nan), "e3m2", "nan"),
        (np.float32(np.nan), "nvfp4", "nan"),
        (np.float64(1e39), "mxfp8e5m2", "1e+39"),
        (np.float32(np.inf), "mxfp8e5m2", "inf"),
        (np.int32(2), "u1", "2"),
    ],
)
def test_refuses_the_first_value_that_does_not_fit(value, dtype, text):
    a = np.zeros((2000, 300), value.dtype, order="F")
    a[800, 299] = a[900, 0] = value
    message = refuse_dots(a, "--dtype", dtype, "--threads", 3)
    assert f"a.npy has {text} at row 800, column 299" in message
    assert dtype in message


@pytest.mark.parametrize(
    ("a", "b", "dtype"),
    [
        ("f2", "f2", "f16"),
        ("?", "u1", "u8"),
        ("f8", "f8", "f64"),
        ("f8", "f4", "f32"),
        ("i8", "i8", "f32"),
        ("i1", "u1", "f32"),
    ],
)
def test_default_dtype(a, b, dtype):
    np.save("a.npy", np.ones(3, a))
    np.save("b.npy", np.ones(3, b))
    report = succeed("run", "dots", "a.npy", "b.npy", "-o", "out.npy").stderr.decode()
    assert f" {dtype} on " in report
    assert ("computing in f32" in report) == (dtype == "f32")
