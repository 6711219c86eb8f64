"""Checks what a call reads, and lays it out as the C interface takes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arrays import Array, as_array, dense, has_plain_rows, stride_of
from ._device_array import DeviceArray
from ._devices import Device, cpu_capabilities, device_for, empty_beside
from ._dtypes import DTYPES, F32, OF_NUMPY, Dtype, find_dtype
from ._quantized import QuantizedArray

Operand = Array | QuantizedArray

ROWS = ("rows", "depth")
TOKENS = ("tokens", "heads", "depth")


@dataclass(slots=True)
class Matrix:
    """An operand with two axes, whatever `shape` it came in."""

    dtype: Dtype
    shape: tuple[int, ...]
    codes: Array
    scales: Array | None = None
    tensor_scale: Array | None = None

    @property
    def stride(self) -> int:
        return stride_of(self.codes)

    @property
    def arrays(self) -> list[Array]:
        return [self.codes] if self.scales is None else [self.codes, self.scales]

    @property
    def has_plain_rows(self) -> bool:
        """Scales have no stride of their own in the C interface: theirs follows from that of the codes."""
        if self.scales is None or not has_plain_rows(self.codes):
            return has_plain_rows(self.codes)
        follows = stride_of(self.scales) * self.dtype.block_bytes == self.stride
        return has_plain_rows(self.scales) and (follows or len(self.codes) <= 1 or not self.codes.size)

    def pointer(self, first_row: int = 0) -> object:
        if self.scales is None:
            return self.codes[first_row:] if first_row else self.codes
        return self.codes[first_row:], self.scales[first_row:], self.tensor_scale

    def on(self, device: Device, keep: bool = True) -> "Matrix":
        if not device.is_gpu and not isinstance(self.codes, DeviceArray) and not isinstance(self.scales, DeviceArray):
            return self
        placed = replace(self, codes=device.place_codes(self.codes, keep))
        if self.scales is not None:
            placed.scales = device.place(self.scales, placed.stride // self.dtype.block_bytes, keep)
        if self.tensor_scale is not None:
            placed.tensor_scale = device.place_table(self.tensor_scale)
        return placed


def read_operand(name: str, given: object, wanted: Dtype | None, also: Sequence[Dtype] = ()) -> tuple[Operand, Dtype]:
    """Nothing is converted, but unsigned integers may stand for the codes of a dtype that NumPy itself lacks."""
    if isinstance(given, QuantizedArray):
        operand: Operand = given
        dtype = DTYPES[given.dtype]
        as_array(name, given.codes)  # On a GPU, another stream may still be writing them.
    else:
        operand = array = as_array(name, given)
        if wanted and array.dtype.kind == "u" and array.itemsize == wanted.element.itemsize and not wanted.block:
            if wanted.bits < 8:
                return QuantizedArray(wanted.name, array), wanted
            if wanted.element.type.__module__ != "numpy":
                return array.view(wanted.element), wanted
        if array.dtype not in OF_NUMPY:
            raise TypeError(f"{name} holds {array.dtype}, but must hold one of {', '.join(DTYPES)}")
        dtype = OF_NUMPY[array.dtype]
        if dtype.bits < 8:
            operand = QuantizedArray(dtype.name, array)
    if wanted and dtype is not wanted and dtype not in also:
        choices = " or ".join(each.name for each in (wanted, *also))
        raise TypeError(f"{name} holds {dtype.name}, but must hold {choices}; numkong_jit.astype converts it")
    return operand, dtype


def as_rows(array: Array, row_axes: int) -> Array:
    """The first `row_axes` axes count the rows. NumPy copies if the strides leave it no other way."""
    if array.ndim == 2 and row_axes == 1:
        return array
    if isinstance(array, DeviceArray):
        return cast(Array, array._as_rows(row_axes))
    return array.reshape(math.prod(array.shape[:row_axes]), math.prod(array.shape[row_axes:]))


def flatten(operand: Operand, dtype: Dtype, row_axes: int) -> Matrix:
    if not isinstance(operand, QuantizedArray):
        return Matrix(dtype, operand.shape, as_rows(operand, row_axes))
    scales = None if operand.scales is None else as_rows(operand.scales, row_axes)
    tensor_scale = None if operand.tensor_scale is None else np.full((1, 1), operand.tensor_scale, F32)
    return Matrix(dtype, operand.shape, as_rows(operand.codes, row_axes), scales, tensor_scale)


def with_plain_rows(matrix: Matrix) -> Matrix:
    if matrix.has_plain_rows:
        return matrix
    scales = None if matrix.scales is None else dense(matrix.scales)
    return replace(matrix, codes=dense(matrix.codes), scales=scales)


def _swap_nibbles(codes: Array) -> Array:
    if not isinstance(codes, DeviceArray) and not cpu_capabilities():  # As on a Mac, whose GPU is to read them.
        return codes << 4 | codes >> 4
    if not has_plain_rows(codes):
        codes = dense(codes)
    swapped, (rows, row_bytes), nibbles = empty_beside(codes, codes.shape, codes.dtype), codes.shape, DTYPES["u4"].code
    layout = rows, 2 * row_bytes, stride_of(codes), row_bytes, _native.from_low_nibble_first
    if codes.size:
        where = device_for(None, codes)
        _native.nk_jit_cast(nibbles, codes, nibbles, swapped, *layout, where.mask, where.stream)
    return swapped


def read_matrix(
    name: str, given: object, dtype: Dtype | DTypeLike | None, axes: tuple[str, ...], also: Sequence[Dtype] = ()
) -> Matrix:
    """A row for each index of the first axis. It is a copy only if the library could not read the original."""
    wanted = dtype if dtype is None or isinstance(dtype, Dtype) else find_dtype(dtype)
    if type(given) is np.ndarray and given.ndim == len(axes) and given.flags.c_contiguous:  # Most calls end here.
        found = OF_NUMPY.get(given.dtype)
        if found and found.bits >= 8 and (found is wanted or wanted is None or found in also):
            return Matrix(found, given.shape, as_rows(given, 1))

    operand, found = read_operand(name, given, wanted, also)
    if len(operand.shape) != len(axes):
        raise ValueError(f"{name} has shape {operand.shape}, but must have the axes ({', '.join(axes)})")
    matrix = flatten(operand, found, 1)
    if isinstance(operand, QuantizedArray) and operand.low_nibble_first:
        matrix.codes = _swap_nibbles(matrix.codes)
    return with_plain_rows(matrix)


def check_shape(name: str, shape: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if shape != wanted:
        raise ValueError(f"{name} has shape {shape}, but must have {wanted}")


def read_floats(name: str, given: object, shape: tuple[int, ...]) -> Array:
    """A matrix of f32 with no gaps between its rows."""
    operand, dtype = read_operand(name, given, DTYPES["f32"])
    check_shape(name, operand.shape, shape)
    return dense(flatten(operand, dtype, 1).codes)
