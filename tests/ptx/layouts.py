"""CUTLASS's layouts, by which the tests arrange every operand, so that a model must agree with them."""

import ast
import functools
import re
import subprocess
from pathlib import Path

import numpy as np
from stand_in import LIBRARY, required

TILE_BYTES = 128 * 128


@functools.cache
def printed() -> dict[str, str]:
    program = required(Path(LIBRARY).parents[1] / "tensor/cutlass_layouts")
    text = subprocess.run([program], check=True, capture_output=True, text=True).stdout
    # On the host CUTLASS complains that a descriptor has no address, and leaves it 0.
    return dict(line.split("ERROR")[0].split(" = ") for line in text.splitlines() if " = " in line)


def number(name: str) -> int:
    return int(printed()[name])


def offsets(name: str) -> np.ndarray:
    """A layout as a table with an axis for each of its first two modes, before any swizzle."""
    text = printed()[name].split(" o ")[-1].replace("_", "")
    shape, stride = (ast.literal_eval(half) for half in text.split(":"))
    while len(shape) > 2:
        shape, stride = shape[0], stride[0]

    def mode(sizes, steps):
        table = np.zeros(1, np.int64)
        for size, step in zip(*(re.findall(r"\d+", str(tree)) for tree in (sizes, steps)), strict=True):
            table = (np.arange(int(size))[:, None] * int(step) + table).ravel()
        return table

    return mode(shape[0], stride[0])[:, None] + mode(shape[1], stride[1])


def fragments(name: str, matrix: np.ndarray) -> np.ndarray:
    """The elements that each thread holds."""
    table = offsets(name)
    assert np.array_equal(np.sort(table, axis=None), np.arange(matrix.size))
    return np.ascontiguousarray(matrix.ravel(order="F")[table])


class Tile:
    """128 rows of 128 bytes in shared memory, which make four steps of a product."""

    def __init__(self, major: str, swizzle: int, bits: int):
        self.size = 2 if bits == 16 else 1
        self.name = f"tile {major} {swizzle} {self.size * 8}"
        self.plain = offsets(self.name) * self.size

    def image(self, rows: np.ndarray) -> np.ndarray:
        count, base, shift = map(int, re.match(r"Sw<(\d),(\d),(\d)>", printed()[self.name]).groups())
        places = self.plain ^ (self.plain >> shift & ((1 << count) - 1) << base)
        image = np.zeros(TILE_BYTES // self.size, f"u{self.size}")
        image[places[: len(rows)] // self.size] = rows.view(image.dtype)
        return image.view(np.uint8)

    def descriptor(self, family: str, step: int, start: int = 0) -> int:
        """What to add to the address of the kernel's shared memory, divided by 16."""
        return number(f"{self.name} {family}") + (start + int(self.plain[0, step * 32 // self.size])) // 16
