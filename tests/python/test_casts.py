import pickle

import formats
import ml_dtypes
import numpy as np
import pytest
from formats import FORMATS
from operands import assert_same_bits, draw, sample, wrap

import numkong_jit as nk


def assert_same(found, wanted):
    assert type(found) is type(wanted)
    if isinstance(wanted, np.ndarray):
        return assert_same_bits(found, wanted)
    for field in "dtype", "shape", "codes", "scales", "tensor_scale", "low_nibble_first":
        np.testing.assert_array_equal(getattr(found, field), getattr(wanted, field))
    return None


def encode(values, dtype, tensor_scale=None, low_first=False):
    if dtype == "nvfp4" and tensor_scale is None:
        tensor_scale = formats.tensor_scale_of(values.astype(np.float32))
    with np.errstate(all="ignore"):
        matrix = formats.encode(FORMATS[dtype], values.astype(np.float32).reshape(-1, values.shape[-1]), tensor_scale)
    return wrap(matrix, values.shape, low_first)


@pytest.mark.parametrize("dtype", sample("f32 f64 e4m3 i4 u1 mxfp4 mxfp8e4m3", everywhere="bf16 nvfp4"))
def test_to_and_from_each_dtype(rng, device, dtype):
    values = rng.normal(size=(2, 3, 96)).astype(np.float32) * 3
    assert_same(nk.astype(values, dtype, device=device), encode(values, dtype))
    operand, exact = draw(rng, dtype, 2, 3, 96)
    assert (nk.astype(operand, "f32", device=device) == exact.astype(np.float32)).all()


@pytest.mark.parametrize("shape", [(64,), (1, 64), (4, 1, 2, 32)])
def test_any_number_of_axes(rng, shape):
    values = rng.normal(size=shape).astype(np.float32)
    assert_same(nk.astype(values, "mxfp4"), encode(values, "mxfp4"))


@pytest.mark.parametrize("origin", [np.float16, np.float64, ml_dtypes.bfloat16])
def test_any_dtype_may_be_the_source(rng, origin):
    values = rng.normal(size=(3, 64)).astype(origin)
    assert_same(nk.astype(values, "nvfp4"), encode(values, "nvfp4"))
    copy = nk.astype(values, origin)
    assert_same_bits(copy, values)
    assert not np.shares_memory(copy, values)


def test_the_order_of_nibbles(rng):
    values = rng.normal(size=(3, 64)).astype(np.float32)
    high, low = (encode(values, "nvfp4", low_first=order) for order in (False, True))
    assert_same(nk.astype(values, "nvfp4", low_nibble_first=True), low)
    assert_same(nk.astype(low, "nvfp4"), high)
    assert_same(nk.astype(high, "nvfp4", low_nibble_first=True), low)
    assert_same(nk.astype(low, "nvfp4", low_nibble_first=True), low)
    assert_same_bits(nk.astype(low, "f32"), nk.astype(high, "f32"))
    assert_same(pickle.loads(pickle.dumps(low)), low)


def test_zeros_take_the_tensor_scale_that_was_found_for_them():
    zeros = np.zeros((2, 16), np.float32)
    found = nk.astype(zeros, "nvfp4")
    assert found.tensor_scale == 0
    assert_same(nk.astype(zeros, "nvfp4", tensor_scale=found.tensor_scale), found)


def test_a_tensor_scale_of_the_callers(rng):
    operand, values = draw(rng, "nvfp4", 3, 64)
    assert_same(nk.astype(values.astype(np.float32), "nvfp4", tensor_scale=0.3), encode(values, "nvfp4", 0.3))
    assert_same(nk.astype(operand, "nvfp4", tensor_scale=0.3), encode(values, "nvfp4", 0.3))


@pytest.mark.gpu
def test_out_may_be_part_of_a_larger_array(rng, device):
    values = rng.normal(size=(6, 64)).astype(np.float32)
    whole = nk.QuantizedArray("nvfp4", np.zeros((6, 32), np.uint8), np.zeros((6, 4), np.uint8), 0.01)
    for parity in range(2):
        part = whole[parity::2]
        assert nk.astype(values[parity::2], "nvfp4", out=part, device=device) is part
    assert_same(whole, encode(values, "nvfp4", 0.01))

    wide = np.zeros((6, 70), ml_dtypes.bfloat16)
    nk.astype(values, "bf16", out=wide[:, 3:67], device=device)
    assert_same_bits(wide, np.pad(values, ((0, 0), (3, 3))).astype(ml_dtypes.bfloat16))
