"""The kernels that serve every shape once 48 shapes have their own. That lasts, so these tests run last."""

from dataclasses import replace

import pytest
from batches import (
    DTYPES,
    GRADIENT_DTYPES,
    offsets_of,
    random_batch,
    random_keys,
    random_queries,
    random_windows,
    rows_of,
)
from checks import assert_same_bits, check_forward, check_gradients, check_pack, gradient_inputs

SPECIALISATIONS = 48


def check_forward_in_windows(device, rng, batch):
    whole = check_forward(device, batch, padding=rng.integers(3))
    assert_same_bits(device.forward(batch, windows=random_windows(rng, whole[1].size, 3)), whole)
    return whole


def check_backward(device, rng, batch):
    return check_gradients(device, batch, *gradient_inputs(rng, batch), padding=rng.integers(3))


def check_any_depth(device, format, rng, check, monkeypatch, capfd):
    monkeypatch.setenv("NUMKONG_JIT_LOG", "1")
    monkeypatch.setenv("NUMKONG_JIT_CACHE", "off")
    step = format.block or 1
    for depth in range(step, step * (SPECIALISATIONS + 2), step):
        check(device, rng, random_queries(rng, random_keys(rng, format, [66], 1, depth), [1], group=1))
        device.free_all()
    assert "compiled" in capfd.readouterr().err

    for depth in [step, 2048 - step, 2048, *step * rng.integers(1, 1 + 260 // step, 25)]:
        batch = random_batch(rng, format, depth, groups=[1, 2] if depth > 260 else [1, 2, 3, 4, 7, 8])
        check_pack(device, batch.keys)
        check(device, rng, batch)
        device.free_all()
    assert "compiled" not in capfd.readouterr().err


@pytest.mark.dtypes(DTYPES)
def test_forward(device, format, rng, monkeypatch, capfd):
    check_any_depth(device, format, rng, check_forward_in_windows, monkeypatch, capfd)
    if not device.is_gpu:
        # One row has had a kernel of its own for this depth since the start, and many rows have none.
        many = random_queries(rng, random_keys(rng, format, [150], 1, format.block or 7), [60], group=1)
        one = replace(many, offsets=offsets_of([1]), q=rows_of(many.q, slice(1)))
        assert_same_bits(device.forward(one), [cells[:1] for cells in device.forward(many)])


@pytest.mark.dtypes(GRADIENT_DTYPES)
def test_gradients(device, format, rng, monkeypatch, capfd):
    check_any_depth(device, format, rng, check_backward, monkeypatch, capfd)
