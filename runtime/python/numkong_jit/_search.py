"""The best columns of a pack for each row, with no matrix of all of them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, SupportsFloat, Unpack, overload

import numpy as np

from . import _native
from ._arrays import Array, as_array, dense
from ._device_array import DeviceArray
from ._devices import Device
from ._dtypes import BYTE, RESULT_WITH_CODE, NumpyDtype
from ._formula import Choices, kind_of
from ._inputs import as_rows, check_shape
from ._operands import Operands
from ._products import PackedMatrix, check_pack
from ._scalars import as_count
from ._threads import Window, read_window, run

_Metric = Literal["dots", "angulars", "euclideans", "hammings", "jaccards"]

_INDEX: NumpyDtype = np.dtype(np.int64)
_FIRST_CAPACITY = 64
_CODE_OF_VALUES = {dtype: code for code, dtype in RESULT_WITH_CODE.items() if dtype.itemsize >= 4}


class Neighbors(NamedTuple):
    """Both are (rows, k), best first. A place that is left over has the index -1, and the worst value."""

    indices: Array
    values: Array


class Matches(NamedTuple):
    """As `Neighbors`, with the number of each row's matches, which may be more than the places."""

    indices: Array
    values: Array
    counts: Array


def _read_allowed(given: object, columns: int, device: Device) -> Array | None:
    if given is None:
        return None
    bits = as_array("allowed", given)
    if bits.dtype == np.bool_ and not isinstance(bits, DeviceArray):
        check_shape("allowed", bits.shape, (columns,))
        bits = np.packbits(bits)
    if bits.dtype != BYTE:
        raise TypeError(
            f"allowed holds {bits.dtype}, but must hold the uint8 of numpy.packbits, or the host's booleans"
        )
    if bits.shape != (packed := (-(-columns // 8),)):
        raise ValueError(f"allowed has shape {bits.shape}, but as uint8 must have the {packed} of numpy.packbits")
    return device.place(dense(as_rows(bits, 0)))


def _merge_into(kind: int, own: Sequence[Array], other: Sequence[Array], offset: int = 0) -> None:
    layout = kind, _CODE_OF_VALUES[own[1].dtype], *own[0].shape
    _native.nk_jit_merge_top_k(*layout, own[0], own[1], other[0], other[1], offset)


class _Search:
    def __init__(self, operands: Operands, allowed: object, columns: Window, threshold: float | None = None) -> None:
        if operands.formula.result not in _CODE_OF_VALUES:
            raise TypeError(f"out_dtype is {operands.formula.result}, but a search gives the usual result or f32")
        self.operands, self.columns, self.threshold = operands, columns, threshold
        self.allowed = _read_allowed(allowed, operands.columns, operands.device)

    def _new_results(self, places: int) -> list[Array]:
        rows, operands = self.operands.rows, self.operands
        layouts = [((rows, places), _INDEX), ((rows, places), operands.formula.result), ((rows,), _INDEX)]
        wanted = layouts[: 2 if self.threshold is None else 3]
        return [operands.device.new_result(operands.beside, shape, dtype) for shape, dtype in wanted]

    def run(self, places: int, threads: int) -> list[Array]:
        operands, device = self.operands, self.operands.device
        results = self._new_results(places)
        cells = [as_rows(result, 1) for result in results]
        targets = [device.place(rows, rows.shape[1] * rows.itemsize, keep=False) for rows in cells]
        threads, tiles = operands.share(threads, (0, operands.rows), self.columns)
        others = {left: self._new_results(places) for _, _, left, _ in tiles if left != self.columns[0]}

        def search(top: int, bottom: int, left: int, right: int) -> None:
            start, sizes, end = operands.arguments(top, bottom)
            scope, outputs = (left, right, self.allowed), [each[top:] for each in others.get(left, targets)]
            if self.threshold is None:
                _native.nk_jit_top_k(*start, *sizes, *scope, places, *outputs, *end)
            else:
                _native.nk_jit_within(*start, *sizes, *scope, self.threshold, places, *outputs, *end)

        run(search, tiles, threads)
        device.finish(*zip(targets, cells, strict=True))
        for other in others.values():
            _merge_into(operands.formula.struct.kind, results, other)
            if self.threshold is not None:
                results[2] += other[2]
        return results


def top_k(
    a: object,
    b: PackedMatrix,
    /,
    k: int,
    *,
    metric: _Metric = "dots",
    allowed: object = None,
    start_column: int | None = None,
    end_column: int | None = None,
    threads: int = 1,
    **choices: Unpack[Choices],
) -> Neighbors:
    """For each row of `a`, the `k` largest dots or least distances in `b`. Ties go to the lower index, and NaN nowhere.

    `allowed` has a boolean for each column, or is `numpy.packbits` of those. Indices count from the pack's column 0.
    `a` and the other keywords are as for `dots_packed`.
    """
    check_pack(b)
    columns = read_window("column", start_column, end_column, b.width)
    return Neighbors(*_Search(Operands(metric, a, b, choices), allowed, columns).run(as_count("k", k), threads))


def within(
    a: object,
    b: PackedMatrix,
    /,
    threshold: float,
    *,
    capacity: int | None = None,
    metric: _Metric = "dots",
    allowed: object = None,
    start_column: int | None = None,
    end_column: int | None = None,
    threads: int = 1,
    **choices: Unpack[Choices],
) -> Matches:
    """As `top_k`, among the dots of at least `threshold` or the distances of at most that.

    A row keeps its best `capacity` matches. By default that is the most that any row has, which may take a second pass.
    """
    check_pack(b)
    columns = read_window("column", start_column, end_column, b.width)
    if not isinstance(threshold, SupportsFloat):
        raise TypeError(f"threshold is {threshold!r}, but must be a number")
    search = _Search(Operands(metric, a, b, choices), allowed, columns, float(threshold))
    if capacity is not None:
        return Matches(*search.run(as_count("capacity", capacity), threads))
    if isinstance(search.operands.beside, DeviceArray):
        raise TypeError(f"a is on {search.operands.beside.device}, where the counts stay, so capacity must be given")
    indices, values, counts = search.run(_FIRST_CAPACITY, threads)
    if (most := int(counts.max(initial=0))) > _FIRST_CAPACITY:
        return Matches(*search.run(most, threads))
    return Matches(indices[:, :most].copy(), values[:, :most].copy(), counts)


def _vacant(shape: tuple[int, ...], dtype: NumpyDtype) -> list[Array]:
    return [np.full(shape, -1, _INDEX), np.zeros(shape, dtype)]


def _read_results(results: Sequence[Sequence[object]]) -> list[list[Array]]:
    sides = [[as_array("a result", array) for array in result] for result in results]
    for number, side in enumerate(sides):
        first, name = sides[0], f"results[{number}]"
        is_alike = len(side) == len(first) in (2, 3) and (side[0].dtype, side[1].dtype) == (_INDEX, first[1].dtype)
        if not is_alike or side[1].dtype not in _CODE_OF_VALUES or side[1].ndim != 2:
            raise TypeError(f"{name} must be the result of a search, of the same kind and dtypes as the first")
        shape = len(first[1]), (side if len(side) == 3 else first)[1].shape[1]
        for part, array, wanted in zip(Matches._fields, side, (shape, shape, shape[:1]), strict=False):
            check_shape(f"{name}.{part}", array.shape, wanted)
    return sides


def _merged_places(sides: list[list[Array]]) -> int:
    """Room for every match, unless a side has dropped some: the places beyond its own could then be wrong."""
    widths = [side[0].shape[1] for side in sides]
    if len(sides[0]) == 2:
        return int(widths[0])
    crowded = [width for width, side in zip(widths, sides, strict=True) if (side[2] > width).any()]
    return int(min(crowded) if crowded else max(*widths, np.sum([side[2] for side in sides], axis=0).max(initial=0)))


@overload
def merge_top_k(
    results: Sequence[Neighbors], /, *, metric: _Metric, offsets: Sequence[int] | None = None
) -> Neighbors: ...


@overload
def merge_top_k(results: Sequence[Matches], /, *, metric: _Metric, offsets: Sequence[int] | None = None) -> Matches: ...


def merge_top_k(
    results: Sequence[Sequence[object]], /, *, metric: _Metric, offsets: Sequence[int] | None = None
) -> Neighbors | Matches:
    """Joins what `top_k` or `within` found in several ranges of columns or packs, as if one search had seen them all.

    `offsets` has the number of each pack's first column, and is added to its indices. The arrays are the host's.
    """
    kind, most = kind_of(metric), np.iinfo(_INDEX).max
    starts = [0] * len(results) if offsets is None else [as_count("an offset", offset, most) for offset in offsets]
    if not results or len(starts) != len(results):
        raise ValueError(f"there are {len(results)} results and {len(starts)} offsets, but must be as many, and not 0")
    sides = _read_results(results)
    shape, dtype = (len(sides[0][1]), _merged_places(sides)), sides[0][1].dtype
    merged = _vacant(shape, dtype)
    for side, start in zip(sides, starts, strict=True):
        fitted = _vacant(shape, dtype)
        for copy, original in zip(fitted, side, strict=False):
            copy[:, : original.shape[1]] = original[:, : shape[1]]
        _merge_into(kind, merged, fitted, start)
    if len(sides[0]) == 2:
        return Neighbors(*merged)
    return Matches(merged[0], merged[1], np.sum([side[2] for side in sides], axis=0))
