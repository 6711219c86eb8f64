import numpy as np
import pytest
from operands import assert_close, assert_same_bits, attention_of, draw, sample

import numkong_jit as nk

DTYPES = ["bf16", "f16", "e4m3", "i8", "nvfp4", "mxfp4", "mxfp6e2m3", "mxfp6e3m2", "mxfp8e4m3", "mxfp8e5m2"]
HEADS, KEY_HEADS, DEPTH = 4, 2, 32
TOLERANCE = 2.0**-7  # Some capabilities round the weights to bf16.

# The second segment is empty, and the others have spare rows.
SEGMENTS = {"key_offsets": [1, 8, 10, 90], "key_lengths": [5, 0, 70]}
KEY_RANGES = [(1, 6), (8, 8), (10, 80)]
QUERY_OFFSETS = [0, 7, 9, 18]


def draw_batch(rng, dtype, queries=18, keys=90):
    shapes = (queries, HEADS), (keys, KEY_HEADS), (keys, KEY_HEADS)
    return zip(*(draw(rng, dtype, *shape, DEPTH) for shape in shapes), strict=True)


@pytest.mark.parametrize("dtype", sample("i8", everywhere="bf16 nvfp4", among=DTYPES))
def test_a_ragged_batch(rng, device, dtype):
    (q, k, v), values = draw_batch(rng, dtype)
    pack = nk.attention_pack(k, v, **SEGMENTS, device=device)
    assert (pack.dtype, pack.heads, pack.depth, pack.segments) == (dtype, KEY_HEADS, DEPTH, 3)
    assert {name: getattr(pack, name).tolist() for name in SEGMENTS} == SEGMENTS

    logs = np.empty((18, HEADS), np.float32)
    band = {"keys_before": 20, "keys_after": 1}
    found = nk.attention_packed(q, pack, query_offsets=QUERY_OFFSETS, scale=0.05, log_sum_exp=logs, **band)
    wanted, wanted_logs = attention_of(*values, QUERY_OFFSETS, KEY_RANGES, 0.05, *band.values())
    assert_close(found, wanted, TOLERANCE)
    np.testing.assert_allclose(logs, wanted_logs, atol=4 * TOLERANCE)


@pytest.mark.parametrize("causal", [False, True])
def test_defaults(rng, causal):
    (q, k, v), values = draw_batch(rng, "bf16", 75)
    scoring = DEPTH**-0.5, np.inf, 0 if causal else np.inf
    alone = nk.attention_packed(q, nk.attention_pack(k, v), causal=causal)
    assert_close(alone, attention_of(*values, [0, 75], [(0, 90)], *scoring)[0], TOLERANCE)
    ragged = nk.attention_packed(q, nk.attention_pack(k, v, **SEGMENTS), causal=causal)
    assert_close(ragged, attention_of(*values, [0, 5, 5, 75], KEY_RANGES, *scoring)[0], TOLERANCE)


def test_operands_may_be_parts_of_one_projection_or_have_heads_first(rng):
    fused, _ = draw(rng, "bf16", 30, HEADS + 2 * KEY_HEADS, DEPTH)
    q, k, v = np.split(fused, [HEADS, HEADS + KEY_HEADS], axis=1)
    wanted = nk.attention_packed(q.copy(), nk.attention_pack(k.copy(), v.copy()))
    out = np.zeros((30, HEADS + 1, DEPTH), np.float32)
    nk.attention_packed(q, nk.attention_pack(k, v), out=out[:, 1:])
    assert_same_bits(out[:, 1:], wanted)
    assert not out[:, 0].any()
    q, k, v = (each.swapaxes(0, 1).copy().swapaxes(0, 1) for each in (q, k, v))
    assert_same_bits(nk.attention_packed(q, nk.attention_pack(k, v)), wanted)


@pytest.mark.gpu
def test_no_queries_or_no_keys(rng, device):
    (q, k, v), _ = draw_batch(rng, "bf16", 18)
    assert nk.attention_packed(q[:0], nk.attention_pack(k, v, device=device), threads=2).shape == (0, HEADS, DEPTH)
    assert not nk.attention_packed(q, nk.attention_pack(k[:0], v[:0], device=device)).any()
    assert nk.attention_pack(k, v, key_offsets=[0], device=device).segments == 0


