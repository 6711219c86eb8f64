"""After a warm-up, calls find their kernels in memory."""

import contextlib

import numpy as np
import pytest
from fresh import in_fresh_process
from operands import assert_close, attention_of, draw, metric_of

import numkong_jit as nk


@contextlib.contextmanager
def only_hits():
    nk.set_setting("compile", "never")
    before = nk.counters()
    yield
    assert nk.counters()._replace(hits=before.hits) == before
    assert nk.counters().hits > before.hits
    nk.set_setting("compile", None)


def check_packed(rng, metric, dtype, shape, device):
    rows, columns, depth = shape
    (a, a_values), (b, b_values) = draw(rng, dtype, rows, depth), draw(rng, dtype, columns, depth)
    found = getattr(nk, f"{metric}_packed")(a, nk.dots_pack(b, device=device))
    assert_close(found, metric_of(metric, a_values, b_values))


def check_symmetric(rng, dtype, count, depth, device):
    vectors, values = draw(rng, dtype, count, depth)
    assert_close(nk.dots_symmetric(vectors, device=device), np.triu(values @ values.T))


def check_attention(rng, tokens, depth, device):
    (q, q_values), (k, k_values), (v, v_values) = (draw(rng, "bf16", tokens, heads, depth) for heads in (2, 1, 1))
    cache = nk.attention_cache("bf16", heads=1, depth=depth, capacity=tokens, device=device)
    cache.append(k, v)
    wanted, _ = attention_of(q_values, k_values, v_values, [0, tokens], [(0, tokens)], depth**-0.5)
    for keys in cache, nk.attention_pack(k, v, device=device):
        assert_close(nk.attention_packed(q, keys), wanted, 2e-2)


@pytest.mark.gpu
@in_fresh_process(NUMKONG_JIT_CACHE="off")
def test_a_shape_gets_its_own_kernel_and_no_other(rng, device):
    for verb in "dots_pack", "angulars_packed", "dots_symmetric":
        nk.warm_up(verb, "i8", (2, 40, 48), device=device)
    assert nk.counters() == (0, 0, 0, 3)
    with only_hits():
        check_packed(rng, "angulars", "i8", (2, 70, 48), device)
        check_symmetric(rng, "i8", 9, 48, device)
        for shape in (3, 40, 48), (2, 40, 64):
            with pytest.raises(RuntimeError, match="NUMKONG_JIT_COMPILE is never"):
                check_packed(rng, "angulars", "i8", shape, device)


@pytest.mark.gpu
@in_fresh_process()
def test_no_shape_serves_every_product(rng, device):
    for verb in "dots_pack", "dots_packed", "dots_symmetric":
        nk.warm_up(verb, "u8", device=device)
    shapes = [(1, 40, 7), (3, 2, 33), (50, 70, 20)]
    if device == "cpu":
        shapes += [(rows, 33 + rows, rows) for rows in range(1, 61)]
    with only_hits():
        for shape in shapes:
            check_packed(rng, "dots", "u8", shape, device)
            check_symmetric(rng, "u8", *shape[1:], device)
        nk.set_setting("compile", "auto")
        check_packed(rng, "dots", "u8", (1, 40, 1000), device)
        nk.warm_up("dots_packed", "u8", device=device)


@in_fresh_process()
def test_an_operand_may_have_the_low_nibble_first():
    values = np.float32([[1, 2, 3, -4], [0, 7, -8, 5]])
    vectors = nk.astype(values, "i4", low_nibble_first=True)
    nk.warm_up("dots_symmetric", "i4")
    with only_hits():
        assert_close(nk.dots_symmetric(vectors), np.triu(values @ values.T))


@pytest.mark.gpu
@in_fresh_process()
def test_attention_at_one_depth(rng, device):
    for verb in "attention_pack", "attention_packed":
        nk.warm_up(verb, "bf16", (4, 0, 32), device=device)
    with only_hits():
        check_attention(rng, 2, 32, device)


@in_fresh_process()
def test_attention_at_every_depth(rng):
    for verb in "pack", "packed", "packed_gradients", "rope":
        nk.warm_up(f"attention_{verb}", "bf16")
    with only_hits():
        for tokens, depth in (1, 16), (2, 40), (5, 6), (30, 64):
            check_attention(rng, tokens, depth, "cpu")
        x, values = draw(rng, "bf16", 3, 1, 10)
        pack, logs = nk.attention_pack(x, x), np.empty((3, 1), np.float32)
        output = nk.attention_packed(x, pack, log_sum_exp=logs)
        _, _, d_values = nk.attention_packed_gradients(x, pack, output, np.ones_like(output), logs)
        assert_close(d_values.sum(axis=0), np.full((1, 10), 3), 2e-2)  # Each query's weights add up to 1.
        assert (nk.attention_rope(x, np.ones((3, 5), np.float32), np.zeros((3, 5), np.float32)) == values).all()


@pytest.mark.gpu
@in_fresh_process()
def test_casts(device):
    values = np.tile(np.float32([0, 1, 2, 3, 4, 6, -6, -1]), (2, 2))
    nk.warm_up_cast("f16", "nvfp4", to_low_nibble_first=True, device=device)
    nk.warm_up_cast("nvfp4", "f32", from_low_nibble_first=True, device=device)
    nk.warm_up_cast("f16", "f16", device=device)
    with only_hits():
        narrow = nk.astype(values.astype(np.float16), "nvfp4", low_nibble_first=True, device=device)
        assert_close(nk.astype(narrow, "f32", device=device), values)


@pytest.mark.gpu
@in_fresh_process(NUMKONG_JIT_CACHE="off", NUMKONG_JIT_COMPILE="never")
def test_refusals(device):
    for error, words, *arguments in [
        (ValueError, "verb is 'dots', but must be one of dots_pack, dots_packed", "dots", "i8"),
        (ValueError, "must be .rows, columns, depth.", "dots_packed", "i8", (1, 2)),
        (ValueError, "is -1", "dots_packed", "i8", (-1, 2, 3)),
        (ValueError, "depth is 3, but must be a multiple", "dots_packed", "i4", (1, 2, 3)),
        (ValueError, "a squared norm could wrap", "angulars_symmetric", "u8", (1, 1, 70000)),
        (ValueError, "depth is 0", "attention_packed", "bf16", (1, 1, 0)),
        (ValueError, "must be even", "attention_rope", "f32", (0, 0, 3)),
        (RuntimeError, "hammings take only u1", "hammings_packed", "f32"),
        (RuntimeError, "one that has gradients", "attention_packed_gradients", "i8"),
        (RuntimeError, "NUMKONG_JIT_COMPILE is never", "dots_packed", "i8"),
    ]:
        with pytest.raises(error, match=words):
            nk.warm_up(*arguments, device=device)
    with pytest.raises(ValueError, match="flags"):
        nk.warm_up_cast("f32", "i8", to_low_nibble_first=True, device=device)
    nk.warm_up("dots_packed", "i8", (0, 5, 5), device=device)  # Such a call has no kernel to need.
    assert nk.counters() == (0, 0, 0, 0)
