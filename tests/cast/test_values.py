"""Every cast against the reference, bit for bit."""

import ml_dtypes
import numpy as np
import pytest
from caster import FROM_LOW, TO_LOW
from formats import (
    BF16,
    ELEMENTS,
    F32,
    F64,
    FORMATS,
    NVFP4,
    SCALED,
    Matrix,
    element_values,
    encode,
    tensor_scale_of,
    values_of,
)
from numpy.testing import assert_array_equal

# Each way to encode and each width of code, for the default tests.
SAMPLE = {("f32", name) for name in ["f64", "bf16", "e5m2", "i4", "u1", "nvfp4"]} | {("bf16", "mxfp8e4m3")}
LEAST_NORMAL = 2.0**-126
EVERY_BF16 = np.arange(1 << 16, dtype=np.uint16).reshape(-1, 256)


def pairs(formats):
    cases = [
        pytest.param(wide, format, marks=[] if (wide.name, format.name) in SAMPLE else [pytest.mark.full])
        for wide in [F32, BF16]
        for format in formats.values()
    ]
    return pytest.mark.parametrize(("wide", "format"), cases, ids=str)


def is_subnormal(values):
    return (values != 0) & (np.abs(values) < LEAST_NORMAL)


def check(device, matrix, format, tensor_scale=None, **options):
    if F64 in (matrix.format, format) and not device.has("f64"):
        pytest.skip("the device has no f64")
    values = values_of(matrix)
    got, wanted = device.cast(matrix, format, tensor_scale, **options), encode(format, values, tensor_scale)
    if format.block:
        assert_array_equal(got.scales, wanted.scales)
    is_right = got.codes == wanted.codes
    if format.is_float:  # A NaN's sign and payload are not promised.
        is_right |= np.isnan(element_values(format, got.codes)) & np.isnan(element_values(format, wanted.codes))
    if not device.has("subnormals") and (format.block or matrix.format.block or format is F64):
        is_right |= is_subnormal(values) & (element_values(format, got.codes) == 0)
    assert is_right.all(), f"{values[~is_right][:5]} gave {got.codes[~is_right][:5]}, not {wanted.codes[~is_right][:5]}"


