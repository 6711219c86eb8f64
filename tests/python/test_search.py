import numpy as np
import pytest
from formats import FORMATS
from operands import assert_close, assert_same_bits, draw, metric_of, needs_f64, sample

import numkong_jit as nk


def best_of(cells, metric, k, admitted=True):
    """By a stable sort of the whole matrix."""
    cells, indices = np.asarray(cells), np.full((len(cells), k), -1)
    limits = (-np.inf, np.inf) if cells.dtype.kind == "f" else (np.iinfo(cells.dtype).min, np.iinfo(cells.dtype).max)
    values = np.full(indices.shape, limits[metric != "dots"], cells.dtype)
    keys = cells.astype(float) * (-1 if metric == "dots" else 1)
    for row, is_admitted in enumerate(admitted & ~np.isnan(keys)):
        columns = np.flatnonzero(is_admitted)
        columns = columns[keys[row, columns].argsort(kind="stable")[:k]]
        indices[row, : len(columns)], values[row, : len(columns)] = columns, cells[row, columns]
    return indices, values


def assert_found(found, wanted):
    assert_same_bits(found.indices, wanted[0])
    assert_same_bits(found.values, wanted[1])


def check_search(rng, device, metric, dtype, shape, k=10, rows_dtype=None, **choices):
    rows, columns, depth = shape
    (a, a_values), (b, b_values) = draw(rng, rows_dtype or dtype, rows, depth), draw(rng, dtype, columns, depth)
    pack, exact = nk.dots_pack(b, device=device), metric_of(metric, a_values, b_values)
    found = nk.top_k(a, pack, k, metric=metric, **choices)
    tolerance = depth * 2**-23
    assert_close(found.values, best_of(exact, metric, k)[1], tolerance)
    assert_close(found.values, np.take_along_axis(exact, found.indices, 1), tolerance)
    assert all(len(set(row)) == k for row in found.indices)
    if ":" not in pack.device:
        assert_found(found, best_of(getattr(nk, f"{metric}_packed")(a, pack, **choices), metric, k))


@pytest.mark.parametrize("dtype", sample("f64 f32 e4m3 u8 i4 nvfp4", everywhere="bf16 i8 mxfp4 u1"))
def test_the_best_dots_of_each_dtype(rng, each_device, dtype):
    check_search(rng, each_device, "dots", dtype, (29, 333, 96))


@pytest.mark.parametrize("dtype", sample("f32 nvfp4", everywhere="i8 u1"))
def test_the_least_distances_of_each_dtype(rng, each_device, dtype):
    first, second = ("hammings", "jaccards") if dtype == "u1" else ("angulars", "euclideans")
    check_search(rng, each_device, first, dtype, (1, 333, 96))
    check_search(rng, each_device, second, dtype, (7, 333, 96))


@pytest.mark.parametrize(
    "dtype", sample("i8", "mxfp4", among=[name for name in FORMATS if 1 < FORMATS[name].bits < 16])
)
def test_wide_rows_search_a_narrow_pack(rng, each_device, dtype):
    check_search(rng, each_device, "angulars", dtype, (7, 333, 96), rows_dtype="bf16")


@pytest.mark.gpu
@needs_f64
def test_a_search_sums_f32_in_f32(rng, each_device):
    check_search(rng, each_device, "dots", "f32", (29, 333, 96), sum_dtype="f32")


@pytest.mark.parametrize("shape", [pytest.param((50, 70, 9600), marks=pytest.mark.gpu), (700, 2100, 64)])
@pytest.mark.parametrize("dtype", ["bf16", "i8"])
def test_a_search_spans_many_blocks(rng, device, dtype, shape):
    check_search(rng, device, "dots", dtype, shape, k=33)


@pytest.mark.gpu
def test_ties_ranges_bitmaps_and_thresholds(rng, each_device):
    a, b = (rng.integers(-2, 3, (rows, 16), np.int8) for rows in (5, 2500))
    pack, cells, columns = nk.dots_pack(b, device=each_device), a.astype(np.int32) @ b.T, np.arange(2500)
    allowed = rng.random(2500) < 0.3
    for begin, end, k in (0, 2500, 1), (0, 2500, 3000), (67, 2301, 20), (130, 133, 5), (9, 9, 2), (0, 2500, 0):
        scope, inside = {"start_column": begin, "end_column": end}, (begin <= columns) & (columns < end)
        assert_found(nk.top_k(a, pack, k, **scope), best_of(cells, "dots", k, inside))
        assert_found(nk.top_k(a, pack, k, allowed=allowed, **scope), best_of(cells, "dots", k, inside & allowed))
        for threshold in 9.5, -np.inf, 1e30:
            matches = inside & allowed & (cells >= threshold)
            found = nk.within(a, pack, threshold, capacity=k, allowed=np.packbits(allowed), **scope)
            assert_found(found, best_of(cells, "dots", k, matches))
            assert found.counts.tolist() == matches.sum(axis=1).tolist()
    for threshold in 5, 22:
        matches = cells >= threshold
        assert_found(nk.within(a, pack, threshold), best_of(cells, "dots", matches.sum(axis=1).max(), matches))


