import numpy as np
import pytest
from formats import FORMATS
from operands import assert_close, assert_same_bits, draw, metric_of, sample

import numkong_jit as nk

DOT_TYPES = {"f64": "f8", "f32": "f8", "i8": "i4", "i4": "i4", "u8": "u4", "u4": "u4", "u1": "u4"}
DISTANCES = [("angulars", "bf16"), ("euclideans", "i8"), ("hammings", "u1"), ("jaccards", "u1")]


@pytest.mark.parametrize("dtype", sample("f32 f16 e4m3 e3m2 i4 u1 mxfp4", everywhere="bf16 nvfp4 mxfp8e4m3"))
def test_dots_of_each_dtype(rng, device, dtype):
    depth = 96 if FORMATS[dtype].block or dtype == "u1" else 70
    (a, a_values), (b, b_values) = draw(rng, dtype, 7, depth), draw(rng, dtype, 67, depth)
    pack = nk.dots_pack(b, device=device)
    assert (pack.width, pack.depth, pack.dtype) == (67, depth, dtype)
    assert pack.nbytes == nk.PackedMatrix.packed_size(67, depth, dtype, device=device)
    dots = nk.dots_packed(a, pack)
    assert dots.dtype == DOT_TYPES.get(dtype, "f4")
    assert_close(dots, a_values @ b_values.T)
    assert_same_bits(a @ pack, dots)


@pytest.mark.parametrize(("metric", "dtype"), DISTANCES)
def test_distances(rng, metric, dtype):
    (a, a_values), (b, b_values) = draw(rng, dtype, 7, 96), draw(rng, dtype, 67, 96)
    assert_close(getattr(nk, f"{metric}_packed")(a, nk.dots_pack(b)), metric_of(metric, a_values, b_values))
    assert_close(getattr(nk, f"{metric}_symmetric")(b), np.triu(metric_of(metric, b_values, b_values)))


def test_sets_take_booleans_or_packed_bits(rng):
    a, b = rng.random((7, 96)) < 0.5, rng.random((67, 96)) < 0.5
    wanted = (a[:, None] != b).sum(axis=2)
    for form in np.asarray, lambda bits: np.packbits(bits, axis=1):
        assert (nk.hammings_packed(form(a), nk.hammings_pack(form(b))) == wanted).all()
    assert_same_bits(nk.hammings_symmetric(np.packbits(b, axis=1)), nk.hammings_symmetric(b))


@pytest.mark.gpu
def test_a_window_of_rows_leaves_the_rest_of_a_strided_out(rng, device):
    (a, a_values), (b, b_values) = draw(rng, "bf16", 12, 70), draw(rng, "bf16", 67, 70)
    pack, whole = nk.dots_pack(b, device=device), np.full((24, 70), 5, np.float32)
    wanted, out = whole.astype(float), whole[::2, 1:68]
    wanted[4:18:2, 1:68] = a_values[2:9] @ b_values.T
    assert nk.dots_packed(a, pack, out=out, start_row=2, end_row=9) is out
    assert_close(whole, wanted)
    assert_same_bits(nk.dots_packed(a, pack, start_row=2, end_row=9), np.where(out == 5, 0, out))


@pytest.mark.gpu
def test_a_symmetric_product_writes_only_its_rows_of_the_upper_triangle(rng, device):
    vectors, values = draw(rng, "bf16", 20, 70)
    out, wanted = np.full((20, 20), 5, np.float32), np.full((20, 20), 5.0)
    for row in range(3, 11):
        wanted[row, row:] = values[row:] @ values[row]
    nk.dots_symmetric(vectors, out=out, start_row=3, end_row=11, device=device)
    assert_close(out, wanted)


@pytest.mark.parametrize("shape", [pytest.param((0, 3, 32), marks=pytest.mark.gpu), (7, 0, 32), (7, 67, 0)])
@pytest.mark.parametrize("dtype", ["bf16", "mxfp4"])
def test_empty_shapes(device, shape, dtype):
    rows, columns, depth = shape
    a, b = (nk.astype(np.ones((count, depth), np.float32), dtype) for count in (rows, columns))
    assert_same_bits(nk.dots_packed(a, nk.dots_pack(b, device=device), threads=2), np.zeros(shape[:2], np.float32))
    assert_same_bits(nk.dots_symmetric(a[:0], device=device), np.zeros((0, 0), np.float32))


def test_a_pack_keeps_its_capability(rng):
    (a, a_values), (b, b_values) = draw(rng, "bf16", 7, 70), draw(rng, "bf16", 67, 70)
    pack = nk.dots_pack(b, device="serial")
    assert pack.device == "serial"
    assert nk.dots_pack(b).device in nk.devices().keys() - {"cpu"}
    assert_close(a @ pack, a_values @ b_values.T)
