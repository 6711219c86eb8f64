"""Full matrices and top-k against NumPy, on values whose sums are exact."""

import re

import numpy as np
import pytest
from driver import (
    OPERANDS,
    RESULTS,
    check_top_k,
    dots,
    exact_dots,
    refuse_dots,
    runnable_targets,
    small_integers,
    succeed,
    top_k,
)
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("dtype", OPERANDS)
def test_exact_dots(rng, dtype):
    a, b = small_integers(rng, (70, 37), dtype), small_integers(rng, (131, 37), dtype)
    result = dots(a, b, "--dtype", dtype)
    assert result.dtype == RESULTS[dtype]
    assert_array_equal(result, exact_dots(a, b))
    assert_array_equal(dots(b, "--dtype", dtype), exact_dots(b))
    found = top_k(a, b, "--dtype", dtype, k=7)
    assert found[1].dtype == RESULTS[dtype]
    check_top_k(found, exact_dots(a, b))


@pytest.mark.parametrize("target", runnable_targets())
def test_every_target(rng, target):
    a = small_integers(rng, (100, 19), "i8")
    np.save("a.npy", a)
    summary = succeed("run", "dots", "a.npy", "-o", "out.npy", "--target", target, "--threads", 2).stderr.decode()
    assert re.fullmatch(
        rf"numkong-jit: 100x100x19 symmetric dots of i8 on {target}, 2 threads: \S+ s, \S+ GOP/s\n", summary
    )
    assert_array_equal(np.load("out.npy"), exact_dots(a))


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize(("rows", "columns"), [(1, 9001), (9001, 1), (800, 1601)])
def test_many_tiles(rng, rows, columns, threads):
    a, b = small_integers(rng, (rows, 9), "i8"), small_integers(rng, (columns, 9), "i8")
    assert_array_equal(dots(a, b, "--threads", threads), exact_dots(a, b))
    check_top_k(top_k(a, b, "--threads", threads, k=min(columns, 20)), exact_dots(a, b))


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("rows", [1, 385, 1700])
def test_many_tiles_of_one_input(rng, rows, threads):
    a = small_integers(rng, (rows, 9), "f16")
    scores = exact_dots(a)
    assert_array_equal(dots(a, "--threads", threads), scores)
    check_top_k(top_k(a, "--threads", threads, k=min(rows, 20)), scores)
    if rows > 1:
        np.fill_diagonal(scores, np.nan)
        check_top_k(top_k(a, "--threads", threads, "--exclude-self", k=20), scores)


def test_rounded_sums_do_not_depend_on_the_way_taken(rng):
    a = rng.standard_normal((500, 300)).astype(np.float16)
    full = dots(a, a, "--threads", 1)
    assert_array_equal(dots(a, "--threads", 3), full)
    check_top_k(top_k(a, "--threads", 3, k=10), full)


def test_ties_go_to_the_lower_index():
    indices, _ = top_k(np.ones((1500, 2), np.int8), "--threads", 4, k=3)
    assert_array_equal(indices, np.tile([0, 1, 2], (1500, 1)))


def test_nan_is_never_chosen_but_infinities_are():
    b = np.float32([[np.nan], [-np.inf], [2], [np.inf]])
    indices, scores = top_k(np.float32([[1], [np.nan]]), b, k=5)
    assert_array_equal(indices, [[3, 2, 1, -1, -1], [-1] * 5])
    assert_array_equal(scores, [[np.inf, 2, -np.inf, np.nan, np.nan], [np.nan] * 5])


def test_missing_places_among_integers():
    indices, scores = top_k(np.uint8([[0], [3]]), "--exclude-self", k=2)
    assert_array_equal(indices, [[1, -1], [0, -1]])
    assert_array_equal(scores, np.zeros((2, 2)))


def test_unsigned_scores_past_the_signed_range():
    b = np.zeros((64, 40000), np.uint8)
    b[50], b[3] = 255, 100
    check_top_k(top_k(b[50], b, k=2), exact_dots(b[50], b))


@pytest.mark.parametrize(("rows", "columns", "depth"), [(0, 3, 4), (3, 0, 4), (0, 0, 0), (2, 3, 0)])
def test_empty(rows, columns, depth):
    a, b = np.zeros((rows, depth)), np.zeros((columns, depth), np.float32)
    assert_array_equal(dots(a, b), np.zeros((rows, columns)), strict=True)
    assert_array_equal(dots(a), np.zeros((rows, rows)), strict=True)
    assert_array_equal(top_k(a, b, k=1)[0], np.full((rows, 1), 0 if columns else -1), strict=True)


def test_depths_must_match():
    message = refuse_dots(np.ones((2, 3), np.float32), np.ones((3, 5), np.float32))
    assert "a.npy have 3 elements, but rows of b.npy have 5" in message
    assert "transpose" in message


def test_warns_where_integer_sums_can_wrap():
    np.save("a.npy", np.ones(66052, np.uint8))
    assert b"can wrap" in succeed("run", "dots", "a.npy", "-o", "out.npy").stderr
