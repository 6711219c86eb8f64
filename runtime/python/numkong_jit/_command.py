"""Looking at kernels, through the numkong-jit command that comes with the package."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn, TypedDict, Unpack, overload

from numpy.typing import DTypeLike

from ._dtypes import find_dtype
from ._epilogue import Epilogue

_COMMAND = Path(__file__).parent / "bin" / "numkong-jit"
_REFUSALS = 1, 2  # Its statuses for a bad request.

_Verb = str | os.PathLike[str]


class _Kernel(TypedDict, total=False):
    target: str
    shape: Sequence[int]
    from_dtype: DTypeLike
    heads: int
    kv_heads: int
    gpu: str
    a_dtype: DTypeLike
    sum_dtype: DTypeLike
    out_dtype: DTypeLike
    epilogue: Epilogue


def _name_of(dtype: DTypeLike) -> str:
    return find_dtype(dtype).name


# For each keyword, the command's option and how its value is spelled.
_OPTIONS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "dtype": ("--dtype", _name_of),
    "stage": ("--stage", str),
    "target": ("--target", str),
    "shape": ("--shape", lambda sizes: "x".join(map(str, sizes))),
    "from_dtype": ("--from", _name_of),
    "heads": ("--heads", str),
    "kv_heads": ("--kv-heads", str),
    "gpu": ("--device", str),
    "a_dtype": ("--a-dtype", _name_of),
    "sum_dtype": ("--sum", _name_of),
    "out_dtype": ("--result", _name_of),
    "epilogue": ("--epilogue", lambda epilogue: epilogue._expression),
}


def _find_command() -> Path:
    if not _COMMAND.exists():
        raise RuntimeError(f"{_COMMAND} is missing; build the package with NUMKONG_JIT_BUILD_TOOLS=ON")
    return _COMMAND


def _ask(task: str, verb: _Verb, **keywords: object) -> bytes:
    flags = []
    for keyword, value in keywords.items():
        if keyword not in _OPTIONS:
            raise TypeError(f"{task}() got an unexpected keyword argument {keyword!r}")
        option, spell = _OPTIONS[keyword]
        if value is not None:
            if not (text := spell(value)):
                raise ValueError(f"{keyword} is empty")
            flags.append(f"{option}={text}")  # With this "=" and the "--" below, no value is taken for an option.
        if isinstance(value, Epilogue):
            flags += [f"--per-column={name}" for name in value._columns] + [f"--per-row={name}" for name in value._rows]
    words: list[_Verb] = [_find_command(), task, *flags, "--", verb]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode == 0:
        return done.stdout
    message = done.stderr.decode(errors="replace").strip().removeprefix("numkong-jit: ")
    if done.returncode in _REFUSALS:
        raise ValueError(message)
    raise RuntimeError(f"numkong-jit ended with status {done.returncode}: {message}")


@overload
def emit(  # type: ignore[overload-overlap]
    verb: _Verb, dtype: DTypeLike | None = None, *, stage: Literal["object"], **kernel: Unpack[_Kernel]
) -> bytes: ...


@overload
def emit(verb: _Verb, dtype: DTypeLike | None = None, *, stage: str = "asm", **kernel: Unpack[_Kernel]) -> str: ...


def emit(verb: _Verb, dtype: DTypeLike | None = None, *, stage: str = "asm", **kernel: Unpack[_Kernel]) -> str | bytes:
    """A kernel at any stage of its compilation, as text, or as bytes for the stage "object".

    `verb` is a name such as "dots_packed", or a file of tile IR. `target` is any capability, whether or not this
    machine has it, and `gpu` describes a Vulkan device or names an AMD processor. `shape` is (rows, columns, depth), or
    for attention (queries, keys, depth) with `heads` and `kv_heads`. `from_dtype` is what a cast reads. The rest are
    as for `warm_up`.
    """
    code = _ask("emit", verb, dtype=dtype, stage=stage, **kernel)
    return code if stage == "object" else code.decode()


def explain(verb: _Verb, dtype: DTypeLike | None = None, **kernel: Unpack[_Kernel]) -> str:
    """Which instruction, tiles and blocking a kernel gets, and why. The arguments are those of `emit`."""
    return _ask("explain", verb, dtype=dtype, **kernel).decode()


def main() -> NoReturn:
    """Becomes the command."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(_find_command(), ["numkong-jit", *sys.argv[1:]])
