"""The best columns of a pack for each row, with no matrix of all of them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Unpack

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
    check_shape("allowed", bits.shape, (-(-columns // 8),))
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
    search = _Search(Operands(metric, a, b, choices), allowed, columns, float(threshold))
    if capacity is not None:
        return Matches(*search.run(as_count("capacity", capacity), threads))
    if isinstance(search.operands.beside, DeviceArray):
        raise TypeError(f"a is on {search.operands.beside.device}, where the counts stay, so capacity must be given")
    indices, values, counts = search.run(_FIRST_CAPACITY, threads)
    if (most := int(counts.max(initial=0))) > _FIRST_CAPACITY:
        return Matches(*search.run(most, threads))
    return Matches(indices[:, :most].copy(), values[:, :most].copy(), counts)


def merge_top_k(
    results: Sequence[Sequence[object]], /, *, metric: _Metric, offsets: Sequence[int] | None = None
) -> Neighbors:
    """Joins what `top_k` found in several ranges of columns or several packs, as if one search had seen them all.

    `offsets` has the number of each pack's first column, and is added to its indices. The arrays are the host's.
    """
    kind = kind_of(metric)
    starts = [0] * len(results) if offsets is None else [as_count("an offset", offset) for offset in offsets]
    if not results or len(starts) != len(results):
        raise ValueError(f"there are {len(results)} results and {len(starts)} offsets, but must be as many, and not 0")
    sides = [[np.ascontiguousarray(as_array("a result", array)) for array in result[:2]] for result in results]
    shape, dtype = sides[0][1].shape, sides[0][1].dtype
    for number, (indices, values) in enumerate(sides):
        if (indices.dtype, values.dtype) != (_INDEX, dtype) or dtype not in _CODE_OF_VALUES or len(shape) != 2:
            raise TypeError(f"results[{number}] must be the indices and values of a search, of the first's dtypes")
        check_shape(f"results[{number}].indices", indices.shape, shape)
        check_shape(f"results[{number}].values", values.shape, shape)
    merged = Neighbors(np.where(sides[0][0] < 0, -1, sides[0][0] + starts[0]), sides[0][1].copy())
    for side, start in zip(sides[1:], starts[1:], strict=True):
        _merge_into(kind, merged, side, start)
    return merged
