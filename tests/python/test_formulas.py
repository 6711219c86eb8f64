import pickle

import ml_dtypes
import numpy as np
import pytest
from formats import FORMATS
from operands import assert_close, assert_same_bits, attention_of, draw, metric_of, needs_f64, sample

import numkong_jit as nk

NARROWER_THAN_BF16 = [name for name, format in FORMATS.items() if 1 < format.bits < 16]


def check_mixed(rng, device, rows_dtype, dtype, shapes, metrics):
    for rows, columns, depth in shapes:
        (a, a_values), (b, b_values) = draw(rng, rows_dtype, rows, depth), draw(rng, dtype, columns, depth)
        pack = nk.dots_pack(b, device=device)
        for metric in metrics:
            cells = getattr(nk, f"{metric}_packed")(a, pack)
            assert cells.dtype == np.float32
            assert_close(cells, metric_of(metric, a_values, b_values))


@pytest.mark.parametrize("dtype", sample("e4m3 e3m2 i8 u4 mxfp8e5m2", "mxfp4 nvfp4", among=NARROWER_THAN_BF16))
def test_bf16_rows_against_a_narrower_pack(rng, each_device, dtype):
    depth = 160 if FORMATS[dtype].block else 150
    check_mixed(rng, each_device, "bf16", dtype, [(1, 131, depth), (29, 67, depth)], ["dots"])


@pytest.mark.parametrize("dtype", sample("f16 e2m1 mxfp6e2m3", "bf16 i8", among=["bf16", "f16", *NARROWER_THAN_BF16]))
def test_f32_rows_against_a_narrower_pack(rng, each_device, dtype):
    check_mixed(rng, each_device, "f32", dtype, [(7, 67, 96)], ["dots"])


@pytest.mark.parametrize("dtype", sample("i8", "nvfp4", among=NARROWER_THAN_BF16))
def test_mixed_distances(rng, each_device, dtype):
    check_mixed(rng, each_device, "bf16", dtype, [(7, 67, 96)], ["angulars"])
    check_mixed(rng, each_device, "f32", dtype, [(3, 67, 96)], ["euclideans"])


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["mxfp4", "i8"])
def test_a_deep_mixed_product(rng, device, dtype):
    (a, a_values), (b, b_values) = draw(rng, "bf16", 50, 9600), draw(rng, dtype, 70, 9600)
    pack = nk.dots_pack(b, device=device)
    assert_close(nk.angulars_packed(a, pack), metric_of("angulars", a_values, b_values))
    assert_close(nk.dots_packed(a, pack, out_dtype="bf16").astype(float), a_values @ b_values.T, 2**-8)


def test_a_mixed_cell_has_the_same_bits_in_any_call(rng):
    a, pack = draw(rng, "bf16", 60, 4128)[0], nk.dots_pack(draw(rng, "mxfp4", 200, 4128)[0])
    whole = nk.dots_packed(a, pack)
    for rows in 1, 3, 13:
        assert_same_bits(nk.dots_packed(a[:rows], pack), whole[:rows])
    assert_same_bits(nk.dots_packed(a, pack, threads=2), whole)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_far_block_scales_change_no_bit_between_few_rows_and_many(rng, each_device, rows):
    (a, a_values), b = draw(rng, "bf16", 20, 256), draw(rng, "mxfp4", 200, 256)[0]
    b.scales[::3] = rng.integers(20, 235, b.scales[::3].shape)
    b.scales[1::7, 2], b.codes[1::7, 32:48] = 0, 0  # As a block of zeros is cast.
    pack, b_values = nk.dots_pack(b, device=each_device), nk.astype(b, "f32").astype(float)
    cells = nk.dots_packed(a[:rows], pack)
    assert_same_bits(cells, nk.dots_packed(a, pack)[:rows])
    assert (abs(cells - a_values[:rows] @ b_values.T) <= 2**-16 * abs(a_values[:rows]) @ abs(b_values.T)).all()


