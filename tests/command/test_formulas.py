import os

import ml_dtypes
import numpy as np
import pytest
from driver import (
    bench,
    check_top_k,
    dots,
    exact_dots,
    refuse,
    refuse_dots,
    small_integers,
    succeed,
    top_k,
    unavailable,
)
from numpy.testing import assert_array_equal

EPILOGUE = "--epilogue", "relu(x * s) + t"


@pytest.fixture(params=["native", "vulkan"])
def target(request):
    if request.param == "vulkan" and b"vulkan device 0" not in succeed("targets").stdout:
        unavailable("there is no Vulkan device")
    return request.param


@pytest.fixture
def operands(rng):
    """A has values that no dtype of B holds."""
    a, b = small_integers(rng, (70, 37)) + 200, small_integers(rng, (131, 37))
    np.save("s", scale := small_integers(rng, 131))
    np.save("t", shift := np.arange(70))
    return a, b, np.maximum(exact_dots(a, b) * scale, 0) + shift[:, None]


def test_mixed_operands_and_an_epilogue(operands, target):
    a, b, wanted = operands
    options = "--a-dtype", "bf16", "--dtype", "i4", "--target", target, *EPILOGUE
    options += "--per-column", "s=s.npy", "--per-row", "t=t.npy"
    assert_array_equal(dots(a, b, *options), wanted)
    assert_array_equal(
        dots(a, b, *options, "--result", "bf16").view("u2"), wanted.astype(ml_dtypes.bfloat16).view("u2")
    )
    check_top_k(top_k(a, b, *options, k=9), wanted)


def test_one_input_with_a_sum_and_a_result(rng):
    a = small_integers(rng, (70, 37))
    cells = dots(a, "--sum", "f32", "--result", "f16")
    assert cells.dtype == np.float16
    assert_array_equal(cells, exact_dots(a))


def test_a_threshold_among_allowed_columns(rng, target):
    a, b, allowed = small_integers(rng, (70, 37), "i8"), small_integers(rng, (333, 37), "i8"), rng.random(333) < 0.5
    np.save("allowed", allowed)
    matches = allowed & (exact_dots(a, b) >= 70)
    options = "--allowed", "allowed.npy", "--threshold", 70, "--counts", "counts.npy", "--target", target
    indices, _ = top_k(a, b, *options, k=7)
    assert_array_equal(np.load("counts.npy"), matches.sum(axis=1))
    order = np.argsort(np.where(matches, -exact_dots(a, b), np.inf), axis=1, kind="stable")[:, :7]
    assert_array_equal(indices, np.where(np.take_along_axis(matches, order, 1), order, -1))


@pytest.mark.parametrize(("start", "end"), [(0, 3), (67, 70), (61, 259), (128, 192), (300, 999), (5, 5), (400, 500)])
def test_a_range_of_columns(rng, target, start, end):
    a, b, allowed = small_integers(rng, (70, 37), "i8"), small_integers(rng, (333, 37), "i8"), rng.random(333) < 0.5
    np.save("allowed", allowed)
    in_range = (start <= np.arange(333)) & (np.arange(333) < end)
    options = "--start-column", start, "--end-column", end, "--threads", 2, "--target", target
    for more, chosen in ((), in_range), (("--allowed", "allowed.npy"), in_range & allowed):
        order = np.argsort(np.where(chosen, -exact_dots(a, b), np.inf), axis=1, kind="stable")[:, :7]
        assert_array_equal(top_k(a, b, *options, *more, k=7)[0], np.where(chosen[order], order, -1))


def test_a_row_that_does_not_match_itself_can_lose_a_match():
    np.save("a", np.float32([[1], [10], [20]]))
    done = succeed("run", "dots", "a.npy", "--top-k=1", "--exclude-self", "--threshold=5", "-o", "out.npy")
    assert b"in 3 rows more than 1 cells match" in done.stderr


def test_bf16_queries_over_narrow_keys():
    np.save("q", np.float32([[0], [1000]]))
    np.save("k", np.float32([[1], [0]]))
    options = "--dtype", "mxfp4", "--query-dtype", "bf16", "--scale", 0.001
    succeed("run", "attention", "q.npy", "k.npy", "k.npy", *options, "-o", "out.npy")
    np.testing.assert_allclose(np.load("out.npy"), [[0.5], [0.7311]], atol=2e-3)


