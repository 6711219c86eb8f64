"""Times the tensor layer beside NumPy on one core, and counts the launches of a leapfrog chain on Vulkan.

Run tools/test once before, for the package, and bench/run, which builds the library that times both in turns.
"""

import ctypes
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from package import report, verdict

# isort: split
import numpy as np
from numpy.typing import NDArray

import numkong_jit as nk
from cases import Shape
from native import Match, Turns
from numkong_jit import tensor as nt
from page import table_row

Array = NDArray[Any]
Call = Callable[[], Any]
Case = tuple[str, float | None, Call, Call]  # Its name, its target as a multiple of NumPy's speed, ours and NumPy's.

DTYPES: dict[str, Any] = {"f32": np.float32, "f64": np.float64}
SINGLE_OPERATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "a + b": np.add,
    "a / b": np.divide,
    "a ** b": np.power,
    "sqrt(a)": lambda a, _: np.sqrt(a),
    "exp(a)": lambda a, _: np.exp(a),
    "log(a)": lambda a, _: np.log(a),
    "tanh(a)": lambda a, _: np.tanh(a),
}
CHAINS_OF_EIGHT: dict[str, Callable[[Array, Array], Array]] = {
    "relu(abs(square(a * b + b) - a) * b - a)": lambda a, b: np.maximum(np.abs(np.square(a * b + b) - a) * b - a, 0),
    "tanh(sqrt(exp(-(a * b + b)) + a) * b)": lambda a, b: np.tanh(np.sqrt(np.exp(-(a * b + b)) + a) * b),
}


def cases(name: str) -> Iterator[Case]:
    """Each side reads the same arrays, and makes a new result."""
    dtype, rng = DTYPES[name], np.random.default_rng(0)
    a, b = rng.uniform(0.1, 2, (2, (64 << 20) // np.dtype(dtype).itemsize // 4096, 4096)).astype(dtype)
    for target, expressions in ((1, SINGLE_OPERATIONS), (4, CHAINS_OF_EIGHT)):
        for text, theirs in expressions.items():
            yield f"`{text}`", target, partial(nt.evaluate, text, a=a, b=b), partial(theirs, a, b)
    yield "`transpose(a)`", None, partial(nt.transpose, a), a.T.copy
    yield (
        "`normal`",
        None,
        partial(nt.normal, a.shape, 0, dtype=name),
        partial(rng.standard_normal, a.shape, np.dtype(dtype)),
    )
    left, right = rng.uniform(0.1, 2, (2, 1024, 1024)).astype(dtype)
    level = 1 if name == "f32" else None
    yield "`a @ b`, 1024 cubed", level, partial(nt.matmul, left, right), partial(np.matmul, left, right)


def require_agreement(name: str, ours: Call, theirs: Call) -> None:
    if not np.allclose(np.asarray(ours()), theirs(), rtol=1e-4, atol=1e-4):
        sys.exit(f"{name} differs from NumPy's")


def beside_numpy(seconds: float) -> Iterator[str]:
    yield table_row(["Of 64 MiB each", "dtype", "Ours, ms", "NumPy, ms", "Times as fast", "Target"])
    yield "|---|---|--:|--:|--:|---|"
    for dtype in DTYPES:
        for name, target, ours, theirs in cases(dtype):
            if name != "`normal`":  # The generators differ.
                require_agreement(name, ours, theirs)
            turns = Turns()
            turns.enter_checked("ours", ours)
            turns.enter_checked("theirs", theirs)
            times = {who: timing.seconds * 1e3 for who, timing in turns.play(seconds).items()}
            ratio = times["theirs"] / times["ours"]
            figures = [f"{times['ours']:.2f}", f"{times['theirs']:.2f}", f"{ratio:.2f}"]
            yield table_row([name, dtype, *figures, verdict(ratio, target, "g")])


def beside_a_read(seconds: float) -> Iterator[str]:
    """The read is that of a product's pack, and the sums get memory of the same kind."""
    yield table_row(["Sum of 256 MiB", "dtype", "Ours, GB/s", "NumPy, GB/s", "Read, GB/s", "Share", "Target"])
    yield "|---|---|--:|--:|--:|--:|---|"
    size = 256 << 20
    for dtype, numpy_dtype in DTYPES.items():
        for name, axis in (("All", None), ("Each row of 4,096", 1), ("Each column", 0)):
            match = Match("f32", Shape(1, size // (4 * 4096), 4096), "native", symmetric=False)
            memory = (ctypes.c_uint8 * size).from_address(match.lend(size))
            a = np.ctypeslib.as_array(memory).view(numpy_dtype).reshape(-1, 4096)
            a[:] = np.random.default_rng(0).uniform(0.1, 2, a.shape[1])
            ours = partial(nt.sum, a, axis)
            require_agreement(name, ours, partial(np.sum, a, axis, np.float64))
            match.enter("read")
            match.enter_checked("ours", ours)
            match.enter_checked("theirs", partial(np.sum, a, axis))
            sizes = {"ours": size, "theirs": size, "read": match.pack_bytes}
            rates = {who: sizes[who] / timing.seconds / 1e9 for who, timing in match.play(seconds).items()}
            share = rates["ours"] / rates["read"]
            figures = [f"{rates[who]:.1f}" for who in sizes]
            yield table_row([name, dtype, *figures, f"{share:.0%}", verdict(share, 0.8, ".0%")])


def launches_of_a_chain() -> str:
    if "vulkan:0" not in nk.devices():
        return "There is no Vulkan device to count a chain's launches on."
    q = nt.normal(256, 0, device="vulkan")
    chain = partial(nt.leapfrog_chain, "normal_logpdf(q, 0, 1)", q, q, 0.1, 32)
    chain()
    before = nk.counters().hits  # Each launch looks its kernel up once.
    chain()
    return (
        f"Dispatches for 32 leapfrog steps of 256 dimensions on Vulkan: {nk.counters().hits - before}. The target is 1."
    )


if __name__ == "__main__":
    report(
        "bench/fusion.py",
        __doc__,
        ["## Tensors", f"On one core, beside NumPy {np.__version__} and its OpenBLAS."],
        lambda seconds: (beside_numpy(seconds), beside_a_read(seconds), [launches_of_a_chain()]),
    )
