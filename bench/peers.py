"""The peers that are called from Python. Each returns a function that writes the match's C, or None to sit it out."""

import ctypes
import importlib.metadata
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cases import DTYPES, NUMKONG, NUMPY, PYTORCH, SETS
from native import Match

# Where `tools/setup torch` installs it. It goes last, or the NumPy that comes with it would replace ours.
TORCH_LIBRARIES = Path(__file__).resolve().parent.parent / ".tools" / "torch" / "lib"
sys.path.append(str(TORCH_LIBRARIES / "python3.11" / "site-packages"))

Multiply = Callable[[], object]

NUMPY_TYPES = {"bf16": "uint16", "f16": "float16", "f32": "float32", "f64": "float64"}

# NumKong's names for the types that it has. It reads "i8" as NumPy does, as eight bytes.
NUMKONG_TYPES = {
    **{name: name for name in (*NUMPY_TYPES, "e4m3", "e5m2", "e2m3", "e3m2")},
    **{f"i{bits}": f"int{bits}" for bits in (4, 8, 32)},
    **{f"u{bits}": f"uint{bits}" for bits in (1, 4, 8, 32)},
}


def view(address: int, rows: int, columns: int, dtype: str) -> NDArray[Any]:
    element = np.dtype(NUMPY_TYPES[dtype])
    memory = (ctypes.c_char * (rows * columns * element.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), element).reshape(rows, columns)


def numpy_product(match: Match, metric: str) -> Multiply | None:
    """OpenBLAS, on operands widened beforehand to the type that we sum in: sgemm for bf16 and f16, or else dgemm."""
    if match.dtype not in NUMPY_TYPES or metric != "dots":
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


def numkong_product(match: Match, metric: str) -> Multiply | None:
    import numkong

    if match.dtype not in NUMKONG_TYPES:
        return None
    rows, columns, depth = match.shape
    record, dtype = DTYPES[match.dtype], NUMKONG_TYPES[match.dtype]
    width = depth * min(record.bits, 8) // 8  # It counts the elements that share a byte as one.
    result = record.result if metric in ("dots", "hammings") or record.result == "f64" else "f32"
    pack = numkong.hammings_pack if metric in SETS else numkong.dots_pack
    a = numkong.from_pointer(match.a, (rows, width), dtype)
    b = pack(numkong.from_pointer(match.b, (columns, width), dtype), dtype=dtype)
    c = numkong.from_pointer(match.c, (rows, columns), NUMKONG_TYPES[result])
    product = getattr(numkong, f"{metric}_packed")
    return lambda: product(a, b, out=c)


PYTHON_PEERS: dict[str, Callable[[Match, str], Multiply | None]] = {NUMKONG: numkong_product, NUMPY: numpy_product}


def load_pytorch_libraries() -> None:
    """PyTorch opens this through a link, from which it cannot find MKL. LD_LIBRARY_PATH would change LLVM's too."""
    if (library := TORCH_LIBRARIES / "libtorch_global_deps.so").exists():
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)


def installed_version(peer: str) -> str | None:
    try:
        return importlib.metadata.version("torch" if peer == PYTORCH else peer.lower())
    except importlib.metadata.PackageNotFoundError:
        return None
