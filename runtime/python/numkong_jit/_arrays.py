"""Views any array as one of NumPy's, without a copy."""

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from . import _native
from ._dtypes import FP4_PAIRS, NumpyDtype

Array = NDArray[Any]

_DLPACK_HOSTS = {1, 3, 11}  # The CPU, and the memory that CUDA and ROCm pin there.

# By DLPack's code, bits and lanes.
_DLPACK_DTYPES: dict[tuple[int, int, int], NumpyDtype] = {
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


class ForeignMemory:
    """Memory that NumPy did not allocate. An array that is made from this keeps it, and so its owner, alive."""

    def __init__(
        self,
        address: int,
        shape: Sequence[int],
        strides: Sequence[int],
        item_bytes: int = 1,
        is_read_only: bool = False,
        owner: object = None,
    ) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, is_read_only),
            "typestr": f"<u{item_bytes}",
            "shape": tuple(shape),
            "strides": tuple(stride * item_bytes for stride in strides),
        }


def _from_dlpack(name: str, tensor: Any) -> Array:
    if (kind := int(tensor.__dlpack_device__()[0])) not in _DLPACK_HOSTS:
        raise ValueError(f"{name} is on a device of DLPack's type {kind}, but must be in the CPU's memory")
    if hasattr(tensor, "is_neg") and tensor.is_neg():  # PyTorch exports such a view without its sign.
        raise ValueError(f"{name} is a negated view, which DLPack cannot describe; pass its resolve_neg()")
    try:
        capsule = tensor.__dlpack__(max_version=(1, 1))
    except TypeError:  # The producer is older than DLPack 1.0.
        capsule = tensor.__dlpack__()
    owner, address, is_read_only, shape, strides, layout = _native.open_dlpack(capsule)
    dtype = _DLPACK_DTYPES.get(layout)
    if dtype is None:
        raise TypeError(f"{name} has DLPack's type code {layout[0]} of {layout[1]} bits, which is not supported")
    if 0 in shape:  # Its address may be null, which NumPy refuses.
        return np.empty(shape, dtype)
    if not address:
        raise ValueError(f"{name} has shape {tuple(shape)}, but no memory")
    return np.asarray(ForeignMemory(address, shape, strides, dtype.itemsize, is_read_only, owner)).view(dtype)


def as_array(name: str, given: Any) -> Array:
    if isinstance(given, np.ndarray):
        return np.asarray(given)
    if hasattr(given, "__dlpack__"):
        return _from_dlpack(name, given)
    try:
        return np.asarray(memoryview(given))
    except TypeError:
        kind = type(given).__name__
        raise TypeError(f"{name} is a {kind}, but must be an array with the buffer protocol or DLPack") from None


def has_plain_rows(rows: Array) -> bool:
    """Whether each row of a matrix is contiguous, and lies after the one before."""
    if rows.flags.c_contiguous:
        return True
    (count, length), (stride, step) = rows.shape, rows.strides
    return (length == 1 or step == rows.itemsize) and (count == 1 or stride >= length * rows.itemsize)


def stride_of(rows: Array) -> int:
    """NumPy lets a lone row have any stride."""
    stride, least = rows.strides[0], rows.shape[1] * rows.itemsize
    return stride if stride > least else least  # max() would add a tenth to a small product.
