"""Dots and distances: between rows and a pack, and among the rows of one matrix."""

import math
from collections.abc import Callable
from typing import Protocol, TypeVar, Unpack

from numpy.typing import DTypeLike

from . import _native
from ._arrays import Array, stride_of
from ._devices import device_for, find_device
from ._dtypes import find_dtype
from ._formula import Choices, result_of
from ._inputs import ROWS, read_matrix
from ._operands import AMPLE_ROWS, PANEL, Operands
from ._outputs import prepare_output
from ._packs import DOTS_MAGIC, Pack
from ._scalars import as_count, word
from ._threads import Window, choose_threads, count_windows, read_window, run, split, windows_between
from ._workspaces import workspace_for

_CHOICES = """`a` has the pack's dtype, or is bf16 or f32 against narrower numbers. `sum_dtype="f32"` sums f32 in f32.
`epilogue` is applied to each cell, and `out_dtype` rounds the result to f32, bf16 or f16."""


class PackedMatrix(Pack):
    """The right-hand matrix of products, from `dots_pack`. One serves every metric of its dtype."""

    _magic = DOTS_MAGIC
    __array_ufunc__ = None  # So that NumPy leaves `a @ pack` to us.

    def _read_shape(self) -> None:
        width, depth = word(), word()
        self._device.find("dots_packed_shape", self._dtype)(self._memory, width, depth, self._device.stream)
        self._width, self._depth = int(width), int(depth)

    @property
    def width(self) -> int:
        """The rows that were packed, which are the columns of a product."""
        return self._width

    @property
    def depth(self) -> int:
        return self._depth

    @classmethod
    def packed_size(cls, width: int, depth: int, /, dtype: DTypeLike = "bf16", *, device: str = "cpu") -> int:
        """The bytes that a pack of that shape takes."""
        size = word()
        pack_size = find_device(device).find("dots_pack_size", find_dtype(dtype))
        pack_size(as_count("width", width), as_count("depth", depth), size)
        return int(size)

    def __rmatmul__(self, a: object) -> Array:
        return dots_packed(a, self)

    def __repr__(self) -> str:
        return self._describe(f"width={self.width} depth={self.depth}")


def dots_pack(
    b: object, /, dtype: DTypeLike | None = None, *, device: str | None = None, threads: int = 1
) -> PackedMatrix:
    """Rearranges the rows of `b` for products with them. The pack does not refer to `b`."""
    matrix = read_matrix("b", b, dtype, ROWS)
    where = device_for(device, matrix.codes)
    width, depth = matrix.shape
    threads = choose_threads(threads, 4 * width * depth, where)
    memory = where.allocate_pack(PackedMatrix.packed_size(width, depth, matrix.dtype.name, device=where.name))
    pack, placed = where.find("dots_pack", matrix.dtype), matrix.on(where)

    def pack_columns(begin: int, end: int) -> None:
        pack(placed.pointer(), width, depth, placed.stride, memory, begin, end, where.stream)

    run(pack_columns, split(0, width, threads, PANEL), threads)
    return PackedMatrix._made_on(where, memory, matrix.dtype)


def hammings_pack(
    b: object, /, dtype: DTypeLike | None = None, *, device: str | None = None, threads: int = 1
) -> PackedMatrix:
    """`dots_pack` of bits: booleans, or uint8 as `numpy.packbits` makes them."""
    return dots_pack(b, "u1" if dtype is None else dtype, device=device, threads=threads)


def check_pack(b: object) -> None:
    if not isinstance(b, PackedMatrix):
        raise TypeError(f"b is a {type(b).__name__}, but must be a PackedMatrix, which dots_pack makes")


