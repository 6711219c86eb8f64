"""Every release must open stored/v1.bundle, and call its kernels rightly."""

from pathlib import Path

import documented_bundle
import numpy as np
import pytest
from bundles import STORED, use_only
from driver import bench, dots, refuse_dots, run, runnable_targets, succeed, unavailable
from formats import check_metric, sample
from tensors import Reference, angles, attend, check_rope, differentiate, operands, rope, visible

SERIAL = ["--dtype", "bf16", "--target", "serial"]


@pytest.fixture(autouse=True)
def nothing_else(monkeypatch):
    use_only(monkeypatch, STORED)


@pytest.fixture
def vulkan():
    if b"vulkan device 0" not in succeed("targets").stdout:
        unavailable("no Vulkan device is present")
    return ["--dtype", "bf16", "--target", "vulkan"]


def check_dots(rng, rows, depth, *options):
    dtype = options[1]
    a, b = sample(rng, (rows, depth), dtype), sample(rng, (20, depth), dtype)
    check_metric(dots(a, b, *options), "dots", dtype, a, b)


def test_it_is_what_the_manual_describes():
    kernels = documented_bundle.read(STORED)
    assert len(kernels) == 20
    documented_bundle.write("again.bundle", kernels, "numkong-jit 0.1.0")
    assert Path("again.bundle").read_bytes() == STORED.read_bytes()
    assert b"unknown" not in succeed("inspect", STORED).stdout


def test_no_other_kernel_stands_in():
    assert "No bundle or cache holds" in refuse_dots(np.ones((2, 8), np.int8), "--target", "serial")


@pytest.mark.parametrize("target", ["serial", "haswell"])
def test_a_packed_product(rng, target):
    if target not in runnable_targets():
        pytest.skip(f"this machine lacks {target}")
    check_dots(rng, 9, 101, "--dtype", "bf16", "--target", target)


def test_scales_and_a_shape_of_its_own(rng):
    check_dots(rng, 4, 32, "--dtype", "nvfp4", "--target", "serial")


def test_a_symmetric_product(rng):
    a = sample(rng, (21, 101), "bf16")
    check_metric(run("angulars", a, *SERIAL), "angulars", "bf16", a, a)


def test_attention_and_its_gradients(rng):
    q, k, v = operands(rng)
    reference, given = Reference(q, k, v, visible(70, 90, after=0)), rng.standard_normal(q.shape, np.float32)
    reference.check_gradients(differentiate(q, k, v, given, "--causal", *SERIAL), given)
    reference.check([np.load("out.npy"), np.load("lse.npy")])


def test_appending():
    """`bench` fails unless attention over the grown cache is right."""
    assert "speed" in bench("attention_append", "bf16", "5x70x24", "--target", "serial")


def test_rope(rng):
    x = sample(rng, (30, 3, 50), "bf16")
    check_rope(rope(x, *SERIAL), x, angles(range(30), 50), "bf16")


def test_a_product_on_a_gpu(rng, vulkan):
    check_dots(rng, 1, 101, *vulkan)


def test_attention_on_a_gpu(rng, vulkan):
    q, k, v = operands(rng, queries=1, heads=2)
    Reference(q, k, v, visible(1, 90)).check(attend(q, k, v, *vulkan))
