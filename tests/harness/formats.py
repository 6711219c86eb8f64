"""The dtypes, and what a cast should give, from ml_dtypes and the two scaling recipes, apart from the compiler."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np


@dataclass(frozen=True)
class Format:
    name: str
    code: int
    bits: int
    numbers: type
    block: int = 0

    def __str__(self):
        return self.name

    @property
    def unsigned(self):
        return np.dtype(f"u{max(self.bits // 8, 1)}")

    @property
    def is_float(self):
        return self.name[0] not in "iu"

    @property
    def depth_multiple(self):
        return self.block or max(8 // self.bits, 1)


ELEMENTS = {
    name: Format(name, 1 << bit, bits, numbers)
    for name, bit, bits, numbers in [
        ("f64", 10, 64, np.float64),
        ("f32", 11, 32, np.float32),
        ("f16", 12, 16, np.float16),
        ("bf16", 13, 16, ml_dtypes.bfloat16),
        ("e4m3", 14, 8, ml_dtypes.float8_e4m3fn),
        ("e5m2", 15, 8, ml_dtypes.float8_e5m2),
        ("e2m3", 18, 8, ml_dtypes.float6_e2m3fn),
        ("e3m2", 19, 8, ml_dtypes.float6_e3m2fn),
        ("e2m1", 24, 4, ml_dtypes.float4_e2m1fn),
        ("i8", 2, 8, np.int8),
        ("u8", 6, 8, np.uint8),
        ("i4", 16, 4, ml_dtypes.int4),
        ("u4", 17, 4, ml_dtypes.uint4),
        ("u1", 1, 1, np.uint8),
    ]
}
SCALED = {
    name: Format(name, ELEMENTS[element].code | 1 << bit, ELEMENTS[element].bits, ELEMENTS[element].numbers, block)
    for name, element, bit, block in [
        ("nvfp4", "e2m1", 26, 16),
        ("mxfp4", "e2m1", 25, 32),
        ("mxfp6e2m3", "e2m3", 25, 32),
        ("mxfp6e3m2", "e3m2", 25, 32),
        ("mxfp8e4m3", "e4m3", 25, 32),
        ("mxfp8e5m2", "e5m2", 25, 32),
    ]
}
FORMATS = ELEMENTS | SCALED
F64, F32, BF16, E4M3, NVFP4 = (FORMATS[name] for name in ["f64", "f32", "bf16", "e4m3", "nvfp4"])


@dataclass
class Matrix:
    """One code in each cell, whatever its size."""

    format: Format
    codes: np.ndarray
    scales: np.ndarray | None = None
    tensor_scale: float | None = None


def element_values(format, codes):
    if format.is_float and format.bits == 8:
        codes = codes & (1 << ml_dtypes.finfo(format.numbers).bits) - 1
    return codes.astype(format.unsigned).view(format.numbers).astype(np.float64)


def saturate(values, numbers):
    largest = float(ml_dtypes.finfo(numbers).max)
    return np.where(np.isfinite(values), np.clip(values, -largest, largest), values)


def element_codes(format, values):
    values = values.astype(np.float64)
    if format.bits == 1:
        return (values > 0).astype(np.uint8)
    if not format.is_float:
        limits = ml_dtypes.iinfo(format.numbers)
        whole = np.rint(np.clip(np.nan_to_num(values), int(limits.min), int(limits.max)))
        return (whole.astype(np.int64) & (1 << format.bits) - 1).astype(np.uint8)
    infinity, nan = np.array([np.inf, np.nan]).astype(format.numbers).astype(np.float64)
    if not np.isinf(infinity):
        values = np.where(np.isinf(values), np.copysign(1e300, values), values)
    if not np.isnan(nan):
        values = np.where(np.isnan(values), 0, values)
    values = saturate(values, format.numbers)
    if format is BF16:  # ml_dtypes takes an f64 through f32, and so rounds it twice.
        last_place = 2.0 ** (np.maximum(np.frexp(values)[1], -125) - 8)
        values = np.rint(values / last_place) * last_place
    return values.astype(format.numbers).view(format.unsigned)


def exact_values_of(matrix):
    format = matrix.format
    values = element_values(format, matrix.codes)
    if not format.block:
        return values
    if format is NVFP4:
        tensor_scale = np.float32(1 if matrix.tensor_scale is None else matrix.tensor_scale)
        scales = element_values(E4M3, matrix.scales & 127) * tensor_scale.astype(np.float64)
    else:
        scales = np.where(matrix.scales == 0, 0, matrix.scales.view(ml_dtypes.float8_e8m0fnu).astype(np.float64))
    return values * scales.repeat(format.block, axis=1)


def values_of(matrix):
    """Exact, but that scaled values are rounded to f32."""
    values = exact_values_of(matrix)
    return saturate(values, np.float32).astype(np.float32).astype(np.float64) if matrix.format.block else values


def mx_scales(format, largest):
    """The codes, and what the elements are divided by."""
    top_exponent = np.floor(np.log2(float(ml_dtypes.finfo(format.numbers).max)))
    exponents = np.clip(np.floor(np.log2(largest)) - top_exponent, -126, 127)
    codes = np.select([~np.isfinite(largest), largest == 0], [255, 0], exponents + 127).astype(np.uint8)
    return codes, np.where((codes == 0) | (codes == 255), 0, 2.0**exponents)


def nvfp4_scales(largest, tensor_scale):
    tensor_scale = np.float32(1 if tensor_scale is None else tensor_scale)
    wanted = np.abs(largest.astype(np.float32) / (np.float32(6) * tensor_scale))
    codes = np.select([~np.isfinite(largest), largest == 0], np.uint8([127, 0]), element_codes(E4M3, wanted))
    divisors = element_values(E4M3, codes).astype(np.float32) * tensor_scale
    return codes, np.where((codes == 0) | (codes == 127), np.float32(0), divisors)


def encode(format, values, tensor_scale=None):
    if not format.block:
        return Matrix(format, element_codes(format, values))
    blocks = values.reshape(len(values), -1, format.block)
    largest = np.abs(blocks).max(axis=2).astype(np.float64)
    scales, divisors = nvfp4_scales(largest, tensor_scale) if format is NVFP4 else mx_scales(format, largest)
    divisors = divisors[..., None]
    scaled = np.where(divisors == 0, 0, blocks.astype(divisors.dtype) / divisors)
    return Matrix(format, element_codes(format, scaled).reshape(values.shape), scales, tensor_scale)


def tensor_scale_of(values):
    return np.float32(np.abs(values[np.isfinite(values)]).max(initial=0)) / np.float32(6 * 448)


def to_bytes(format, codes, low_first=False):
    if format.bits == 1:
        return np.packbits(codes, axis=1)
    if format.bits == 4:
        even, odd = codes[:, 0::2], codes[:, 1::2]
        return (odd << 4 | even if low_first else even << 4 | odd).astype(np.uint8)
    return np.ascontiguousarray(codes, format.unsigned).view(np.uint8)


def from_bytes(format, rows, low_first=False):
    if format.bits == 1:
        return np.unpackbits(rows, axis=1)
    if format.bits == 4:
        pairs = [rows & 15, rows >> 4] if low_first else [rows >> 4, rows & 15]
        return np.stack(pairs, axis=2).reshape(len(rows), -1)
    return np.ascontiguousarray(rows).view(format.unsigned)
