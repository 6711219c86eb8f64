"""`run rope`."""

import numpy as np
import pytest
from driver import refuse
from formats import sample
from tensors import angles, check_rope, rope, save


@pytest.mark.parametrize("dtype", ["f32", "bf16", "e4m3"])
def test_each_dtype_in_several_tasks(rng, dtype):
    x = sample(rng, (1000, 3, 50), dtype)
    check_rope(rope(x, "--dtype", dtype, "--threads", 3), x, angles(range(1000), 50), dtype)


def test_each_sequence_counts_its_own_positions(rng):
    x = sample(rng, (7, 2, 8), "f32")
    found = rope(x, "--offsets", "0,3,3,7", "--first-position", 100000, "--base", 5e5)
    check_rope(found, x, angles(100000 + np.r_[:3, :4], 8, 5e5))


def test_a_long_table_is_read_by_position(rng):
    x, turns = sample(rng, (7, 2, 8), "f32"), rng.uniform(0, 7, (64, 4))
    cos, sin = save(cos=np.cos(turns), sin=np.sin(turns))
    check_rope(rope(x, "--cos", cos, "--sin", sin), x, turns[:7])
    found = rope(x, "--cos", cos, "--sin", sin, "--offsets", "0,3,7", "--first-position", 60)
    check_rope(found, x, turns[60 + np.r_[:3, :4]])


@pytest.mark.parametrize("repeats", [(1, 1), (2, 1), (1, 1, 2)])
def test_tables_of_a_batch(rng, repeats):
    x, turns = sample(rng, (10, 3, 8), "f32"), rng.uniform(0, 7, (5, 4))
    cos, sin = save(cos=np.tile(np.cos(turns), repeats), sin=np.tile(np.sin(turns), repeats))
    options = ["--layout", "batch,heads,tokens,depth", "--cos", cos, "--sin", sin]
    found = rope(x.reshape(2, 5, 3, 8).swapaxes(1, 2), *options)
    check_rope(found.swapaxes(1, 2).reshape(x.shape), x, np.tile(turns, (2, 1)))


def test_no_tokens():
    assert rope(np.ones((0, 2, 4), np.float32)).shape == (0, 2, 4)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--heads 4", "depth 3 in x.npy is odd"),
        ("--dtype f16", "choose a --dtype from bf16, f32, e4m3"),
        ("--base 0", "--base is 0"),
        ("--cos x.npy", "requires --sin"),
        ("--cos x.npy --sin x.npy --base 2", "excludes"),
        ("--cos x.npy --sin x.npy --heads 2", "have shape (5, 3)"),
        ("--cos x.npy --sin x.npy", "the halves of row 0 differ"),
    ],
)
def test_refusals(options, expected):
    x = np.arange(60, dtype=np.float32).reshape(5, 12)
    assert expected in refuse("run", "rope", *save(x=x), "-o", "out.npy", *options.split())
