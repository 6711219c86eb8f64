"""Operands with their exact values, made by the harness's model of the dtypes and not by the package's casts."""

import formats
import numpy as np
import pytest
from formats import FORMATS

import numkong_jit as nk

needs_f64 = pytest.mark.only_on("cpu", "vulkan", "cuda", "rocm")


def sample(names, everywhere="", among=FORMATS):
    """Parameters for all of `among`. Those not named are left to the long tests, and `everywhere` run on Vulkan too."""
    marks = {name: [] for name in names.split()} | dict.fromkeys(everywhere.split(), pytest.mark.gpu)
    return [pytest.param(name, marks=marks.get(name, pytest.mark.full)) for name in among]


def wrap(matrix, shape, low_first=False):
    format, outer = matrix.format, shape[:-1]
    codes = formats.to_bytes(format, matrix.codes, low_first)
    codes = codes.reshape(*outer, codes.shape[-1])
    if format.bits >= 8 and not format.block:
        return codes.view(format.numbers)
    scales = matrix.scales.reshape(*outer, -1) if format.block else None
    return nk.QuantizedArray(format.name, codes, scales, matrix.tensor_scale, low_first)


def draw(rng, dtype, *shape, low_first=False):
    """An operand, and its values in f64."""
    format = FORMATS[dtype]
    values = rng.normal(size=(np.prod(shape[:-1], dtype=int), shape[-1])) * (1 if format.is_float else 3)
    with np.errstate(all="ignore"):
        matrix = formats.encode(format, values.astype(np.float32), 2.0**-7 if dtype == "nvfp4" else None)
    exact = formats.exact_values_of(matrix)
    return wrap(matrix, shape, low_first), exact.reshape(shape)


def metric_of(metric, a, b):
    dots, p, q = a @ b.T, (a * a).sum(axis=1)[:, None], (b * b).sum(axis=1)
    return {
        "dots": lambda: dots,
        "angulars": lambda: 1 - dots / np.sqrt(p * q),
        "euclideans": lambda: np.linalg.norm(a[:, None] - b, axis=2),
        "hammings": lambda: (a[:, None] != b).sum(axis=2),
        "jaccards": lambda: 1 - dots / np.maximum(a[:, None], b).sum(axis=2),
    }[metric]()


def assert_close(found, wanted, tolerance=1e-5):
    assert type(found) is np.ndarray
    assert found.shape == wanted.shape
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * np.abs(wanted).max(initial=1))


def assert_same_bits(found, wanted):
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    assert found.tobytes() == wanted.tobytes()


def attention_of(q, k, v, query_offsets, key_ranges, scale, before=np.inf, after=np.inf):
    """The output and the log-sum-exp, one query and head at a time."""
    output, logs = np.zeros(q.shape), np.full(q.shape[:2], -np.inf)
    for first, end, (start, stop) in zip(query_offsets[:-1], query_offsets[1:], key_ranges, strict=True):
        for token, head in np.ndindex(end - first, q.shape[1]):
            own, shared = stop - (end - first) + token, head * k.shape[1] // q.shape[1]
            seen = [key for key in range(start, stop) if -before <= key - own <= after]
            if seen:
                powers = np.exp(scale * k[seen, shared] @ q[first + token, head])
                output[first + token, head] = powers @ v[seen, shared] / powers.sum()
                logs[first + token, head] = np.log(powers.sum())
    return output, logs
