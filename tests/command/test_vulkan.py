"""`--target vulkan` as a user meets it: on each driver present, and with none."""

import re
from pathlib import Path

import numpy as np
import pytest
from driver import (
    OPERANDS,
    RESULTS,
    ROOT,
    SAMPLED_PAIRS,
    bench,
    check_nearest,
    check_pair,
    check_top_k,
    dots,
    exact_dots,
    refuse,
    refuse_dots,
    run,
    small_integers,
    succeed,
    top_k,
    unavailable,
)
from formats import check_metric, sample
from numpy.testing import assert_array_equal
from tensors import Reference, angles, check_rope, differentiate, operands, rope, visible

VULKAN = ["--target", "vulkan"]
KERNEL = ["dots_packed", "--dtype", "i8", *VULKAN]


def output(*arguments, **options):
    return succeed(*arguments, **options).stdout


def devices():
    """Each one's name and description."""
    return re.findall(r"^vulkan device \d+: (.+)\n  (.+)$", output("targets").decode(), re.MULTILINE)


def choose_driver(monkeypatch, manifest):
    monkeypatch.delenv("VK_DRIVER_FILES", raising=False)
    monkeypatch.setenv("VK_ICD_FILENAMES", str(manifest))


@pytest.fixture(params=["system", "lavapipe"])
def device(request, monkeypatch):
    """The system's first device, or that of the lavapipe with cooperative matrices."""
    if request.param == "lavapipe":
        manifests = sorted(ROOT.glob(".tools/lavapipe/share/vulkan/icd.d/*.json"))
        if not manifests:
            unavailable("there is no driver in .tools/lavapipe; `tools/setup test` installs it")
        choose_driver(monkeypatch, manifests[0])
    if not (found := devices()):
        unavailable(f"the {request.param} Vulkan driver is missing, or has no device")
    return found[0]


@pytest.fixture
def no_device(monkeypatch):
    choose_driver(monkeypatch, Path("missing.json").resolve())


def test_with_no_device_kernels_are_shown_but_not_run(no_device):
    listing = output("targets").decode()
    assert re.search(r"^vulkan +no +emulated$", listing, re.MULTILINE)
    assert "No vulkan device: " in listing
    for subcommand in ("emit", "explain"):
        result = succeed(subcommand, *KERNEL)
        assert b"the least that Vulkan allows" in result.stderr
        assert result.stdout == output(subcommand, *KERNEL, "--device", "invocations=128")
    assert "no device for target 'vulkan'" in refuse_dots(np.ones((2, 2), np.int8), *VULKAN)
    assert "no device for target 'vulkan'" in refuse("bench", *KERNEL)


def test_stages_are_the_targets_own(no_device):
    names = [line.split()[0] for line in output("emit", *KERNEL, "--stage", "help").decode().splitlines()]
    assert [names[0], *names[-2:]] == ["tile", "asm", "object"]
    assert all(output("emit", *KERNEL, "--stage", name) for name in names)
    assert "unknown stage 'llvm'" in refuse("emit", *KERNEL, "--stage", "llvm")


def test_tile_ir_compiles_for_a_described_device():
    source = output("emit", *KERNEL, "--stage", "tile")
    assert output("emit", "-", *VULKAN, "--device", "dot4", input=source) == output("emit", *KERNEL, "--device", "dot4")


def test_a_listed_description_gives_the_kernel_of_its_device(device):
    name, description = device
    assert re.search(r"^vulkan +yes +emulated$", output("targets").decode(), re.MULTILINE)
    for subcommand in ("emit", "explain"):
        present, described = succeed(subcommand, *KERNEL), succeed(subcommand, *KERNEL, "--device", description)
        assert present.stdout == described.stdout
        assert name in present.stderr.decode()
        assert not described.stderr


def test_f32_is_refused_on_a_device_without_f64(device, monkeypatch):
    monkeypatch.setenv("NUMKONG_JIT_VULKAN_DEVICE", "invocations=128")
    assert "has no f64" in refuse_dots(np.ones((2, 2), np.float32), *VULKAN)


@pytest.mark.parametrize("dtype", OPERANDS)
def test_exact_dots(device, rng, dtype):
    a, b = small_integers(rng, (70, 37), dtype), small_integers(rng, (131, 37), dtype)
    options = ["--dtype", dtype, *VULKAN]
    assert_array_equal(dots(a, b, *options), exact_dots(a, b).astype(RESULTS[dtype]), strict=True)
    check_top_k(top_k(b, *options, k=7), exact_dots(b))


