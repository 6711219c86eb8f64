"""What a packed product or a search computes, as the C interface takes it."""

import ctypes
import functools
from collections.abc import Sequence
from typing import TypedDict

from numpy.typing import DTypeLike

from . import _native
from ._dtypes import RESULT_WITH_CODE, Dtype, NumpyDtype, find_dtype
from ._epilogue import Epilogue, Parsed

METRICS = [verb.removesuffix("_symmetric") for verb in _native.kinds if verb.endswith("_symmetric")]


class Choices(TypedDict, total=False):
    sum_dtype: DTypeLike | None
    out_dtype: DTypeLike | None
    epilogue: Epilogue | None


class _Struct(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("kind", "dtype", "a_dtype", "sum_dtype", "result_dtype")),
        *((name, ctypes.c_void_p) for name in ("epilogue", "vectors")),
    )


def kind_of(metric: str) -> int:
    if metric not in METRICS:
        raise ValueError(f"metric is {metric!r}, but must be one of {', '.join(METRICS)}")
    return _native.kinds[f"{metric}_packed"]


def result_of(metric: str, dtype: Dtype) -> NumpyDtype:
    if metric not in dtype.results:
        raise TypeError(f"{dtype.name} has no {metric}, only {', '.join(dtype.results)}")
    return dtype.results[metric]


class Formula:
    """`struct` lacks the epilogue's vectors."""

    def __init__(self, metric: str, dtype: Dtype, codes: tuple[int, int, int], epilogue: Parsed | None) -> None:
        self.struct = _Struct(kind_of(metric), dtype.code, *codes, epilogue and epilogue.handle)
        self._epilogue = epilogue  # Its handle is freed with it.
        result_of(metric, dtype)
        code = ctypes.c_int()
        try:
            _native.nk_jit_formula_result(self.struct, code)
        except RuntimeError as error:
            raise TypeError(str(error).replace("result_dtype", "out_dtype")) from None
        self.result = RESULT_WITH_CODE[code.value]

    def with_vectors(self, addresses: Sequence[int]) -> _Struct:
        struct = _Struct.from_buffer_copy(self.struct)
        struct.listed = (ctypes.c_void_p * len(addresses))(*addresses)  # Kept for as long as the struct.
        struct.vectors = ctypes.addressof(struct.listed)
        return struct


_made = functools.lru_cache(maxsize=1024)(Formula)


def _code_of(dtype: DTypeLike | None) -> int:
    return 0 if dtype is None else find_dtype(dtype).code


def find_formula(
    metric: str,
    dtype: Dtype,
    a_dtype: Dtype,
    sum_dtype: DTypeLike | None = None,
    out_dtype: DTypeLike | None = None,
    epilogue: Epilogue | None = None,
) -> Formula:
    if epilogue is not None and not isinstance(epilogue, Epilogue):
        raise TypeError(f"epilogue is a {type(epilogue).__name__}, but must be an Epilogue")
    codes = a_dtype.code, _code_of(sum_dtype), _code_of(out_dtype)
    return _made(metric, dtype, codes, None if epilogue is None else epilogue._parsed)
