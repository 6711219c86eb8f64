"""The gradients of the queries, the keys and the values."""

from dataclasses import replace

import numpy as np
import pytest
from batches import (
    ALL,
    CAUSAL,
    GRADIENT_DTYPES,
    MX_DTYPES,
    UNBOUNDED,
    decode,
    poisoned,
    prefill,
    random_batch,
    random_keys,
    random_queries,
    random_windows,
    shifted,
)
from checks import assert_same_bits, assert_writes_only, check_forward, check_gradients, gradient_inputs
from formats import NVFP4

pytestmark = pytest.mark.dtypes(GRADIENT_DTYPES)


def check(device, rng, batch, **options):
    return check_gradients(device, batch, *gradient_inputs(rng, batch), **options)


@pytest.mark.core
def test_bands(device, format, rng):
    for index, band in enumerate([UNBOUNDED, CAUSAL, (0, ALL), (0, 0), (64, 1), (2**63, 2**32)]):
        check(device, rng, prefill(rng, format, band), padding=index % 3, has_workspace=index % 2)
    check(device, rng, decode(rng, format, (70, 0)))


def test_after_the_forward_pass(device, format, rng):
    batch = prefill(rng, format, CAUSAL)
    check_gradients(device, batch, check_forward(device, batch), gradient_inputs(rng, batch)[1])


def test_unseen_keys_and_blind_rows_get_zeros(device, format, rng):
    keys = random_keys(rng, format, [200, 3, 0, 70])
    d_q, d_k, d_v = check(device, rng, random_queries(rng, keys, [2, 80, 5, 0], band=(4, 0)))
    unseen, blind = np.r_[:194, 203:273], np.r_[2:79, 82:87]
    assert not (d_k[unseen].any() or d_v[unseen].any() or d_q[blind].any())


def test_a_nan_stays_within_the_band(device, format, rng):
    """Rows 0 to 8 see no key, and row r from there sees keys r - 12 to r - 9."""
    batch = random_queries(rng, random_keys(rng, format, [71]), [80], band=(3, 0))
    forward, d_output = gradient_inputs(rng, batch)
    wanted = check_gradients(device, batch, forward, d_output)

    def check_spread(spoiled, d_output, rows, keys):
        results = device.gradients(spoiled, forward, d_output)
        for found, clean, reached in zip(results, wanted, (rows, keys, keys), strict=True):
            found, clean = (np.delete(cells, reached, axis=0) for cells in (found, clean))
            np.testing.assert_allclose(found, clean, rtol=0, atol=1e-5 * np.abs(clean).max())

    with_nan = d_output.copy()
    with_nan[[2, 41]] = np.nan
    check_spread(batch, with_nan, [41], np.r_[29:33])
    check_spread(replace(batch, q=poisoned(batch.q, [2, 41])), d_output, [41], np.r_[29:33])
    check_spread(batch.with_keys(k=poisoned(batch.keys.k, 31)), d_output, np.r_[40:44], [31])


@pytest.mark.dtypes([NVFP4.name])
def test_a_tensor_scale_that_is_not_finite_reaches_no_unseen_key(device, format, rng):
    batch = random_queries(rng, random_keys(rng, format, [70, 3]), [2, 0], band=(4, 0))
    inputs = gradient_inputs(rng, batch)
    for batch.q.tensor_scale in np.nan, np.inf:
        _, d_k, d_v = device.gradients(batch, *inputs)
        unseen = np.r_[:64, 70:73]
        assert not (d_k[unseen].any() or d_v[unseen].any())
        assert not np.isfinite(d_k[64:70]).all()


def test_batches_with_nothing_to_attend(device, format, rng):
    for lengths, counts in [([], []), ([5], [0]), ([0], [1]), ([0, 0], [40, 30])]:
        check(device, rng, random_queries(rng, random_keys(rng, format, lengths), counts))


def test_windows_give_the_same_bits_and_write_nothing_else(device, format, rng):
    batch = prefill(rng, format, (100, 2))
    keys, inputs = batch.keys, gradient_inputs(rng, batch)
    pack = device.pack(keys)
    whole = check_gradients(device, batch, *inputs, pack=pack)

    def tasks_of(offsets, heads):
        segments = np.searchsorted(offsets, np.arange(offsets[-1]), side="right") - 1
        return segments[:, None] * keys.heads + np.arange(heads) // (heads // keys.heads)

    tasks = [tasks_of(batch.offsets, batch.heads), *[tasks_of(keys.offsets, keys.heads)] * 2]
    for begin, end in (0, 1), (1, 4), (4, 4), (4, 7), (7, 9), (9, ALL), (10, ALL), (ALL, ALL):
        owned = [(begin <= each) & (each < end) for each in tasks]
        assert_writes_only(device.gradients(batch, *inputs, pack, [(begin, end)]), whole, owned)


def test_scales_of_any_sign(device, format, rng):
    batch = prefill(rng, format, (40, 3))
    for factor in -1, 0, 8:
        check(device, rng, replace(batch, scale=factor * batch.scale))


def test_output_gradients_of_any_size(device, format, rng):
    batch = prefill(rng, format, CAUSAL)
    forward, d_output = gradient_inputs(rng, batch)
    for factor in 1e-15, 1e25:
        check_gradients(device, batch, forward, d_output * np.float32(factor))


@pytest.mark.dtypes(MX_DTYPES)
@pytest.mark.core
def test_opposite_extreme_block_scales(device, format, rng):
    batch = prefill(rng, format, CAUSAL)
    for exponent in 100, -100:
        check(device, rng, replace(batch.with_keys(k=shifted(batch.keys.k, -exponent)), q=shifted(batch.q, exponent)))


@pytest.mark.sweep
def test_random_batches(device, format):
    for seed in range(20):
        rng = np.random.default_rng([seed, format.code, device.mask])
        batch = random_batch(rng, format)
        inputs = gradient_inputs(rng, batch)
        whole = check_gradients(device, batch, *inputs, padding=rng.integers(3), has_workspace=rng.integers(2))
        windows = random_windows(rng, len(batch.keys.lengths) * batch.keys.heads, 3)
        assert_same_bits(device.gradients(batch, *inputs, windows=windows), whole)


def test_a_large_group(device, format, rng):
    check(device, rng, random_queries(rng, random_keys(rng, format, [70, 9]), [3, 1], group=101, band=(66, 1)))


@pytest.mark.sweep
@pytest.mark.parametrize("depth", [1, 128, 2048])
def test_depths(device, format, rng, depth):
    keys = random_keys(rng, format, [70, 3], heads=1, depth=depth + -depth % (format.block or 1), spare=1)
    check(device, rng, random_queries(rng, keys, [40, 5], band=(50, 1)))
