"""The peers that are called from Python. Each returns a function that writes the match's C, or None to sit it out."""

import ctypes
import importlib.metadata
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cases import DTYPES, NUMKONG, NUMPY
from native import Match

Multiply = Callable[[], object]

NUMPY_TYPES = {"bf16": "uint16", "f16": "float16", "f32": "float32", "f64": "float64"}

# Where NumKong's spelling differs: it reads "i8" as NumPy does, as eight bytes.
NUMKONG_TYPES = {"i8": "int8", "u8": "uint8", "i32": "int32", "u32": "uint32"}


def view(address: int, rows: int, columns: int, dtype: str) -> NDArray[Any]:
    element = np.dtype(NUMPY_TYPES[dtype])
    memory = (ctypes.c_char * (rows * columns * element.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), element).reshape(rows, columns)


def numpy_product(match: Match) -> Multiply | None:
    """OpenBLAS, on operands widened beforehand to the type that we sum in: sgemm for bf16 and f16, dgemm for f32."""
    if match.dtype not in NUMPY_TYPES:
        return None
    rows, columns, depth = match.shape
    result = DTYPES[match.dtype].result
    c = view(match.c, rows, columns, result)

    def widened(address: int, count: int) -> NDArray[Any]:
        narrow = view(address, count, depth, match.dtype)
        wide = view(match.lend(count * depth * c.itemsize), count, depth, result)
        if match.dtype == "bf16":  # NumPy has no such type, but it is the top half of an f32.
            np.left_shift(narrow, 16, out=wide.view(np.uint32), dtype=np.uint32)
        else:
            wide[...] = narrow
        return wide

    a, b = widened(match.a, rows), widened(match.b, columns).T
    return lambda: np.matmul(a, b, out=c)


def numkong_product(match: Match) -> Multiply | None:
    import numkong

    rows, columns, depth = match.shape
    dtype, result = (NUMKONG_TYPES.get(name, name) for name in (match.dtype, DTYPES[match.dtype].result))
    a = numkong.from_pointer(match.a, (rows, depth), dtype)
    b = numkong.dots_pack(numkong.from_pointer(match.b, (columns, depth), dtype), dtype=dtype)
    c = numkong.from_pointer(match.c, (rows, columns), result)
    return lambda: numkong.dots_packed(a, b, out=c)


PYTHON_PEERS: dict[str, Callable[[Match], Multiply | None]] = {NUMKONG: numkong_product, NUMPY: numpy_product}


def installed_version(peer: str) -> str | None:
    try:
        return importlib.metadata.version(peer.lower())
    except importlib.metadata.PackageNotFoundError:
        return None
