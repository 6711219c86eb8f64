"""The twenty dtypes, and the names and NumPy types that stand for them."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from . import _native

NumpyDtype = np.dtype[Any]

BYTE: NumpyDtype = np.dtype(np.uint8)
F32: NumpyDtype = np.dtype(np.float32)

# PyTorch's float4_e2m1fn_x2, which NumPy has no type for.
FP4_PAIRS: NumpyDtype = np.dtype([("float4_e2m1fn_x2", np.uint8)])

_SCALARS: dict[str, DTypeLike] = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "i32": np.int32,
    "u32": np.uint32,
    "i8": np.int8,
    "u8": np.uint8,
    "i4": ml_dtypes.int4,
    "u4": ml_dtypes.uint4,
    "u1": np.bool_,
}

# By DLPack's code, bits and lanes.
DLPACK_DTYPES: dict[tuple[int, int, int], NumpyDtype] = {
    **{(0, bits, 1): np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{(1, bits, 1): np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{(2, bits, 1): np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    (4, 16, 1): np.dtype(ml_dtypes.bfloat16),
    (6, 8, 1): np.dtype(np.bool_),
    (10, 8, 1): np.dtype(ml_dtypes.float8_e4m3fn),
    (12, 8, 1): np.dtype(ml_dtypes.float8_e5m2),
    (14, 8, 1): np.dtype(ml_dtypes.float8_e8m0fnu),
    (17, 4, 2): FP4_PAIRS,
}

# The numkong package's spellings that are not NumPy's too.
_ALIASES = {"uint1": "u1", "float8_e4m3": "e4m3", "float6_e2m3": "e2m3", "float6_e3m2": "e3m2"}


@dataclass(frozen=True, eq=False)
class Dtype:
    name: str
    code: int
    bits: int
    block: int
    has_tensor_scale: bool
    results: dict[str, NumpyDtype]  # For each metric that takes this dtype.
    element: NumpyDtype  # It has a byte to itself even if it has fewer bits.

    @property
    def fits_numpy(self) -> bool:
        """Whether an array of `element` is laid out as the library wants."""
        return self.bits >= 8 and not self.block

    @property
    def block_bytes(self) -> int:
        return self.block * self.bits // 8

    def check_depth(self, name: str, depth: int) -> None:
        multiple = self.block or max(8 // self.bits, 1)
        if depth % multiple:
            raise ValueError(f"{name} has a depth of {depth}, but {self.name} needs a multiple of {multiple}")


def _element_of(code: int) -> NumpyDtype:
    """A block-scaled dtype's code holds that of its element."""
    return next(np.dtype(_SCALARS[name]) for name, bit, *_ in _native.dtypes if name in _SCALARS and bit & code)


DTYPES = {
    name: Dtype(name, code, bits, block, scaled, {k: np.dtype(_SCALARS[v]) for k, v in sums.items()}, _element_of(code))
    for name, code, bits, block, scaled, sums in _native.dtypes
}
WITH_CODE = {dtype.code: dtype for dtype in DTYPES.values()}
RESULT_WITH_CODE = {code: np.dtype(_SCALARS[name]) for name, code in _native.results.items()}
OF_NUMPY = {dtype.element: dtype for dtype in DTYPES.values() if not dtype.block} | {FP4_PAIRS: DTYPES["e2m1"]}
# What else a call takes in place of its pack's dtype.
WIDER_ROWS = {DTYPES[name]: [DTYPES[each] for each in rows] for name, (rows, _) in _native.mixed.items()}
WIDER_QUERIES = {DTYPES[name]: [DTYPES[each] for each in queries] for name, (_, queries) in _native.mixed.items()}
_NAMED = (
    DTYPES
    | {element.name: dtype for element, dtype in OF_NUMPY.items() if element is not FP4_PAIRS}
    | {alias: DTYPES[name] for alias, name in _ALIASES.items()}
)


def find_dtype(wanted: DTypeLike) -> Dtype:
    """A string is never left to NumPy, whose i8 and u1 count bytes where ours count bits."""
    if isinstance(wanted, str) or type(wanted).__module__ == "torch":
        dtype = _NAMED.get(str(wanted).removeprefix("torch."))
    else:
        dtype = None if wanted is None else OF_NUMPY.get(np.dtype(wanted))
    if dtype is None:
        raise ValueError(f"dtype is {wanted!r}, but must be one of {', '.join(DTYPES)}")
    return dtype