@pytest.mark.full
@pytest.mark.parametrize(("metric", "dtype"), SAMPLED_PAIRS)
def test_every_dtype_and_every_metric(device, rng, metric, dtype):
    check_pair(rng, metric, dtype, *VULKAN)


# With 3 blocks of 16, a row of nvfp4 is staged with a gap after its codes and its scales.
@pytest.mark.parametrize(("metric", "dtype"), [("angulars", "nvfp4"), ("euclideans", "mxfp8e4m3"), ("jaccards", "u1")])
def test_distances(device, rng, metric, dtype):
    a = sample(rng, (200, 41), dtype)
    options = ["--dtype", dtype, *VULKAN]
    full = run(metric, a, *options, "--threads", 1)
    check_metric(full, metric, dtype, a, a)
    assert_array_equal(full.diagonal(), 0)
    check_nearest(top_k(a, *options, "--threads", 3, k=7, metric=metric), run(metric, a, a, *options))


@pytest.mark.parametrize(("rows", "columns"), [(1, 4099), (1025, 1), (1027, 2049)])
def test_many_tiles(device, rng, rows, columns):
    a, b = small_integers(rng, (rows, 9), "i8"), small_integers(rng, (columns, 9), "i8")
    assert_array_equal(dots(a, b, *VULKAN, "--threads", 1), exact_dots(a, b))
    check_top_k(top_k(a, b, *VULKAN, "--threads", 5, k=1), exact_dots(a, b))


def test_operands_too_large_to_send_at_once(device, rng):
    a = small_integers(rng, (130, 131_073), "i8")
    scores = exact_dots(a)
    assert_array_equal(dots(a[:3], a, *VULKAN, "--threads", 1), scores[:3])
    np.fill_diagonal(scores, np.nan)
    check_top_k(top_k(a, *VULKAN, "--exclude-self", "--threads", 1, k=5), scores)


def test_rounded_sums_do_not_depend_on_the_way_taken(device, rng):
    a = rng.standard_normal((513, 300)).astype(np.float16)
    a[-1] = a[0]
    full = dots(a, a, *VULKAN, "--threads", 1)
    np.testing.assert_allclose(full, exact_dots(a), rtol=0, atol=1e-3)
    assert_array_equal(full[:, -1], full[:, 0])
    assert_array_equal(dots(a, *VULKAN, "--threads", 3), full)
    check_top_k(top_k(a, *VULKAN, "--threads", 5, k=10), full)


@pytest.mark.parametrize(("rows", "columns", "depth"), [(0, 3, 4), (3, 0, 4), (2, 70, 0)])
def test_empty(device, rows, columns, depth):
    a, b = np.zeros((rows, depth), np.int8), np.zeros((columns, depth), np.int8)
    assert_array_equal(dots(a, b, *VULKAN), np.zeros((rows, columns), np.int32), strict=True)


@pytest.mark.parametrize(
    ("verb", "dtype", "unit"),
    [
        ("dots_packed", "bf16", "GOP/s"),
        ("dots_symmetric", "f16", "GOP/s"),
        ("dots_pack", "u8", "GB/s"),
        ("attention_packed", "bf16", "GOP/s"),
    ],
)
def test_bench(device, verb, dtype, unit):
    report = bench(verb, dtype, "70x70x131", *VULKAN)
    assert list(report) == ["kernel", "machine", "check", "speed", "compile"]
    assert report["machine"] == device[0]
    assert unit in report["speed"]


@pytest.mark.parametrize("dtype", ["bf16", "mxfp4"])
def test_attention_and_its_gradients(device, rng, dtype):
    q, k, v = operands(rng, 20, 70, heads=3, key_heads=1, depth=7)  # Rows that a device needs padded.
    given = sample(rng, q.shape, "f32")
    reference = Reference(q, k, v, visible(20, 70, after=0), dtype)
    reference.check_gradients(differentiate(q, k, v, given, "--causal", "--dtype", dtype, *VULKAN), given)
    reference.check([np.load("out.npy"), np.load("lse.npy")])


@pytest.mark.parametrize("dtype", ["f32", "e4m3"])
def test_rope(device, rng, dtype):
    x = sample(rng, (9, 3, 6), dtype)
    check_rope(rope(x, "--dtype", dtype, *VULKAN), x, angles(range(9), 6), dtype)