@pytest.mark.parametrize("dtype", sample("mxfp4", everywhere="bf16", among=["bf16", *DTYPES[4:]]))
def test_gradients_agree_with_finite_differences(rng, device, dtype):
    (q, k, v), values = draw_batch(rng, dtype)
    pack, options = nk.attention_pack(k, v, **SEGMENTS, device=device), {"query_offsets": QUERY_OFFSETS, "causal": True}
    logs, d_output = np.empty((18, HEADS), np.float32), rng.normal(size=(18, HEADS, DEPTH)).astype(np.float32)
    output = nk.attention_packed(q, pack, log_sum_exp=logs, **options)
    gradients = nk.attention_packed_gradients(q, pack, output, d_output, logs, **options)

    def loss(index, step):
        moved = [each + step if at == index else each for at, each in enumerate(values)]
        return (attention_of(*moved, QUERY_OFFSETS, KEY_RANGES, DEPTH**-0.5, after=0)[0] * d_output).sum()

    for index, gradient in enumerate(gradients):
        direction = rng.normal(size=values[index].shape)
        slope = (loss(index, 1e-5 * direction) - loss(index, -1e-5 * direction)) / 2e-5
        assert (gradient * direction).sum() == pytest.approx(slope, abs=4 * TOLERANCE * float(np.linalg.norm(gradient)))

    out = tuple(np.full_like(gradient, 5) for gradient in gradients)
    nk.attention_packed_gradients(q, pack, output, d_output, logs, out=out, **options)
    for spare in gradients[1:]:
        spare[[0, 6, 7, 8, 9, *range(80, 90)]] += 5
    for found, wanted in zip(out, gradients, strict=True):
        assert_same_bits(found, wanted)


@pytest.mark.parametrize("dtype", sample("nvfp4", everywhere="bf16", among=DTYPES))
def test_a_cache_gives_the_bits_of_a_fresh_pack(rng, device, dtype):
    (q, k, v), _ = draw_batch(rng, dtype)
    cache = nk.attention_cache(dtype, heads=KEY_HEADS, depth=DEPTH, capacity=100, segments=3, device=device)
    cache.append(k[10:79], v[10:79], segment=2)
    cache.append(k[1:9], v[1:9])
    cache.truncate(5)
    cache.append(k[79:80], v[79:80], segment=2)
    assert cache.key_lengths.tolist() == SEGMENTS["key_lengths"]
    assert cache.room(2) == 30
    fresh = nk.attention_pack(k, v, **SEGMENTS, device=device)
    assert_same_bits(*(nk.attention_packed(q, pack, query_offsets=QUERY_OFFSETS) for pack in (cache, fresh)))


def test_a_cache_appends_all_or_nothing(rng):
    (_, k, v), _ = draw_batch(rng, "bf16", keys=200)
    cache = nk.attention_cache("bf16", heads=KEY_HEADS, depth=DEPTH, capacity=64, segments=2, segment_capacity=150)
    with pytest.raises(ValueError, match="150"):
        cache.append(k, v)
    with pytest.raises(MemoryError):
        cache.append(k[:150], v[:150])
    assert cache.key_lengths.tolist() == [0, 0]


@pytest.mark.parametrize("dtype", sample("f32 e4m3", everywhere="bf16", among=["f32", "bf16", "e4m3"]))
def test_rope(rng, device, dtype):
    fused, values = draw(rng, dtype, 9, HEADS + 1, 6)
    x, angles = fused[:, 1:], rng.uniform(0, 6, (9, 3))
    points = (values[:, 1:, :3] + 1j * values[:, 1:, 3:]) * np.exp(1j * angles)[:, None]
    tables = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    turned = nk.attention_rope(x, *tables, device=device)
    assert turned.dtype == x.dtype
    tolerance = {"f32": 1e-6, "bf16": 2.0**-8, "e4m3": 2.0**-4}[dtype]
    assert_close(turned.astype(float), np.concatenate([points.real, points.imag], axis=2), tolerance)

    nk.attention_rope(x, *tables, out=x, device=device)
    assert_same_bits(x, turned)
    assert (fused[:, 0].astype(float) == values[:, 0]).all()
