"""The bytes of a pack."""

import mmap

import pytest
from batches import ALL, DTYPES, prefill, random_batch, random_keys, random_windows
from checks import assert_same_bits, check_forward, check_pack
from device import mprotect
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.dtypes(DTYPES)


@pytest.mark.core
def test_any_windows_over_any_old_content_give_the_documented_bytes(device, format, rng):
    for _ in range(8):
        keys = random_batch(rng, format, groups=[1]).keys
        windows = random_windows(rng, len(keys.lengths) * keys.heads, rng.integers(1, 5))
        check_pack(device, keys, windows=windows, padding=rng.integers(3), old_content=rng.bytes)


def test_the_edges_of_the_directory(device, format, rng):
    for lengths in [[], [0], [0, 0, 0], [1], [64], [1] * 40, [65, 0, 1, 129], [0] * 300 + [2]]:
        check_pack(device, random_keys(rng, format, lengths))
        check_pack(device, random_keys(rng, format, lengths, spare=2, first=3))


def test_every_code_and_scale_is_kept(device, format, rng):
    keys = random_keys(rng, format, [70, 30])
    for matrix in keys.k, keys.v:
        matrix.codes[:] = rng.integers(1 << format.bits, size=matrix.codes.shape)
        matrix.tensor_scale = None
        if format.block:
            matrix.scales[:] = rng.integers(256, size=matrix.scales.shape)
    check_pack(device, keys)


def test_each_byte_belongs_to_one_task(device, format, rng):
    keys = random_keys(rng, format, [65, 0, 3, 64], spare=1)

    def written_by(window):
        low, high = (device.pack(keys, [window], old_content=lambda n, b=b: b * n).cells for b in (b"\0", b"\xff"))
        return (low != 0) | (high != 0xFF)

    assert_array_equal(sum(written_by((task, task + 1)) for task in range(8)), 1)
    for window in (0, 0), (3, 3), (8, ALL):
        assert not written_by(window).any()


@pytest.mark.sweep
def test_depths(device, format, rng):
    for depth in [1, 2, 3, 16, 17, 128, 2047, 2048]:
        depth = -(-depth // (format.block or 1)) * (format.block or 1)
        check_pack(device, random_keys(rng, format, [67, 5], depth=depth, spare=1), padding=1)


@pytest.mark.core
def test_a_large_pack_is_compact(device, format):
    heads, depth, tokens = 8, 128, 16384
    codes = 2 * heads * depth * tokens * format.bits // 8
    assert codes < device.pack_size(format, heads, depth, tokens, 4) <= 1.25 * codes


def test_a_copy_serves_at_another_address_and_read_only(device, format, rng):
    batch = prefill(rng, format, band=(70, 0))
    pack = device.pack(batch.keys)
    wanted = check_forward(device, batch, pack=pack)
    copy = device.bytes(pack.take().tobytes() + b"\xff" * (16 if device.is_gpu else 3))  # Which moves its start.
    if not device.is_gpu:
        assert mprotect(copy.memory.ctypes.data, copy.memory.size, mmap.PROT_READ) == 0
    assert_same_bits(device.forward(batch, copy), wanted)
