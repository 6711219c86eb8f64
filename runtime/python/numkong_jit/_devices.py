"""Where a call runs, and how its arrays get there and back."""

import contextlib
import functools
import weakref
from collections.abc import Callable

import numpy as np

from . import _native
from ._arrays import Array, ForeignMemory
from ._dtypes import Dtype
from ._scalars import word

_ANY_CPU = 2**64 - 1
_VULKAN = _native.capabilities["vulkan"]
_GPU_STRIDE_MULTIPLE = 16


class Device:
    """The CPU, which reaches every array where it is."""

    is_gpu = False

    def __init__(self, name: str, mask: int, stream: int | None = None) -> None:
        self.name, self.mask, self.stream = name, mask, stream

    def find(self, verb: str, dtype: Dtype) -> Callable[..., None]:
        return _find(verb, dtype.code, self.mask)

    def allocate(self, size: int, zeroed: bool = False) -> Array:
        """Bytes with the library's alignment."""
        memory = (np.zeros if zeroed else np.empty)(size + _native.alignment, np.uint8)
        start = -_native.address_of(memory) % _native.alignment
        return memory[start : start + size]

    def place(self, rows: Array, stride: int | None = None, keep: bool = True) -> Array:
        """The matrix, where the device reaches it. Unless `keep`, its contents are not needed."""
        return rows

    def finish(self, *results: tuple[Array, Array]) -> None:
        """Waits for the calls so far, and brings each matrix that was placed back to its origin."""


class Gpu(Device):
    is_gpu = True

    def allocate(self, size: int, zeroed: bool = False) -> Array:
        address, room = word(), max(size, 1)  # No bytes would give no address.
        _native.nk_memory_allocate_unified_best(room, address, self.mask, self.stream)
        memory = ForeignMemory(int(address), [size], [1])
        # Arrays can still be in use while Python exits.
        weakref.finalize(memory, self._free, int(address), room).atexit = False
        array = np.asarray(memory)
        if zeroed:
            array[:] = 0
        return array

    def _free(self, address: int, size: int) -> None:
        with contextlib.suppress(RuntimeError):  # A forked child has no device, and so nothing to free.
            _native.nk_memory_free_unified_best(address, size, self.mask, self.stream)

    def place(self, rows: Array, stride: int | None = None, keep: bool = True) -> Array:
        if stride is None:
            stride = -(-rows.shape[1] * rows.itemsize // _GPU_STRIDE_MULTIPLE) * _GPU_STRIDE_MULTIPLE
        memory = self.allocate(max(len(rows), 1) * stride)
        placed: Array = np.ndarray(rows.shape, rows.dtype, memory, strides=(stride, rows.itemsize))
        if keep:
            placed[...] = rows
        return placed

    def finish(self, *results: tuple[Array, Array]) -> None:
        _native.nk_stream_synchronize_best(self.mask, self.stream)
        for placed, origin in results:
            origin[...] = placed


@functools.cache
def _find(verb: str, dtype: int, mask: int) -> Callable[..., None]:
    return _native.find(_native.kinds[verb], dtype, mask)


def _cpu_capabilities() -> list[str]:
    enabled = word()
    _native.nk_cpu_capabilities_enabled(enabled)
    return [name for name, mask in _native.capabilities.items() if mask & int(enabled)]


def _describe(mask: int, ordinal: int) -> str:
    text = bytearray(1024)
    _native.nk_jit_device_name(mask, ordinal, text, len(text))
    return text.partition(b"\0")[0].decode(errors="replace")


@functools.cache
def find_device(name: str) -> Device:
    if name == "cpu":
        return Device(name, _ANY_CPU)
    if name == "vulkan":
        return find_device("vulkan:0")
    if name in _cpu_capabilities():
        return Device(name, _native.capabilities[name])
    group, _, ordinal = str(name).partition(":")
    if group == "vulkan" and ordinal.isdecimal() and int(ordinal) < 2**32:
        stream = word()
        _native.nk_vulkan_stream_init(int(ordinal), stream)
        return Gpu(name, _VULKAN, int(stream))
    choices = ", ".join(["cpu", *_cpu_capabilities(), "vulkan"])
    raise ValueError(f"device is {name!r}, but on this machine must be one of {choices}, or vulkan:N")


def devices() -> dict[str, str]:
    """What `device=` takes on this machine, each with the name of its hardware."""
    found = dict.fromkeys(["cpu", *_cpu_capabilities()], _describe(_ANY_CPU, 0))
    gpus = word()
    with contextlib.suppress(RuntimeError):  # There is no driver.
        _native.nk_vulkan_count_devices(gpus)
    return found | {f"vulkan:{ordinal}": _describe(_VULKAN, ordinal) for ordinal in range(int(gpus))}