def test_a_huge_block_scale_wipes_out_no_earlier_sum(each_device):
    a, b = np.zeros((1, 64), np.float32), np.ones((70, 64), np.float32)
    a[:, :32], b[::2, 32:] = 2.0**-80, 2.0**120
    cells = nk.dots_packed(nk.astype(a, "bf16"), nk.dots_pack(nk.astype(b, "mxfp4"), device=each_device))
    assert cells.tolist() == [[2.0**-75] * 70]


def test_a_block_scale_of_nan_makes_its_column_nan(rng, each_device):
    b = nk.astype(rng.normal(size=(5, 64)).astype(np.float32), "mxfp4")
    b.scales[3, 1] = 255
    cells = nk.dots_packed(draw(rng, "bf16", 1, 64)[0], nk.dots_pack(b, device=each_device))
    assert np.isnan(cells).tolist() == [[False, False, False, True, False]]


@pytest.mark.gpu
@needs_f64
def test_f32_summed_in_f32(rng, each_device):
    (a, a_values), (b, b_values) = draw(rng, "f32", 29, 150), draw(rng, "f32", 67, 150)
    pack = nk.dots_pack(b, device=each_device)
    for metric in "dots", "angulars":
        cells = getattr(nk, f"{metric}_packed")(a, pack, sum_dtype="f32")
        assert cells.dtype == np.float32
        assert_close(cells, metric_of(metric, a_values, b_values))


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "result"), [("bf16", ml_dtypes.bfloat16), ("i8", np.float16)])
def test_a_result_is_the_usual_one_rounded(rng, each_device, dtype, result):
    a, pack = draw(rng, dtype, 29, 150)[0], nk.dots_pack(draw(rng, dtype, 67, 150)[0], device=each_device)
    whole = np.full((29, 70), 5, result)
    nk.dots_packed(a, pack, out_dtype=result, out=whole[:, 1:68])
    assert_same_bits(whole[:, 1:68], nk.dots_packed(a, pack).astype(np.float32).astype(result))
    assert (whole[:, [0, 68, 69]] == 5).all()


@pytest.mark.gpu
@pytest.mark.parametrize(("rows_dtype", "dtype"), [("i8", "i8"), ("bf16", "mxfp4")])
def test_an_epilogue_reads_its_vectors(rng, each_device, rows_dtype, dtype):
    (a, a_values), (b, b_values) = draw(rng, rows_dtype, 29, 96), draw(rng, dtype, 67, 96)
    scale, bias, gain = (rng.normal(size=length).astype(np.float32) for length in (67, 67, 29))
    epilogue = nk.Epilogue(
        "y = x * scale / 8 + bias; relu(y) + gain * tanh(y)", {"scale": scale, "bias": bias}, {"gain": gain}
    )
    y = a_values @ b_values.T * scale / 8 + bias
    wanted, pack = np.maximum(y, 0) + gain[:, None] * np.tanh(y), nk.dots_pack(b, device=each_device)
    assert_close(nk.dots_packed(a, pack, epilogue=epilogue), wanted)
    wanted[:2] = 0
    assert_close(nk.dots_packed(a, pack, epilogue=pickle.loads(pickle.dumps(epilogue)), start_row=2), wanted)


def test_a_square_is_a_product_and_a_cube_is_a_power(rng, each_device):
    a, pack = draw(rng, "bf16", 9, 32)[0], nk.dots_pack(draw(rng, "bf16", 21, 32)[0], device=each_device)
    cells = nk.dots_packed(a, pack)
    assert_same_bits(nk.dots_packed(a, pack, epilogue=nk.Epilogue("x ** 2")), cells * cells)
    assert_close(nk.dots_packed(a, pack, epilogue=nk.Epilogue("x ** 3")), cells.astype(np.float64) ** 3)


