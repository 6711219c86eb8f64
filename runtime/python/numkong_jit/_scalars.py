"""Numbers on their way into the C interface and out of it."""

import operator
from typing import SupportsIndex

import numpy as np

MOST_COUNT = 2**63 - 1


def as_count(name: str, given: SupportsIndex, most: int = MOST_COUNT) -> int:
    try:
        count = operator.index(given)
    except TypeError:
        raise TypeError(f"{name} is {given!r}, but must be a whole number") from None
    if not 0 <= count <= most:
        raise ValueError(f"{name} is {count}, but must be from 0 to {most}")
    return count


def word() -> "np.ndarray[tuple[()], np.dtype[np.uint64]]":
    """Room for a size, a mask or an address that a function writes. int() reads it."""
    return np.zeros((), np.uint64)
