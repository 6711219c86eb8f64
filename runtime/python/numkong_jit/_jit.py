"""Where kernels come from: the settings, the counters, bundles and warm-up."""

import contextlib
import os
from collections.abc import Sequence
from typing import Literal, NamedTuple, Unpack

from numpy.typing import DTypeLike

from . import _native
from ._casts import warm_up_cast
from ._devices import CudaLike, find_device
from ._dtypes import find_dtype
from ._files import PathLike
from ._formula import METRICS, Choices, find_formula
from ._scalars import as_count, word

_Setting = Literal[
    "bundles",
    "cache",
    "cache_limit",
    "compile",
    "gate",
    "hiprtc",
    "log",
    "manifest",
    "nvrtc",
    "symbols",
    "vulkan_device",
]

_VERBS = [verb for verb in _native.kinds if not verb.endswith(("_size", "_shape"))]
_VERBS += [f"{metric}_top_k" for metric in METRICS]


class Counters(NamedTuple):
    """Each time that a call needs a kernel and gets it, one of these grows by 1."""

    hits: int
    bundle_loads: int
    disk_loads: int
    compiles: int


def counters() -> Counters:
    """Where the calls of all threads got their kernels, since the process began."""
    counts = {name: word() for name in Counters._fields}
    for name, count in counts.items():
        _native.nk_jit_count(_native.counters[name], count)
    return Counters(*map(int, counts.values()))


def _find_setting(name: str) -> int:
    if name not in _native.settings:
        raise ValueError(f"name is {name!r}, but must be one of {', '.join(_native.settings)}")
    return _native.settings[name]


def _as_text(name: str, value: object) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{name} is {value!r}, but must be a string or a path")
    if b"\0" in (text := os.fsencode(value)):
        raise ValueError(f"{name} is {value!r}, but must hold no null character")
    return text


def set_setting(name: _Setting, value: PathLike | int | Sequence[PathLike] | None) -> None:
    """Stands in for the variable NUMKONG_JIT_<NAME>. "" is the default, and None hands it back to the variable.

    `log` also takes a bool, `cache_limit` a count of bytes, and `bundles` a list of paths.
    """
    setting = _find_setting(name)
    if value is None:
        text = None
    elif isinstance(value, int) and name in ("cache_limit", "log"):
        text = b"%d" % value
    elif isinstance(value, list | tuple) and name == "bundles":
        paths = [_as_text("a bundle", path) for path in value]
        if any(b":" in path for path in paths):
            raise ValueError(f"bundles is {value!r}, but colons separate its paths; call load_bundle for such a one")
        text = b":".join(paths)
    else:
        text = _as_text(name, value)
    _native.nk_jit_set(setting, text)


def get_setting(name: _Setting) -> str:
    """The value in force, which is "" for the default."""
    return os.fsdecode(_native.nk_jit_get(_find_setting(name)))


def load_bundle(bundle: PathLike | bytes | bytearray | memoryview, /) -> None:
    """Loads what `numkong-jit bundle` wrote, from its path or its bytes. Call it before the verbs that it is for."""
    try:
        if isinstance(bundle, bytes | bytearray | memoryview):
            _native.nk_jit_load_bundle_from_memory(contents := bytes(bundle), len(contents))
        else:
            path = _as_text("bundle", bundle)
            os.close(os.open(bundle, os.O_RDONLY | os.O_NONBLOCK))  # For the OSError that fits.
            _native.nk_jit_load_bundle(path)
    except RuntimeError as error:
        raise ValueError(str(error)) from None


def warm_up(
    verb: str,
    dtype: DTypeLike,
    /,
    shape: Sequence[int] | None = None,
    *,
    device: str = "cpu",
    a_dtype: DTypeLike | None = None,
    **choices: Unpack[Choices],
) -> None:
    """Loads or compiles the kernels of a verb such as "dots_packed" or "angulars_top_k", and runs nothing.

    `shape` is (rows, columns, depth). With none, no later call of this verb, dtype and device compiles. `a_dtype` is
    that of the rows or queries, where it is not the pack's. The other keywords are those of `dots_packed`.
    """
    if verb not in _VERBS:
        raise ValueError(f"verb is {verb!r}, but must be one of {', '.join(_VERBS)}")
    sizes = [0, 0, 0] if shape is None else [as_count("a size of shape", size) for size in shape]
    if len(sizes) != 3:
        raise ValueError(f"shape is {shape!r}, but must be (rows, columns, depth)")
    where, found = find_device(device), find_dtype(dtype)
    rows, context = found if a_dtype is None else find_dtype(a_dtype), (where.mask, where.stream)
    metric, _, form = verb.partition("_")
    is_plain = rows is found and not choices
    if metric in METRICS and (form == "top_k" or (form == "packed" and not is_plain)):
        warm = _native.nk_jit_warm_up_search if form == "top_k" else _native.nk_jit_warm_up_fused
        warm(find_formula(metric, found, rows, **choices).struct, *sizes, *context)
    elif is_plain:
        _native.nk_jit_warm_up(_native.kinds[verb], found.code, *sizes, *context)
    elif verb == "attention_packed" and not choices:
        _native.nk_jit_warm_up_attention_mixed(rows.code, found.code, sizes[0], sizes[2], *context)
    else:
        raise TypeError(f"{verb} takes no {min(choices, default='a_dtype')}")
    if found.bits == 4:
        # An operand with the low nibble first is reordered where it lies. Few are, so a bundle may lack that kernel.
        for home in ["cpu", where.home] if isinstance(where, CudaLike) else ["cpu"]:
            with contextlib.suppress(RuntimeError):
                warm_up_cast("u4", "u4", from_low_nibble_first=True, device=home)