@pytest.mark.parametrize("shape", [(600, 130), (2, 5000)])
def test_threads_keep_an_epilogues_vectors_in_place(rng, shape):
    a, pack = draw(rng, "bf16", shape[0], 256)[0], nk.dots_pack(draw(rng, "bf16", shape[1], 256)[0])
    rows, columns = (np.arange(length, dtype=np.float32) for length in shape)
    cells = nk.angulars_packed(a, pack, epilogue=nk.Epilogue("c - r", {"c": columns}, {"r": rows}), threads=2)
    assert_same_bits(cells, columns - rows[:, None])


@pytest.mark.parametrize(
    "dtype", sample("e4m3 mxfp8e4m3", "mxfp4 nvfp4", among=["e4m3", "mxfp8e4m3", "mxfp4", "nvfp4", "mxfp6e2m3"])
)
@pytest.mark.parametrize("tokens", [1, 40])
def test_bf16_queries_over_narrow_keys(rng, each_device, dtype, tokens):
    (q, q_values), (k, k_values), (v, v_values) = (
        draw(rng, name, *shape, 64) for name, shape in [("bf16", (tokens, 4)), (dtype, (90, 2)), (dtype, (90, 2))]
    )
    output = nk.attention_packed(q, nk.attention_pack(k, v, device=each_device), causal=True)
    assert_close(output, attention_of(q_values, k_values, v_values, [0, tokens], [(0, 90)], 1 / 8, after=0)[0], 2**-7)


def test_nothing_compiles_after_a_warm_up(rng):
    a, pack = draw(rng, "bf16", 5, 32)[0], nk.dots_pack(draw(rng, "e2m3", 9, 32)[0])
    choices = {"epilogue": nk.Epilogue("x * x"), "out_dtype": "f32"}
    for verb in "dots_packed", "dots_top_k":
        nk.warm_up(verb, "e2m3", (5, 9, 32), a_dtype="bf16", **choices)
    before = nk.counters()
    nk.dots_packed(a, pack, **choices)
    nk.top_k(a, pack, 2, **choices)
    assert nk.counters() == before._replace(hits=before.hits + 2)
    assert "tile.keep_best" in nk.emit("dots_top_k", "e2m3", a_dtype="bf16", stage="tile", **choices)


ONES = np.ones(3, np.float32)


@pytest.mark.parametrize(
    ("choices", "error", "words"),
    [
        ({"sum_dtype": "f64"}, TypeError, "sum_dtype is f64 for a pack of bf16"),
        ({"out_dtype": "e4m3"}, TypeError, "out_dtype is e4m3"),
        ({"epilogue": "x + 1"}, TypeError, "must be an Epilogue"),
        ({"epilogue": nk.Epilogue("x + b", rows={"b": ONES})}, ValueError, r"b has shape \(3,\), but must have \(2,\)"),
        ({"epilogue": nk.Epilogue("x + b", {"b": np.ones(3)})}, TypeError, "b holds f64"),
        ({"dtype": "f32"}, TypeError, "unexpected keyword argument 'dtype'"),
    ],
)
def test_a_wrong_choice_is_named(choices, error, words):
    with pytest.raises(error, match=words):
        nk.dots_packed(np.ones((2, 8), np.float32), nk.dots_pack(np.ones((3, 8), ml_dtypes.bfloat16)), **choices)


@pytest.mark.parametrize(
    ("expression", "vectors", "words"),
    [
        ("x + y", {}, "no vector is named 'y'"),
        ("sum(x)", {}, "cell by cell"),
        ("f64(x)", {}, "f32 alone"),
        ("x", {"a b": ONES}, "'a b' cannot name a vector"),
        ("x", {"x": ONES}, "has a meaning already"),
        ("x", {f"v{index}": ONES for index in range(17)}, "at most 16"),
    ],
)
def test_a_wrong_epilogue_is_named(expression, vectors, words):
    with pytest.raises(ValueError, match=words):
        nk.Epilogue(expression, vectors)
