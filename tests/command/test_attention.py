"""`run attention`: that files, layouts and options reach the library as they should."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from driver import refuse, succeed
from numpy.testing import assert_array_equal
from tensors import (
    ATTENTION_DTYPES,
    GRADIENTS,
    Reference,
    attend,
    differentiate,
    operands,
    refuse_attention,
    save,
    visible,
)


@pytest.mark.parametrize("dtype", ATTENTION_DTYPES)
def test_each_dtype_at_a_depth_that_splits_a_block(rng, dtype):
    q, k, v = operands(rng, dtype=dtype)
    scale = 1e-4 if dtype == "i8" else None
    found = attend(q, k, v, "--dtype", dtype, "--causal", *(["--scale", scale] if scale else []))
    Reference(q, k, v, visible(70, 90, after=0), dtype, scale).check(found)


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        ("", np.inf, np.inf),
        ("--window 3", 2, 0),
        ("--keys-before 0 --keys-after 2", 0, 2),
        ("--causal --keys-before 1", 1, 0),
    ],
)
def test_bands_with_queries_that_see_no_key(rng, options, before, after):
    q, k, v = operands(rng, queries=20, keys=13)
    Reference(q, k, v, visible(20, 13, before, after), scale=-0.5).check(
        attend(q, k, v, "--scale=-0.5", *options.split())
    )


@pytest.mark.parametrize("dtype", ["bf16", "nvfp4"])
def test_gradients_with_values_of_another_depth(rng, dtype):
    q, k, v = operands(rng)
    v, given = v[..., :10], rng.standard_normal((70, 4, 10), np.float32)
    reference = Reference(q, k, v, visible(70, 90, after=0), dtype)
    reference.check_gradients(differentiate(q, k, v, given, "--causal", "--dtype", dtype), given)
    reference.check([np.load("out.npy"), np.load("lse.npy")])


def test_ragged_sequences_with_spare_keys(rng):
    q, k, v = operands(rng, queries=12, keys=100)
    mask = np.zeros((12, 100), bool)
    mask[:5, :70], mask[5:, 85:] = visible(5, 70, after=0), visible(7, 15, after=0)
    reference, given = Reference(q, k, v, mask), rng.standard_normal(q.shape, np.float32)
    k[70:80] = v[70:80] = np.nan
    options = ["--offsets", "0,5,5,12", "--key-offsets", *save(starts=[0, 80, 85, 100]), "--key-lengths", "70,5,15"]
    reference.check(attend(q, k, v, *options, "--causal"))
    reference.check_gradients(differentiate(q, k, v, given, *options, "--causal"), given)


@pytest.mark.parametrize("dtype", ["nvfp4", "e4m3"])
def test_padding_changes_no_bit(rng, dtype):
    q, k, v = operands(rng, queries=12, keys=100)
    wanted = attend(q, k[:70], v[:70], "--dtype", dtype)
    k[70:], v[70:] = 1e30, np.nan
    assert_array_equal(attend(q, k, v, "--dtype", dtype, "--key-lengths", 70)[0], wanted[0])


@pytest.mark.parametrize(
    ("layout", "order", "storage"),
    [
        ("batch,heads,tokens,depth", (0, 2, 1, 3), np.ascontiguousarray),
        ("batch,tokens,heads,depth", (0, 1, 2, 3), np.asfortranarray),
        ("tokens,batch,heads,depth", (1, 0, 2, 3), lambda array: array.astype(">f4", order="C")),
    ],
)
def test_a_batch_is_its_sequences_end_to_end(rng, layout, order, storage):
    def laid_out(array):
        return array.reshape(3, 10, array.shape[1], -1).transpose(order)

    tensors = [*operands(rng, 30, 30), rng.standard_normal((30, 4, 24), np.float32)]
    expected = [*differentiate(*tensors, "--offsets", "0,10,20,30"), np.load("out.npy"), np.load("lse.npy")]
    found = differentiate(*(storage(laid_out(tensor)) for tensor in tensors), "--layout", layout)
    for result, flat in zip([*found, np.load("out.npy"), np.load("lse.npy")[..., None]], expected, strict=True):
        assert_array_equal(result, laid_out(flat), strict=True)


@pytest.mark.parametrize("storage", [np.ascontiguousarray, np.asfortranarray])
def test_heads_side_by_side(rng, storage):
    tensors = operands(rng)
    output, log_sum_exp = attend(*tensors)
    found = attend(*(storage(tensor.reshape(len(tensor), -1)) for tensor in tensors), "--heads", 4)
    assert_array_equal(found[0], output.reshape(70, 96))
    assert_array_equal(found[1], log_sum_exp)
    assert_array_equal(attend(*(tensor[:, 0] for tensor in tensors))[0], output[:, 0])


@pytest.mark.parametrize("queries", [1, 70])
def test_threads_change_no_bit(rng, queries):
    tensors = [*operands(rng, queries), rng.standard_normal((queries, 4, 24), np.float32)]
    one, many = ([*differentiate(*tensors, "--causal", "--threads", count), np.load("out.npy")] for count in (1, 5))
    for first, second in zip(one, many, strict=True):
        assert_array_equal(first, second)


def test_safetensors_keep_their_type(rng):
    tensors = [tensor.astype(ml_dtypes.bfloat16) for tensor in operands(rng)]
    safetensors.numpy.save_file(dict(zip("qkv", tensors, strict=True)), "m.safetensors")
    result = succeed("run", "attention", *(f"m.safetensors:{name}" for name in "qkv"), "-o", "kept.npy")
    assert result.stderr.startswith(
        b"numkong-jit: 70 queries and 90 keys in 1 sequence, 4 heads over 2 of depth 24, in bf16"
    )
    assert_array_equal(np.load("kept.npy"), attend(*(tensor.astype(np.float32) for tensor in tensors))[0])


def test_no_queries_or_no_keys(rng):
    assert attend(*operands(rng, queries=0))[0].shape == (0, 4, 24)
    output, log_sum_exp = attend(*operands(rng, keys=0))
    assert_array_equal(output, np.zeros((70, 4, 24)))
    assert np.isneginf(log_sum_exp).all()


@pytest.mark.parametrize(
    ("shapes", "options", "expected"),
    [
        ([(1, 2, 5, 8)] * 3, "", "--layout batch,heads,tokens,depth"),
        ([(8,)] * 3, "", "reshape it to (tokens, heads, depth)"),
        ([(5, 2, 8), (5, 16), (5, 16)], "", "k.npy has shape (5, 16), but the layout is tokens,heads,depth"),
        ([(5, 2, 8), (5, 2, 4), (5, 2, 4)], "", "one depth"),
        ([(5, 3, 8), (5, 2, 8), (5, 2, 8)], "", "multiple of the key heads"),
        ([(5, 2, 8), (5, 2, 8), (6, 2, 8)], "", "differ only in depth"),
        ([(2, 5, 8), (3, 5, 8), (3, 5, 8)], "--layout batch,tokens,depth", "one batch"),
        ([(5, 0, 8)] * 3, "", "0 heads"),
        ([(5, 2, 0)] * 3, "", "depth 0"),
        ([(5, 4096)] * 3, "", "from 1 to 2048"),
        ([(5, 8)] * 3, "--heads 3", "does not split into 3 heads"),
        ([(5, 2, 8), (6, 2, 8), (6, 2, 8)], "--offsets 0,2,5", "add --key-offsets"),
        *(
            ([(5, 2, 8)] * 3, options, expected)
            for options, expected in {
                "--heads 4": "--heads is 4",
                "--layout bhtd": "not a list such as",
                "--layout tokens,tokens,depth": "each once",
                "--layout batch,tokens,depth --offsets 0,2": "has a batch",
                "--dtype f32": "f32 has no attention_packed; choose a --dtype from bf16",
                "--scale nan": "--scale",
                "--scale 1e39": "finite f32",
                "--window 0": "whole number from 1",
                "--window 2 --keys-after 1": "excludes",
                "--offsets 2,3": "start at 0 and end at 5",
                "--offsets 0,4,3,5": "3 follows 4",
                "--offsets 0,2.5,5": "'2.5'",
                "--offsets 0,2,5 --key-offsets 0,5": "into 2 sequences",
                "--offsets q.npy": "one dimension",
                "--key-lengths 6": "has only 5",
                "--key-lengths 1,2": "must have 1",
                "--log-sum-exp out.npy": "-o and --log-sum-exp both name",
                "--query-gradient dq.npy": "requires --output-gradient",
                "--output-gradient q.npy": "needs a file to write",
                "--output-gradient q.npy --key-gradient dk.npy --dtype f16": "f16 has no attention_packed_gradients",
                "--top-k 3": "see `numkong-jit run attention --help`",
            }.items()
        ),
        ([(5, 2, 8), (6, 2, 8), (6, 2, 8)], "--output-gradient k.npy --key-gradient dk.npy", "the output's, (5, 2, 8)"),
    ],
)
def test_refusals(shapes, options, expected):
    assert expected in refuse_attention(*(np.ones(shape, np.float16) for shape in shapes), *options.split())


def test_a_refused_value_is_located_and_replaces_nothing():
    q = np.ones((2, 3, 5, 8), np.float32)
    v = q.copy()
    v[1, 2, 4, 7] = np.finfo(np.float32).max
    Path("out.npy").write_text("kept")
    options = [
        "--layout",
        "batch,heads,tokens,depth",
        "--output-gradient",
        "q.npy",
        "--log-sum-exp",
        "l.npy",
        *GRADIENTS,
    ]
    assert "at sequence 1, token 4, head 2, column 7, which overflows bf16" in refuse_attention(q, q, v, *options)
    assert Path("out.npy").read_text() == "kept"


def test_the_word_attention_elsewhere():
    with Path("attention").open("wb") as file:
        np.save(file, np.eye(2))
    succeed("run", "dots", "attention", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), np.eye(2))
    assert "directly after 'run'" in refuse("run", "-o", "out.npy", "rope", "attention")
