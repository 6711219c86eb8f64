"""The forward pass over every shape of batch."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from batches import (
    ALL,
    CAUSAL,
    DTYPES,
    UNBOUNDED,
    decode,
    offsets_of,
    prefill,
    random_batch,
    random_keys,
    random_queries,
    random_windows,
    rows_of,
)
from calls import is_written
from checks import assert_same_bits, assert_writes_only, check_forward

pytestmark = pytest.mark.dtypes(DTYPES)

BANDS = [UNBOUNDED, CAUSAL, (0, ALL), (0, 0), (1, 0), (63, 0), (64, 1), (5, 70), (2**63, 2**32), (ALL - 1, 2**63 - 1)]


@pytest.mark.core
@pytest.mark.parametrize("shape", [prefill, decode])
def test_bands(device, format, rng, shape):
    batch = shape(rng, format)
    pack = device.pack(batch.keys)
    for index, band in enumerate(BANDS):
        check_forward(device, replace(batch, band=band), pack=pack, padding=index % 3, has_workspace=index % 2)


@pytest.mark.parametrize("shape", [prefill, decode])
def test_a_row_counts_its_keys(device, format, rng, shape):
    """Equal scores make the log-sum-exp the log of a count, and its bound tight enough to miss no key."""
    batch = replace(shape(rng, format), scale=0)
    pack = device.pack(batch.keys)
    for band in BANDS:
        check_forward(device, replace(batch, band=band), pack=pack)


@pytest.mark.parametrize("shape", [prefill, decode])
def test_windows_give_the_same_bits_and_write_nothing_else(device, format, rng, shape):
    batch = shape(rng, format, band=(100, 2))
    pack = device.pack(batch.keys)
    whole = check_forward(device, batch, pack=pack)
    tasks = np.arange(whole[1].size).reshape(whole[1].shape)
    edges = [(0, 0), (7, 7), (5, 6), (6, 9), (tasks.size - 1, tasks.size), (tasks.size, ALL), (ALL, ALL)]
    for begin, end in random_windows(rng, tasks.size, 6) + edges:
        owned = (begin <= tasks) & (tasks < end)
        assert_writes_only(device.forward(batch, pack, [(begin, end)]), whole, [owned, owned])


def test_the_log_sum_exp_is_optional(device, format, rng):
    batch = prefill(rng, format, CAUSAL)
    output, logs = device.forward(batch, has_logs=False)
    assert_same_bits([output], check_forward(device, batch)[:1])
    assert not is_written(logs).any()


def test_batches_with_nothing_to_attend(device, format, rng):
    for lengths, counts in [([], []), ([5], [0]), ([0], [1]), ([0, 0], [40, 30])]:
        check_forward(device, random_queries(rng, random_keys(rng, format, lengths), counts, first=len(counts) // 2))


def test_many_short_segments(device, format, rng):
    keys = random_keys(rng, format, rng.integers(0, 4, 300), heads=1)
    check_forward(device, random_queries(rng, keys, rng.permutation([0, 1, 2] * 100), band=CAUSAL))


def test_a_row_has_the_same_bits_in_decode_as_in_prefill(cpu, format, rng):
    keys = random_keys(rng, format, [260])
    for band in CAUSAL, (70, 0):
        batch = random_queries(rng, keys, [260], band=band)
        whole = check_forward(cpu, batch)
        for first, end in [(token, token + 1) for token in (0, 1, 62, 63, 64, 71, 128, 135, 199, 259)] + [(90, 150)]:
            step = replace(batch, offsets=offsets_of([end - first]), q=rows_of(batch.q, slice(first, end)))
            results = cpu.forward(step.with_keys(given_lengths=np.array([end])))
            assert_same_bits(results, [cells[first:end] for cells in whole])


def test_threads_share_a_pack(device, format, rng):
    batch = prefill(rng, format, CAUSAL)
    pack = device.pack(batch.keys)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: device.forward(batch, pack), range(6)))
    wanted = check_forward(device, batch, pack=pack)
    for each in results:
        assert_same_bits(each, wanted)


@pytest.mark.sweep
def test_random_batches(device, format):
    for seed in range(30):
        rng = np.random.default_rng([seed, format.code, device.mask])
        batch = random_batch(rng, format)
        whole = check_forward(device, batch, padding=rng.integers(3), has_workspace=rng.integers(2))
        assert_same_bits(device.forward(batch, windows=random_windows(rng, whole[1].size, 4)), whole)


@pytest.mark.sweep
@pytest.mark.parametrize("group", [1, 2, 3, 4, 7, 8, 101])
def test_groups(device, format, rng, group):
    keys = random_keys(rng, format, [70, 131], spare=1)
    for counts in [1, 1], [3, 26]:
        batch = random_queries(rng, keys, counts, group, band=(66, 1))
        whole = check_forward(device, batch)
        assert_same_bits(device.forward(batch, windows=random_windows(rng, whole[1].size, 5)), whole)


@pytest.mark.sweep
@pytest.mark.parametrize("depth", [1, 128, 520])
@pytest.mark.parametrize("shape", [prefill, decode])
def test_depths(device, format, rng, shape, depth):
    check_forward(device, shape(rng, format, (90, 3), depth + -depth % (format.block or 1)), padding=1)


@pytest.mark.sweep
@pytest.mark.parametrize("depth", [None, 128, 520])
def test_blocks_that_every_row_sees(cpu, format, rng, depth):
    """Tall blocks of rows may read those in place, while a window of one row decodes them."""
    keys = random_keys(rng, format, [400], heads=1, depth=depth and depth + -depth % (format.block or 1))
    batch = random_queries(rng, keys, [54], band=(330, 0))
    pack = cpu.pack(keys)
    whole = check_forward(cpu, batch, pack=pack)
    assert_same_bits(cpu.forward(batch, pack, [(task, task + 1) for task in range(whole[1].size)]), whole)


@pytest.mark.sweep
def test_the_greatest_depth(device, format, rng):
    keys = random_keys(rng, format, [70], heads=1, depth=2048)
    for queries in 1, 50:
        check_forward(device, random_queries(rng, keys, [queries], band=CAUSAL))
