"""Runs the command as a user does, and says what NumPy would have answered."""

import os
import subprocess
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from formats import DTYPES, check_metric, metrics_of, sample
from numpy.testing import assert_array_equal

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("NUMKONG_JIT_COMMAND", str(ROOT / "build/bin/numkong-jit"))
os.environ.setdefault("NUMKONG_JIT_CACHE", "off")  # ctest names a cache. Without it, spare the user's own.

OPERANDS = {"bf16": ml_dtypes.bfloat16, "f16": np.float16, "f32": np.float32, "i8": np.int8, "u8": np.uint8}
RESULTS = {"bf16": np.float32, "f16": np.float32, "f32": np.float64, "i8": np.int32, "u8": np.uint32}

# Every dtype once, and every metric.
SAMPLED_PAIRS = [(metrics_of(dtype)[index % 3], dtype) for index, dtype in enumerate(DTYPES)] + [("jaccards", "u1")]


def unavailable(reason):
    """Skips the test. CI installs everything, so there it fails."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def call(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600} | options
    return subprocess.run([COMMAND, *map(str, arguments)], check=False, **options)


def succeed(*arguments, **options):
    result = call(*arguments, **options)
    assert result.returncode == 0, result.stderr.decode()
    return result


def refuse(*arguments, **options):
    """Returns the message, having checked that the folder holds the same names as before."""
    before = listing()
    result = call(*arguments, **options)
    message = result.stderr.decode()
    assert result.returncode in (1, 2), message
    assert message.startswith("numkong-jit: ")
    assert not result.stdout
    assert listing() == before
    return message


def listing():
    return sorted(str(path) for path in Path().rglob("*"))


def saved(arguments):
    """The arguments, with each array replaced by a file that holds it."""
    names = iter(["a.npy", "b.npy"])
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            np.save(name := next(names), argument)
            yield name
        else:
            yield argument


def run(metric, *arguments, **options):
    succeed("run", metric, *saved(arguments), "-o", "out.npy", **options)
    return np.load("out.npy")


def refuse_run(metric, *arguments, **options):
    return refuse("run", metric, *saved(arguments), "-o", "out.npy", **options)


dots, refuse_dots = partial(run, "dots"), partial(refuse_run, "dots")


def top_k(*arguments, k, metric="dots"):
    return run(metric, *arguments, "--top-k", k, "--scores", "scores.npy"), np.load("scores.npy")


def check_top_k(found, scores):
    """NaN in `scores` marks what may not be chosen. NumPy sorts it last."""
    indices, values = found
    expected = np.argsort(-scores, axis=1, kind="stable")[:, : indices.shape[1]]
    assert indices.dtype == np.int64
    assert_array_equal(indices, expected)
    assert_array_equal(values, np.take_along_axis(scores, expected, axis=1))


def check_nearest(found, distances):
    indices, values = found
    check_top_k((indices, -values.astype(np.float64)), -distances.astype(np.float64))


def check_pair(rng, metric, dtype, *options):
    """Two inputs, one input and top-k, at a depth that splits a byte and a block."""
    a, b = sample(rng, (70, 101), dtype), sample(rng, (131, 101), dtype)
    options = ["--dtype", dtype, *options]
    check_metric(run(metric, a, b, *options), metric, dtype, a, b)
    check_metric(run(metric, b, *options), metric, dtype, b, b)
    check = check_top_k if metric == "dots" else check_nearest
    check(top_k(b, *options, k=7, metric=metric), run(metric, b, b, *options).astype(np.float64))


def bench(verb, dtype, shape, *options):
    """The report's lines, by their labels."""
    text = succeed("bench", verb, "--dtype", dtype, "--shape", shape, "--seconds", 0, *options).stdout.decode()
    return dict(line.split(maxsplit=1) for line in text.splitlines())


def small_integers(rng, shape, dtype="f32"):
    """Values whose dots are exact in every dtype, and often tie."""
    return rng.integers(0 if dtype == "u8" else -4, 5, shape).astype(OPERANDS[dtype])


def exact_dots(a, b=None):
    a = np.atleast_2d(a).astype(np.float64)
    return a @ (a if b is None else np.atleast_2d(b).astype(np.float64)).T


def cpu_targets():
    """Those of every architecture, each with whether it runs here."""
    _, *rows = succeed("targets").stdout.decode().partition("\ncuda ")[0].splitlines()
    return {name: here == "yes" for name, here, *_ in map(str.split, rows)}


def runnable_targets():
    return [name for name, runs in cpu_targets().items() if runs]