@pytest.mark.gpu
@needs_f64
def test_ever_better_columns_across_several_windows(device):
    b = np.arange(20_000, dtype=np.float32).reshape(-1, 1)
    found = nk.top_k(np.float32([[1], [-1]]), nk.dots_pack(b, device=device), 3, sum_dtype="f32")
    assert found.indices.tolist() == [[19_999, 19_998, 19_997], [0, 1, 2]]


@pytest.mark.gpu
def test_nan_is_never_chosen_but_an_infinity_is(each_device):
    b = np.float16([[np.nan], [-np.inf], [2], [np.nan], [np.inf], [-0.0], [0]])
    pack = nk.dots_pack(b, device=each_device)
    found = nk.top_k(np.float16([[1], [np.nan]]), pack, 6)
    assert found.indices.tolist() == [[4, 2, 5, 6, 1, -1], [-1] * 6]
    assert nk.within(np.float16([[1]]), pack, -np.inf).counts.tolist() == [5]


@pytest.mark.gpu
def test_a_search_ranks_what_its_epilogue_gives(rng, each_device):
    a, b = (rng.integers(-9, 9, (rows, 16), np.int8) for rows in (5, 300))
    weight = rng.integers(1, 9, 300).astype(np.float32)
    found = nk.top_k(a, nk.dots_pack(b, device=each_device), 4, epilogue=nk.Epilogue("x * w", {"w": weight}))
    assert_found(found, best_of(a.astype(np.float32) @ b.T * weight, "dots", 4))


@pytest.mark.parametrize("metric", ["dots", "euclideans"])
def test_shards_and_threads_find_what_one_search_does(rng, metric):
    a, b = (rng.integers(-2, 3, (rows, 128), np.int8) for rows in (300, 9000))
    pack, cuts = nk.dots_pack(b), [0, 3, 4000, 9000]
    whole = nk.top_k(a, pack, 10, metric=metric)
    shards = [nk.top_k(a, nk.dots_pack(part), 10, metric=metric) for part in np.split(b, cuts[1:-1])]
    assert_found(nk.merge_top_k(shards[::-1], metric=metric, offsets=cuts[-2::-1]), whole)
    for rows in 300, 3:
        alone, shared = (nk.within(a[:rows], pack, 22, capacity=10, metric=metric, threads=count) for count in (1, 2))
        assert_found(shared, alone)
        assert_same_bits(shared.counts, alone.counts)


def test_matches_merge_whatever_their_widths():
    a, pack = np.ones((2, 8), np.int8), nk.dots_pack(np.arange(9, dtype=np.int8)[:, None] * np.ones(8, np.int8))
    for capacity in None, 2:
        parts = [
            nk.within(a, pack, 9, capacity=capacity, start_column=at, end_column=min(at + 4, 9)) for at in (0, 4, 8)
        ]
        merged, whole = nk.merge_top_k(parts, metric="dots"), nk.within(a, pack, 9, capacity=capacity)
        assert_found(merged, whole)
        assert merged.counts.tolist() == [7, 7]
    with pytest.raises(ValueError, match="overflow"):
        nk.merge_top_k(parts[:1], metric="dots", offsets=[2**63 - 1])


@pytest.mark.gpu
@pytest.mark.parametrize("columns", [0, 15])
def test_an_epilogue_over_no_columns(each_device, columns):
    pack = nk.dots_pack(np.ones((columns, 8), np.int8), device=each_device)
    epilogue = nk.Epilogue("x * c + r", {"c": np.ones(columns, np.float32)}, {"r": np.ones(49, np.float32)})
    assert (nk.top_k(np.ones((49, 8), np.int8), pack, 2, end_column=0, epilogue=epilogue).indices == -1).all()


@pytest.mark.parametrize("shape", [(0, 3, 8), (2, 0, 8), (2, 3, 0)])
@pytest.mark.gpu
def test_empty_shapes(device, shape):
    a, b = (np.ones((rows, shape[2]), np.int8) for rows in shape[:2])
    assert_found(nk.top_k(a, nk.dots_pack(b, device=device), 2), best_of(a.astype(np.int32) @ b.T, "dots", 2))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"metric": "cosine"}, ValueError, "metric is 'cosine'"),
        ({"metric": "hammings"}, TypeError, "i8 has no hammings"),
        ({"allowed": np.ones(4, bool)}, ValueError, r"allowed has shape \(4,\)"),
        ({"allowed": np.ones(3)}, TypeError, "allowed holds float64"),
        ({"allowed": np.ones(3, np.uint8)}, ValueError, "of numpy.packbits"),
        ({"threshold": "3"}, TypeError, "threshold is '3'"),
        ({"end_column": 4}, ValueError, "end_column"),
        ({"out_dtype": "bf16"}, TypeError, "a search gives"),
        ({"threshold": np.nan}, ValueError, "threshold is NaN"),
    ],
)
def test_a_wrong_option_is_named(options, error, words):
    with pytest.raises(error, match=words):
        nk.within(np.ones((2, 8), np.int8), nk.dots_pack(np.ones((3, 8), np.int8)), **{"threshold": 0} | options)