def as_matrix(format, values, width=256):
    """The values, repeated to fill whole rows."""
    cells = np.resize(values, (-(-len(values) // width), width))
    return Matrix(format, cells.astype(format.numbers).view(format.unsigned))


def ties_of(format, numbers):
    """Each number of a format, each point halfway between two, and their neighbours among `numbers`."""
    values = np.unique(element_values(format, np.arange(1 << min(format.bits, 16))))
    values = values[np.isfinite(values)]
    beyond = 2 * values[[0, -1]] - values[[1, -2]]
    ladder = np.concatenate([beyond[:1], values, beyond[1:]])
    points = np.concatenate([ladder, ladder[:-1] / 2 + ladder[1:] / 2]).astype(numbers)
    return np.concatenate([points, np.nextafter(points, numbers(np.inf)), np.nextafter(points, numbers(-np.inf))])


def random_codes(rng, format, shape):
    return rng.integers(0, 1 << format.bits, shape, dtype=format.unsigned)


def random_matrix(rng, format, shape):
    scales = rng.integers(100, 127, (shape[0], shape[1] // format.block), np.uint8) if format.block else None
    return Matrix(format, random_codes(rng, format, shape), scales, 0.3 if format is NVFP4 else None)


@pairs(ELEMENTS)
def test_encoding_every_bf16_and_every_tie(device, rng, wide, format):
    check(device, encode(wide, element_values(BF16, EVERY_BF16)), format)
    check(device, Matrix(wide, EVERY_BF16 if wide is BF16 else random_codes(rng, F32, (256, 256))), format)
    if wide is F32 and format.bits <= 16:
        check(device, as_matrix(F32, ties_of(format, np.float32)), format)


@pairs(ELEMENTS)
def test_decoding_every_code(device, rng, wide, format):
    if format.bits <= 16:
        check(device, Matrix(format, (EVERY_BF16 & (1 << format.bits) - 1).astype(format.unsigned)), wide)
        return
    check(device, Matrix(format, random_codes(rng, format, (256, 256))), wide)
    singles = random_codes(rng, F32, 1 << 14).view(np.float32)
    halfway = singles.astype(np.float64) / 2 + np.nextafter(singles, np.float32(0)).astype(np.float64) / 2
    ends = [np.inf, -np.inf, np.nan, -0.0]
    check(device, as_matrix(format, np.concatenate([ties_of(BF16, format.numbers), halfway, ends])), wide)


def special_blocks(format):
    blocks = np.ones((8, format.block))
    blocks[0], blocks[1] = 0, -0.0
    blocks[2:7, -1] = np.nan, np.inf, -np.inf, 3.38e38, -3.38e38
    blocks[7] *= LEAST_NORMAL
    return blocks.ravel()


@pairs(SCALED)
def test_encoding_blocks(device, rng, wide, format):
    spread = rng.normal(size=(2048, format.block)) * 2.0 ** rng.uniform(-110, 120, (2048, 1))
    near_one = rng.normal(size=(2048, format.block)) * 2.0 ** rng.uniform(-12, 14, (2048, 1))
    # The largest element fixes each block's scale, so that the rest stay ties: 1 for MX, and each e4m3 for NVFP4.
    largest = float(ml_dtypes.finfo(format.numbers).max)
    ties = np.resize(np.clip(ties_of(format, np.float32), -largest, largest), (126 * 8, format.block))
    ties[:, 0] = largest
    if format is NVFP4:
        ties = ties * element_values(FORMATS["e4m3"], np.arange(1, 127)).repeat(8)[:, None]
    parts = [spread, near_one, ties, special_blocks(format), element_values(BF16, EVERY_BF16)]
    matrix = as_matrix(wide, np.concatenate([part.ravel() for part in parts]), width=1120)
    for tensor_scale in [None, 0.37, 2.0**-20, 1e20, -2, 0] if format is NVFP4 else [None]:
        check(device, matrix, format, tensor_scale)


@pairs(SCALED)
def test_decoding_every_code_under_every_scale(device, wide, format):
    codes = np.tile(np.arange(256) & (1 << format.bits) - 1, (256, 1)).astype(np.uint8)
    scales = (np.arange(256)[:, None] + np.arange(256 // format.block) * 37).astype(np.uint8)
    for tensor_scale in [None, 0.37, 1e37] if format is NVFP4 else [None]:
        check(device, Matrix(format, codes, scales, tensor_scale), wide)


def test_blocks_worked_by_hand(device):
    values = np.zeros((1, 32))
    values[0, :4] = 100, -24, 20, 4
    mx = device.cast(encode(BF16, values), FORMATS["mxfp8e4m3"])
    assert mx.scales.tolist() == [[127 + 6 - 8]]
    assert values_of(mx)[0, :4].tolist() == [96, -24, 20, 4]
    nv = device.cast(encode(F32, values), NVFP4, tensor_scale=0.5)
    assert nv.scales.tolist() == [[0x60, 0]]  # 100 / 6 / 0.5 is nearest to 32.
    assert values_of(nv)[0, :4].tolist() == [96, -24, 16, 0]


@pairs(FORMATS)
def test_shapes_and_strides(device, rng, wide, format):
    counts = [*range(1, 35), 127, 129, 1000] if not format.block else [1, 2, 3, 9, 31, 32, 33, 70]
    for count in counts:
        shape = int(rng.integers(1, 20)), count * format.depth_multiple
        padding = rng.integers(0, 4, 2).tolist()
        check(device, encode(wide, rng.normal(size=shape) * 4), format, padding=padding)
        check(device, random_matrix(rng, format, shape), wide, padding=padding)


@pytest.mark.parametrize("wide", [F32, pytest.param(BF16, marks=pytest.mark.full)], ids=str)
def test_tensor_scale(device, rng, wide):
    for shape in [(1, 1), (3, 31), (5, 33), (300, 130), (1, 5000)]:
        for place in [0, -1, rng.integers(np.prod(shape))]:
            values = rng.normal(size=shape)
            values.flat[rng.integers(values.size, size=3)] = np.nan, np.inf, -np.inf
            values.flat[place] = -rng.uniform(10, 1000)
            matrix = encode(wide, values)
            assert device.tensor_scale(matrix, padding=1) == tensor_scale_of(values_of(matrix))
    assert device.tensor_scale(encode(wide, np.array([[0, np.nan]]))) == 0


def test_the_computed_tensor_scale_fills_the_range(device, rng):
    values = rng.normal(size=(40, 256)) * 1e-9
    matrix = encode(F32, values)
    result = device.cast(matrix, NVFP4, device.tensor_scale(matrix))
    assert result.scales.max() == 0x7E
    assert np.linalg.norm(values_of(result) - values) < 0.11 * np.linalg.norm(values)


@pytest.mark.parametrize(
    "format",
    [pytest.param(f, marks=[] if f is NVFP4 else [pytest.mark.full]) for f in FORMATS.values() if f.bits == 4],
    ids=str,
)
def test_low_nibble_first(device, rng, format):
    shape = 5, 37 * format.depth_multiple
    matrix = random_matrix(rng, format, shape)
    check(device, matrix, F32, flags=FROM_LOW)
    check(device, encode(F32, rng.normal(size=shape) * 4), format, flags=TO_LOW)
    for flags in [0, FROM_LOW, TO_LOW, FROM_LOW | TO_LOW]:
        copy = device.cast(matrix, format, padding=(1, 2), flags=flags)
        assert_array_equal(copy.codes, matrix.codes)
        assert_array_equal(copy.scales, matrix.scales)
