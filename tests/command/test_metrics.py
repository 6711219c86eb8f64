"""Every metric and dtype against NumPy and ml_dtypes, and what sets distances apart from dots."""

import numpy as np
import pytest
from driver import (
    SAMPLED_PAIRS,
    check_nearest,
    check_pair,
    refuse_run,
    run,
    runnable_targets,
    small_integers,
    succeed,
    top_k,
)
from formats import PAIRS, check_metric, sample
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(("metric", "dtype"), SAMPLED_PAIRS)
def test_every_dtype_and_every_metric(rng, metric, dtype):
    a, b = sample(rng, (70, 37), dtype), sample(rng, (131, 37), dtype)
    check_metric(run(metric, a, b, "--dtype", dtype), metric, dtype, a, b)


@pytest.mark.full
@pytest.mark.parametrize(("metric", "dtype"), PAIRS)
def test_every_pair(rng, metric, dtype):
    check_pair(rng, metric, dtype)


@pytest.mark.parametrize("target", runnable_targets())
def test_every_target(rng, target):
    a = sample(rng, (9, 50), "mxfp4")
    check_metric(run("euclideans", a, "--dtype", "mxfp4", "--target", target), "euclideans", "mxfp4", a, a)


@pytest.mark.parametrize(("metric", "dtype"), [("angulars", "nvfp4"), ("hammings", "u1")])
def test_one_input_does_not_depend_on_the_way_taken(rng, metric, dtype):
    a = sample(rng, (900, 41), dtype)
    full = run(metric, a, "--dtype", dtype, "--threads", 1)
    check_metric(full, metric, dtype, a, a)
    assert_array_equal(full, full.T)
    assert_array_equal(full.diagonal(), 0)
    assert_array_equal(run(metric, a, "--dtype", dtype, "--threads", 5), full)
    full = run(metric, a, a, "--dtype", dtype)
    check_nearest(top_k(a, "--dtype", dtype, "--threads", 1, k=9, metric=metric), full)
    others = np.where(np.eye(len(a)), np.nan, full)
    check_nearest(top_k(a, "--dtype", dtype, "--threads", 5, "--exclude-self", k=9, metric=metric), others)


def test_the_nearest_come_first_and_ties_go_to_the_lower_index(rng):
    a, b = small_integers(rng, (50, 5), "i8"), small_integers(rng, (1601, 5), "i8")
    squares = ((a[:, None].astype(int) - b) ** 2).sum(axis=2)
    indices, scores = top_k(a, b, "--threads", 3, k=20, metric="euclideans")
    assert_array_equal(indices, np.argsort(squares, axis=1, kind="stable")[:, :20])
    np.testing.assert_allclose(scores**2, np.take_along_axis(squares, indices, axis=1), rtol=1e-6)


def test_nan_is_never_nearest_and_a_zero_vector_is_at_a_right_angle():
    b = np.float32([[np.nan, 1], [-2, 0], [0, 0], [4, 0]])
    indices, scores = top_k(np.float32([[1, 0]]), b, k=4, metric="angulars")
    assert_array_equal(indices, [[3, 2, 1, -1]])
    assert_array_equal(scores, [[0, 1, 2, np.nan]])


@pytest.mark.parametrize(
    ("metric", "dtype", "shape"),
    [("angulars", "nvfp4", (3, 0)), ("euclideans", "mxfp4", (0, 5)), ("jaccards", "u1", (2, 0))],
)
def test_empty(metric, dtype, shape):
    assert_array_equal(run(metric, np.zeros(shape), "--dtype", dtype), np.zeros((shape[0],) * 2, "f4"), strict=True)


def test_a_depth_whose_norms_could_wrap_is_refused():
    message = refuse_run("angulars", np.ones(66052, np.uint8))
    assert "depth 66052 in a.npy is over the limit of 66051 for angulars of u8; --dtype f32" in message


class TestBits:
    @pytest.fixture
    def bits(self, rng):
        return rng.random((20, 37)) < 0.5

    @staticmethod
    def differences(bits):
        return (bits[:, None] != bits).sum(axis=2)

    @pytest.mark.parametrize(
        ("clear", "set_"),
        [(False, True), (np.uint8(0), np.uint8(1)), (-1, 1), (-0.0, 1e-300), (np.float16(-3), np.float16(np.inf))],
    )
    def test_one_element_is_one_bit(self, bits, clear, set_):
        assert_array_equal(run("hammings", np.where(bits, set_, clear)), self.differences(bits))

    @pytest.mark.parametrize("order", "CF")
    def test_packed_rows(self, bits, order):
        packed = np.packbits(bits, axis=1).copy(order)
        assert_array_equal(run("hammings", packed, "--packed-bits"), self.differences(bits))
        assert_array_equal(run("dots", packed, "--packed-bits"), bits.astype(int) @ bits.T)

    def test_packed_rows_beside_others(self, bits):
        packed = np.packbits(bits, axis=1)
        for other in (bits, bits - 0.5):
            assert_array_equal(run("hammings", other, packed, "--packed-bits"), self.differences(bits))
        assert "have 32 elements, but rows of b.npy have 40" in refuse_run(
            "hammings", bits[:, :32], packed, "--packed-bits"
        )

    def test_packed_rows_are_zeros_and_ones_to_other_metrics(self, bits):
        found = run("euclideans", np.packbits(bits, axis=1), "--packed-bits")
        np.testing.assert_allclose(found**2, self.differences(bits))

    def test_nothing_is_guessed(self, bits):
        packed = np.packbits(bits, axis=1)
        assert "pass --packed-bits" in refuse_run("jaccards", packed)
        assert "such as array > 0" in refuse_run("jaccards", packed.view(np.int8))
        assert "no input holds uint8" in refuse_run("jaccards", bits, "--packed-bits")
        assert "u1 has no NaN" in refuse_run("jaccards", np.float32([1, np.nan]))

    def test_the_summary_counts_bits(self, bits):
        np.save("a.npy", np.packbits(bits, axis=1))
        summary = succeed("run", "jaccards", "a.npy", "--packed-bits", "-o", "out.npy").stderr
        assert b"20x20x40 symmetric jaccards of u1 on " in summary
