"""An expression that a product applies to its cells before it writes them."""

import ctypes
import functools
import weakref
from collections.abc import Mapping

from . import _native
from ._arrays import Array, dense
from ._dtypes import DTYPES
from ._inputs import as_rows, check_shape, read_operand
from ._scalars import word


def _as_c_text(name: str, text: object) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{name} is {text!r}, but must be a string")
    if "\0" in text:
        raise ValueError(f"{name} is {text!r}, but must hold no null character")
    return text.encode()


class Parsed:
    def __init__(self, expression: bytes, names: tuple[bytes, ...], column_count: int) -> None:
        handle, listed = word(), (ctypes.c_char_p * len(names))(*names)
        _native.nk_jit_epilogue_create(expression, listed, column_count, len(names) - column_count, handle)
        self.handle = int(handle)
        weakref.finalize(self, _native.nk_jit_epilogue_free, self.handle).atexit = False


_parse = functools.lru_cache(maxsize=256)(Parsed)  # So that one may be made for each call.


class Epilogue:
    """An elementwise expression in f32, such as `Epilogue("relu(x * scale + bias)", {"scale": s, "bias": b})`.

    `x` is the product's cell. `columns` names f32 vectors with a number for each column of the pack, and `rows` those
    with one for each row of `a`. They are not copied, and each call reads them anew.
    """

    def __init__(
        self, expression: str, /, columns: Mapping[str, object] | None = None, rows: Mapping[str, object] | None = None
    ) -> None:
        self._expression, self._columns, self._rows = expression, dict(columns or {}), dict(rows or {})
        names = tuple(_as_c_text("a vector's name", name) for name in [*self._columns, *self._rows])
        self._parsed = _parse(_as_c_text("expression", expression), names, len(self._columns))

    def _read_vectors(self, rows: int, columns: int) -> list[Array]:
        """Each as a matrix of one row."""
        found = []
        for vectors, length in (self._columns, columns), (self._rows, rows):
            for name, given in vectors.items():
                vector, _ = read_operand(name, given, DTYPES["f32"])
                check_shape(name, vector.shape, (length,))
                found.append(dense(as_rows(vector, 0)))  # type: ignore[arg-type]
        return found

    def __reduce__(self) -> tuple[object, ...]:
        return Epilogue, (self._expression, self._columns, self._rows)

    def __repr__(self) -> str:
        return f"<Epilogue {self._expression!r} columns={list(self._columns)} rows={list(self._rows)}>"
