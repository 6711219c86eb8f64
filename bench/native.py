"""The Python side of native.cpp, which holds the data, checks the results and does the timing."""

import ctypes
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import Batch, Shape


class NativeError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    seconds: float  # For one call, in the best turn.
    spread: float  # How much slower the median turn was, as a fraction.


@dataclass(frozen=True)
class Machine:
    processor: str
    core: int  # Negative if the process could not be pinned.
    targets: list[str]
    onednn: str | None
    load_seconds: float


@dataclass(frozen=True)
class Gpu:
    name: str = ""
    dtypes: Sequence[str] = ()
    obstacle: str = ""  # Why there is none to time on.


class Library:
    def __init__(self) -> None:
        build = Path(os.environ["NUMKONG_JIT_BUILD"])
        self._serve = ctypes.CDLL(str(build / "lib" / "libnkjit_bench.so")).nkjit_bench_serve
        self._serve.restype = ctypes.c_char_p

    def ask(self, action: str, **arguments: object) -> Any:
        reply = json.loads(self._serve(json.dumps({"action": action, **arguments}).encode()))
        if "error" in reply:
            raise NativeError(reply["error"])
        return reply["value"]


def describe_machine() -> Machine:
    """This pins the process."""
    return Machine(**Library().ask("describe_machine"))


def describe_gpu(target: str) -> Gpu:
    return Gpu(**Library().ask("describe_gpu", target=target))


class Turns:
    """Those who take turns at something. Its memory lasts until `play` returns."""

    def __init__(self) -> None:
        self._ask = Library().ask
        self._callbacks: list[object] = []
        self._failures: list[BaseException] = []
        self._ask("open_match")

    def enter_checked(self, name: str, job: Callable[[], object]) -> None:
        self._ask("enter_callback", name=name, address=self._callback(job))

    def play(self, seconds: float) -> dict[str, Timing]:
        return {name: Timing(**timing) for name, timing in self._run("play", seconds=seconds).items()}

    def _callback(self, job: Callable[[], object]) -> int | None:
        def run(repeats: int) -> bool:
            # ctypes would print an exception and go on, and the failure would be timed as a very fast product.
            try:
                for _ in range(repeats):
                    job()
            except BaseException as failure:
                self._failures.append(failure)
                return False
            return True

        callback = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_uint64)(run)
        self._callbacks.append(callback)
        return ctypes.cast(callback, ctypes.c_void_p).value

    def _run(self, action: str, **arguments: object) -> Any:
        try:
            return self._ask(action, **arguments)
        except NativeError:
            if self._failures:
                raise self._failures[0] from None
            raise


class Match(Turns):
    """At one product, C = A x B^T."""

    def __init__(self, dtype: str, shape: Shape, target: str, symmetric: bool) -> None:
        super().__init__()
        self.dtype = dtype
        self.shape = shape
        self._target = target
        reply = self._ask("open_product", dtype=dtype, target=target, symmetric=symmetric, **shape._asdict())
        self.a: int = reply["a"]
        self.b: int = reply["b"]
        self.c: int = reply["c"]
        self.pack_bytes: int = reply["pack_bytes"]

    def lend(self, size: int) -> int:
        """The address of memory of the same kind as the operands'."""
        return int(self._ask("lend", bytes=size))

    def enter(self, name: str) -> None:
        self._ask("enter", name=name)

    def enter_bundled(self, name: str, finder: int) -> None:
        self._ask("enter_bundled", name=name, finder=finder)

    def enter_python(self, name: str, metric: str, multiply: Callable[[], object]) -> str:
        """Returns the first mistake that `multiply` makes, and enters it only if there is none."""
        mistake = str(self._run("check_callback", name=name, metric=metric, address=self._callback(multiply)))
        if not mistake:
            self.enter_checked(name, multiply)
        return mistake

    def enter_casts(self, to_f32: str, from_f32: str, copy: str) -> None:
        """Enters, under these names, the casts of B to f32 and back, and a copy of it as f32."""
        self._ask("enter_casts", to_f32=to_f32, from_f32=from_f32, copy=copy)

    def enter_compiles(self, name: str, dtype: str) -> list[str]:
        """Enters the compile of this shape in `dtype`, and of that dtype's slowest kernels, whose names it returns."""
        return list(self._ask("enter_compiles", name=name, dtype=dtype))

    def enter_attention_compiles(self, name: str, dtype: str, shape: Shape, batch: Batch) -> list[str]:
        """The same for the forward pass of attention."""
        sizes = {**shape._asdict(), **batch._asdict()}
        return list(self._ask("enter_attention_compiles", name=name, dtype=dtype, target=self._target, **sizes))


@dataclass(frozen=True)
class Attention:
    """A problem's sizes, and the addresses of its matrices, which have a row for each token."""

    operations: float
    pack_bytes: int
    scale: float
    operands: list[int]  # Queries, keys and values.
    output: int
    output_gradient: int
    gradients: list[int]


class AttentionMatch(Turns):
    """At attention. Each of our contenders has a problem of its own, and limits and peers take the first one's."""

    def __init__(self, target: str, batch: Batch) -> None:
        super().__init__()
        self._target = target
        self.batch = batch

    def enter(self, name: str, dtype: str, shape: Shape, batch: Batch) -> Attention:
        sizes = {**shape._asdict(), **batch._asdict()}
        return Attention(**self._ask("enter_attention", name=name, dtype=dtype, target=self._target, **sizes))

    def enter_bundled(self, name: str, finder: int) -> None:
        self._ask("enter_bundled_attention", name=name, finder=finder, gradients=self.batch.gradients)

    def enter_limit(self, name: str) -> None:
        self._ask("enter_attention_limit", name=name, gradients=self.batch.gradients)

    def first_mistake(self) -> str:
        """In the output or the gradients, as they now are."""
        return str(self._ask("check_attention", gradients=self.batch.gradients))