def _split_triangle(begin: int, end: int, count: int, parts: int) -> list[Window]:
    """Windows of rows with equal areas. From row r on, the area goes with the square of `count` - r."""
    first, last = (count - begin) ** 2, (count - end) ** 2
    return windows_between(count - math.isqrt(first + (last - first) * part // parts) for part in range(parts + 1))


class _PackedVerb(Protocol):
    def __call__(
        self,
        a: object,
        b: PackedMatrix,
        /,
        *,
        out: object = None,
        start_row: int | None = None,
        end_row: int | None = None,
        threads: int = 1,
        **choices: Unpack[Choices],
    ) -> Array: ...


class _SymmetricVerb(Protocol):
    def __call__(
        self,
        vectors: object,
        /,
        *,
        dtype: DTypeLike | None = None,
        out: object = None,
        start_row: int | None = None,
        end_row: int | None = None,
        device: str | None = None,
        threads: int = 1,
    ) -> Array: ...


_Function = TypeVar("_Function", bound=Callable[..., Array])


def _named(function: _Function, name: str, summary: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"{summary}\n\nOnly rows from `start_row` up to `end_row` are written. A new result is 0 elsewhere."
    )
    return function


def _packed_verb(metric: str, meaning: str) -> _PackedVerb:
    def packed(
        a: object,
        b: PackedMatrix,
        /,
        *,
        out: object = None,
        start_row: int | None = None,
        end_row: int | None = None,
        threads: int = 1,
        **choices: Unpack[Choices],
    ) -> Array:
        check_pack(b)
        operands = Operands(metric, a, b, choices)
        device, shape = operands.device, (operands.rows, operands.columns)
        first, last = read_window("row", start_row, end_row, operands.rows)
        is_partial = last - first != operands.rows
        result, cells = prepare_output(
            "out", out, device, operands.beside, shape, operands.formula.result, operands.inputs, zeroed=is_partial
        )
        target = device.place(cells, keep=is_partial)

        def multiply(top: int, bottom: int, left: int, right: int) -> None:
            start, sizes, end = operands.arguments(top, bottom)
            corner = target[top:, left:] if top or left else target
            _native.nk_jit_fused_packed(*start, corner, *sizes, stride_of(target), left, right, *end)

        threads, tiles = operands.share(threads, (first, last), (0, operands.columns))
        run(multiply, tiles, threads)
        device.finish((target, cells))
        return result

    summary = f"The {meaning} of each row of `a` and each row that was packed into `b`.\n\n{_CHOICES}"
    return _named(packed, f"{metric}_packed", summary)


def _symmetric_verb(metric: str, meaning: str, default_dtype: str | None) -> _SymmetricVerb:
    verb = f"{metric}_symmetric"

    def symmetric(
        vectors: object,
        /,
        *,
        dtype: DTypeLike | None = None,
        out: object = None,
        start_row: int | None = None,
        end_row: int | None = None,
        device: str | None = None,
        threads: int = 1,
    ) -> Array:
        matrix = read_matrix("vectors", vectors, default_dtype if dtype is None else dtype, ROWS)
        where = device_for(device, matrix.codes)
        count, depth = matrix.shape
        first, last = read_window("row", start_row, end_row, count)
        threads = choose_threads(threads, (last - first) * (2 * count - first - last) * depth // 2, where)
        cell = result_of(metric, matrix.dtype)
        result, cells = prepare_output(
            "out", out, where, matrix.codes, (count, count), cell, matrix.arrays, zeroed=True
        )
        kernel, placed, target = where.find(verb, matrix.dtype), matrix.on(where), where.place(cells)

        def multiply(begin: int, end: int) -> None:
            operands = placed.pointer(), count, depth, placed.stride, target, stride_of(target)
            workspace = workspace_for(where, verb, matrix.dtype, count, depth, begin, end)
            kernel(*operands, begin, end, *workspace, where.stream)

        # The first window of a triangle has about half the rows of an average one.
        parts = count_windows(last - first, 2 * AMPLE_ROWS, threads)
        run(multiply, _split_triangle(first, last, count, parts), threads)
        where.finish((target, cells))
        return result

    return _named(symmetric, verb, f"The {meaning} of each pair of rows, on and above the diagonal.")


def _verbs(metric: str, meaning: str, default_dtype: str | None = None) -> tuple[_PackedVerb, _SymmetricVerb]:
    return _packed_verb(metric, meaning), _symmetric_verb(metric, meaning, default_dtype)


dots_packed, dots_symmetric = _verbs("dots", "dot product")
angulars_packed, angulars_symmetric = _verbs("angulars", "angular distance, 1 - cosine,")
euclideans_packed, euclideans_symmetric = _verbs("euclideans", "Euclidean distance")
hammings_packed, hammings_symmetric = _verbs("hammings", "Hamming distance", "u1")
jaccards_packed, jaccards_symmetric = _verbs("jaccards", "Jaccard distance", "u1")
