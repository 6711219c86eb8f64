"""What packed products and searches have in common: their operands, and how threads share them out."""

from typing import TYPE_CHECKING

from . import _native
from ._dtypes import F32, WIDER_ROWS
from ._formula import Choices, find_formula
from ._inputs import ROWS, read_matrix
from ._threads import Window, choose_threads, count_windows, split
from ._workspaces import workspace_for_formula

if TYPE_CHECKING:
    from ._products import PackedMatrix

Tile = tuple[int, int, int, int]  # Its top, bottom, left and right.
_Arguments = tuple[object, ...]

PANEL = 64  # A window of columns that splits a panel wastes work.
_TILE_ROWS = 12  # Likewise for the rows of register tiles.

# A window of rows reads all of B, and one of columns stages all of A. These lengths make up for that.
_LEAST_ROWS, AMPLE_ROWS, _AMPLE_COLUMNS = 128, 512, 2048


def _split_side(begin: int, end: int, threads: int, ample: int, grain: int) -> list[Window]:
    return split(begin, end, count_windows(end - begin, ample, threads), grain)


class Operands:
    """Checked, and placed on the pack's device."""

    def __init__(self, metric: str, a: object, b: "PackedMatrix", choices: Choices) -> None:
        if choices and (unknown := choices.keys() - Choices.__optional_keys__):
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        matrix, device = read_matrix("a", a, b._dtype, ROWS, WIDER_ROWS[b._dtype]), b._device
        (self.rows, self._depth), self.columns = matrix.shape, b._width
        if self._depth != b._depth:
            raise ValueError(f"a has a depth of {self._depth}, but must have the {b._depth} of b")
        self.formula = find_formula(metric, b._dtype, matrix.dtype, **choices)
        self.device, self.beside, self.inputs = device, matrix.codes, [*matrix.arrays, device.use(b._memory)]
        self._a, self._pack, self._epilogue = matrix.on(device), b._memory, choices.get("epilogue")
        if self._epilogue:
            vectors = self._epilogue._read_vectors(self.rows, self.columns)
            self.inputs += vectors
            self._vectors = [device.place(vector) for vector in vectors]

    def arguments(self, top: int, bottom: int) -> tuple[_Arguments, _Arguments, _Arguments]:
        """For those rows: the formula and the operands; the sizes and A's stride; and what every call ends with."""
        struct, device = self.formula.struct, self.device
        if self._epilogue:
            offsets = [0] * len(self._epilogue._columns) + [top * F32.itemsize] * len(self._epilogue._rows)
            addresses = map(_native.address_of, self._vectors)
            struct = self.formula.with_vectors([sum(pair) for pair in zip(addresses, offsets, strict=True)])
        return (
            (struct, self._a.pointer(top), self._pack),
            (bottom - top, self.columns, self._depth, self._a.stride),
            (*workspace_for_formula(device, self.formula, bottom - top, self._depth), device.mask, device.stream),
        )

    def share(self, threads: int, rows: Window, columns: Window) -> tuple[int, list[Tile]]:
        """The threads that are worth using, and their tiles, which have either all the rows or all the columns."""
        height, width = rows[1] - rows[0], columns[1] - columns[0]
        threads = choose_threads(threads, (height + 4) * width * self._depth, self.device)  # Reading B costs 4 rows.
        if threads == 1:
            return 1, [(*rows, *columns)]
        if height >= min(threads * _LEAST_ROWS, width):
            return threads, [(*each, *columns) for each in _split_side(*rows, threads, AMPLE_ROWS, _TILE_ROWS)]
        return threads, [(*rows, *each) for each in _split_side(*columns, threads, _AMPLE_COLUMNS, PANEL)]
