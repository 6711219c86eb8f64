"""The workspace that a verb asks for. Those of CUDA and ROCm, which may return before they end, ask for none."""

import functools
import threading

from . import _native
from ._arrays import Array
from ._devices import Device
from ._dtypes import Dtype
from ._formula import Formula
from ._scalars import word


class _Kept(threading.local):
    def __init__(self) -> None:
        self.by_home: dict[str, Array] = {}


_this_thread = _Kept()


@functools.lru_cache(maxsize=1024)  # Asking takes longer than a small product does.
def _size_of(device: Device, verb: str, dtype: Dtype, shape: tuple[int, ...]) -> int:
    size = word()
    device.find(f"{verb}_workspace_size", dtype)(*shape, size)
    return int(size)


@functools.lru_cache(maxsize=1024)
def _size_of_formula(device: Device, formula: Formula, rows: int, depth: int) -> int:
    size = word()
    _native.nk_jit_fused_workspace_size(formula.struct, rows, depth, device.mask, size)
    return int(size)


def workspace_for(device: Device, verb: str, dtype: Dtype, *shape: int) -> tuple[Array | None, int]:
    return _kept(device, _size_of(device, verb, dtype, shape))


def workspace_for_formula(device: Device, formula: Formula, rows: int, depth: int) -> tuple[Array | None, int]:
    return _kept(device, _size_of_formula(device, formula, rows, depth))


def _kept(device: Device, size: int) -> tuple[Array | None, int]:
    """Each thread keeps its own, since fresh pages would cost a middling product more than they save it."""
    if not size:
        return None, 0
    kept = _this_thread.by_home
    if len(kept.get(device.home, b"")) < size:
        kept[device.home] = device.allocate(size)
    return kept[device.home], size