def test_a_bundle_serves_a_formula_with_no_compiler(operands):
    a, b, wanted = operands
    options, files = (
        ["--a-dtype", "bf16", "--dtype", "i4", *EPILOGUE],
        ["--per-column", "s=s.npy", "--per-row", "t=t.npy"],
    )
    recording = os.environ | {"NUMKONG_JIT_MANIFEST": "used.txt"}
    dots(a, b, *options, *files, env=recording)
    succeed("bundle", "--manifest", "used.txt", "-o", "recorded.bundle")
    succeed("bundle", "--verb=dots", *options, "--per-column=s", "--per-row=t", "--shape=1x1x8", "-o", "other.bundle")
    sealed = os.environ | {"NUMKONG_JIT_COMPILE": "never", "NUMKONG_JIT_CACHE": "off"}
    assert_array_equal(dots(a, b, *options, *files, env=sealed | {"NUMKONG_JIT_BUNDLES": "recorded.bundle"}), wanted)
    assert b"a=bf16" in succeed("inspect", "other.bundle", "--verb", "dots_packed", "--dtype", "i4").stdout

    succeed("bundle", "--verb", "search", "--dtype", "i8", "--a-dtype", "f32", "--shape", "1x1x37", "-o", "s.bundle")
    search, sealed["NUMKONG_JIT_BUNDLES"] = ["--dtype=i8", "--a-dtype=f32", "--top-k=1"], "s.bundle"
    worst, *_, best = exact_dots(a[0], b[:9]).ravel().argsort()
    assert dots(a[:1], b[:9], *search, env=sealed).tolist() == [[best]]
    np.save("allowed", np.arange(9) == worst)
    assert dots(a[:1], b[:9], *search, "--allowed=allowed.npy", env=sealed).tolist() == [[worst]]
    assert b"FAILED" not in succeed("verify", "--bundle", "s.bundle", "--verb", "angulars_top_k").stdout


def test_a_missing_formula_is_not_blamed_on_the_mask(operands):
    succeed("bundle", "--verb=dots", "--dtype=bf16", "--target=native,serial", "-o", "plain.bundle")
    np.save("a", operands[1])
    sealed = {"NUMKONG_JIT_COMPILE": "never", "NUMKONG_JIT_CACHE": "off", "NUMKONG_JIT_BUNDLES": "plain.bundle"}
    complaint = refuse_dots("a.npy", "a.npy", "--dtype=bf16", "--result=f16", env=os.environ | sealed)
    assert "as f16" in complaint and "The bundles have it" not in complaint


@pytest.mark.parametrize(
    ("verb", "dtype", "options"),
    [
        ("euclideans_top_k", "f32", ["--sum", "f32"]),
        ("dots_packed", "mxfp4", ["--a-dtype", "bf16"]),
        ("attention_packed", "nvfp4", ["--a-dtype", "bf16"]),
    ],
)
def test_bench_checks_and_times_them(verb, dtype, options):
    assert "GOP/s" in bench(verb, dtype, "3x70x64", *options)["speed"]


@pytest.mark.parametrize(
    ("verb", "target", "options", "words"),
    [
        ("dots_top_k", "haswell", [], b"since a search writes no matrix"),
        ("dots_packed", "vulkan", ["--result=bf16"], b"sums that C cannot hold"),
    ],
)
def test_explain_says_where_sums_wait(verb, target, options, words):
    assert words in b" ".join(succeed("explain", verb, "--dtype=bf16", "--target", target, *options).stdout.split())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--a-dtype", "f16", "--dtype", "i8"], "--a-dtype is f16 for a pack of i8"),
        (["--sum", "f32", "--dtype", "i8"], "--sum is f32 for a pack of i8"),
        (["--result", "bf16", "--top-k", "1"], "in a search"),
        (["--epilogue", "x + y"], "no vector is named 'y'"),
        (["--epilogue", "x + s", "--per-column", "s"], "must be NAME=FILE"),
        (["--epilogue", "x + s", "--per-row", "s=s.npy"], "s.npy has shape (131,), but must have (70,)"),
        (["--top-k", "1", "--allowed", "t.npy"], "must have (131,)"),
        (["--top-k", "1", "--allowed", "s.npy"], "must hold booleans"),
        (["--top-k", "1", "--start-column", "5", "--end-column", "4"], "past the --end-column of 4"),
        (["--top-k", "1", "--threshold", "nan"], "--threshold is NaN"),
    ],
)
def test_a_wrong_option_is_named(operands, options, words):
    np.save("a", operands[0]), np.save("b", operands[1])
    assert words in refuse_dots("a.npy", "b.npy", *options)


def test_a_formula_is_refused_where_it_means_nothing():
    assert "WebAssembly, which has no epilogues" in refuse(
        "bundle", "--verb=dots_packed", "--dtype=i8", "--target=v128", "--epilogue=relu(x)", "-o", "k.bundle"
    )
    assert "do not apply to dots_symmetric" in refuse("emit", "dots_symmetric", "--dtype", "f32", "--sum", "f32")
    assert "--a-dtype is 'f16'" in refuse(
        "bundle", "--verb=dots_packed", "--dtype=i8", "--a-dtype=f16", "-o", "k.bundle"
    )
