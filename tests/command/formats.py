"""The twenty dtypes and five metrics, in NumPy and ml_dtypes."""

import ml_dtypes
import numpy as np

FLOATS = {
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
INTEGERS = {"i8": np.int8, "u8": np.uint8, "i4": ml_dtypes.int4, "u4": ml_dtypes.uint4}
MX_ELEMENTS = {"mxfp4": "e2m1", "mxfp6e2m3": "e2m3", "mxfp6e3m2": "e3m2", "mxfp8e4m3": "e4m3", "mxfp8e5m2": "e5m2"}
DTYPES = [*FLOATS, *INTEGERS, "nvfp4", *MX_ELEMENTS, "u1"]


def metrics_of(dtype):
    return ["dots", "hammings", "jaccards"] if dtype == "u1" else ["dots", "angulars", "euclideans"]


PAIRS = [(metric, dtype) for dtype in DTYPES for metric in metrics_of(dtype)]


def result_type(metric, dtype):
    if metric in ("dots", "hammings") and dtype[0] in "iu":
        return np.int32 if dtype[0] == "i" else np.uint32
    return np.float64 if dtype in ("f32", "f64") else np.float32


def sample(rng, shape, dtype):
    """Values that `dtype` admits: any whole number in its range, or floats that it has to round."""
    if dtype in INTEGERS:
        limits = ml_dtypes.iinfo(INTEGERS[dtype])
        return rng.integers(limits.min, limits.max + 1, shape)
    return rng.standard_normal(shape, np.float32).clip(-6, 6)


def rounded(values, dtype):
    most = float(ml_dtypes.finfo(FLOATS[dtype]).max)
    return values.astype(np.float64).clip(-most, most).astype(FLOATS[dtype]).astype(np.float64)


def quantised(values, dtype):
    """What a matrix is worth after its conversion to `dtype`, in float64. No block may be all zeros."""
    if dtype == "u1":
        return (values > 0).astype(np.float64)
    if dtype in INTEGERS:
        return values.astype(np.float64)
    if dtype in FLOATS:
        return rounded(values, dtype)
    (rows, depth), block = values.shape, 16 if dtype == "nvfp4" else 32
    blocks = np.pad(values.astype(np.float64), [(0, 0), (0, -depth % block)]).reshape(rows, -1, block)
    largest = np.abs(blocks).max(axis=2, keepdims=True)
    element = MX_ELEMENTS.get(dtype, "e2m1")
    if dtype == "nvfp4":
        tensor_scale = float(np.float32(largest.max() / (6 * 448)))
        scales = rounded(largest / 6 / tensor_scale, "e4m3") * tensor_scale
    else:
        scales = 2 ** (np.floor(np.log2(largest)) - (ml_dtypes.finfo(FLOATS[element]).maxexp - 1))
    return (rounded(blocks / scales, element) * scales).reshape(rows, -1)[:, :depth]


def check_metric(found, metric, dtype, a, b):
    """Against the definition, within the bound that the library promises. No row of `a` or `b` is all zeros."""
    a, b = quantised(a, dtype), quantised(b, dtype)
    dots, p, q = a @ b.T, (a * a).sum(axis=1)[:, None], (b * b).sum(axis=1)
    assert (found.dtype, found.shape) == (result_type(metric, dtype), dots.shape)
    unit = {"float32": 2.0**-22, "float64": 2.0**-51}.get(found.dtype.name, 0) * (a.shape[1] + 2)
    cells = found.astype(np.float64)
    if metric == "dots":
        errors, bounds = cells - dots, unit * (np.abs(a) @ np.abs(b).T)
    elif metric == "angulars":
        errors, bounds = cells - (1 - dots / np.sqrt(p * q)), 4 * unit
    elif metric == "euclideans":
        errors, bounds = cells**2 - (p + q - 2 * dots), 4 * unit * (p + q)
    elif metric == "hammings":
        errors, bounds = cells - (p + q - 2 * dots), 0
    else:
        errors, bounds = cells - (1 - dots / (p + q - dots)), 2.0**-22
    np.testing.assert_array_equal(np.argwhere(~(np.abs(errors) <= bounds)), np.empty((0, 2)), "the wrong cells")
