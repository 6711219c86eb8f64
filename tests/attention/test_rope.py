"""Rotary position embedding."""

import numpy as np
import pytest
from batches import ROPE_DTYPES, random_matrix
from formats import Matrix, element_codes, element_values, encode
from numpy.testing import assert_array_equal

pytestmark = [pytest.mark.dtypes(ROPE_DTYPES), pytest.mark.core]


def rounded(format, values):
    return element_values(format, element_codes(format, values))


def check_rope(device, x, heads, cos, sin, error=3 * 2.0**-22, **options):
    """Each result must be the rounding of some number that is within the error of the truth."""
    format, cos, sin = x.format, np.float32(cos), np.float32(sin)
    codes = device.rope(x, heads, cos, sin, **options)
    low, high = np.split(element_values(format, x.codes).reshape(len(codes), heads, -1), 2, axis=2)
    cos, sin = cos[:, None], sin[:, None]
    terms = np.concatenate([[low * cos, -high * sin], [low * sin, high * cos]], axis=3).reshape(2, *codes.shape)
    truth, slack, values = terms.sum(axis=0), error * np.abs(terms).sum(axis=0), element_values(format, codes)
    assert_array_equal(values, np.clip(values, rounded(format, truth - slack), rounded(format, truth + slack)))
    assert_array_equal(np.isnan(values), np.isnan(truth))
    return codes


def check_rotation(device, format, rng, rows, heads, depth):
    x, angles = random_matrix(rng, format, rows, heads * depth), rng.uniform(-4, 4, (rows, depth // 2))
    arguments = device, x, heads, np.cos(angles), np.sin(angles)
    wanted = check_rope(*arguments)
    assert_array_equal(check_rope(*arguments, padding=1), wanted)
    assert_array_equal(check_rope(*arguments, padding=rng.integers(2), in_place=True), wanted)


def test_rotations(device, format, rng):
    for rows, heads in (1, 1), (5, 3), (300, 2):
        check_rotation(device, format, rng, rows, heads, 74)


@pytest.mark.sweep
@pytest.mark.parametrize("depth", [2, 6, 64, 128, 2046, 2048])
def test_depths(device, format, rng, depth):
    check_rotation(device, format, rng, 7, 3, depth)


@pytest.mark.dtypes(["bf16", "e4m3"])
def test_ties_go_to_even_and_e4m3_saturates(device, format):
    """Every code of a wide range, times factors so short that f32 holds the results exactly."""
    values = element_values(format, np.arange(1 << format.bits))
    values = values[(values == 0) | (np.abs(np.log2(np.abs(values))) < 100)]
    halves = np.resize(values, (-(-len(values) // 37), 37))
    x = encode(format, np.hstack([halves, halves]))
    for cos, sin in (1, 0), (0, -1), (1.5, 0), (0.75, 0.5), (2.0**-3, 0), (1 + 2.0**-8, 0), (1 + 2.0**-4, 2.0**-13):
        check_rope(device, x, 1, np.full(halves.shape, cos), np.full(halves.shape, sin), error=0)


def test_a_nan_spoils_only_its_pair(device, format, rng):
    x = random_matrix(rng, format, 4, 2 * 74)
    codes = np.where(rng.random(x.codes.shape) < 0.1, element_codes(format, np.array(np.nan)), x.codes)
    angles = rng.uniform(-4, 4, (4, 37))
    check_rope(device, Matrix(format, codes), 2, np.cos(angles), np.sin(angles))
