"""Measures what threads gain in the Python package, and checks that they change no bit.

PYTHONPATH=build/python .venv/bin/python bench/threads.py
"""

import argparse
import functools
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import numkong_jit as nk

Call = Callable[..., NDArray[Any]]

LEAST_GAIN_PER_THREAD = 0.9  # The target for large products and prefill.


def cases() -> Iterator[tuple[str, bool, Call]]:
    """A name, whether the target applies, and a call that takes `out` and `threads`."""
    rng = np.random.default_rng(0)

    def draw(dtype: str, *shape: int) -> object:
        return nk.astype(rng.standard_normal(shape, np.float32) * (30 if dtype == "i8" else 1), dtype)

    def product(verb: Call, dtype: str, rows: int, columns: int, depth: int) -> tuple[str, bool, Call]:
        call = functools.partial(verb, draw(dtype, rows, depth), nk.dots_pack(draw(dtype, columns, depth)))
        return f"{verb.__name__} {dtype} {rows}x{columns}x{depth}", rows > 1, call

    def attention(queries: int, keys: int) -> tuple[str, bool, Call]:
        pack = nk.attention_pack(draw("bf16", keys, 4, 128), draw("bf16", keys, 4, 128))
        call = functools.partial(nk.attention_packed, draw("bf16", queries, 16, 128), pack, causal=True)
        return f"causal attention bf16 {queries}x{keys}x128, 16 heads over 4", queries > 1, call

    for dtype in "bf16", "i8", "mxfp4":
        yield product(nk.dots_packed, dtype, 2048, 2048, 2048)
    yield product(nk.angulars_packed, "bf16", 64, 65536, 768)
    yield "dots_symmetric bf16 4096x768", True, functools.partial(nk.dots_symmetric, draw("bf16", 4096, 768))
    yield attention(2048, 2048)
    yield product(nk.dots_packed, "bf16", 1, 8192, 4096)
    yield attention(1, 16384)


def best_seconds(call: Call, counts: tuple[int, int], rounds: int) -> list[float]:
    """The counts of threads take turns, so that a slow spell of the machine falls on both."""
    results = [call(threads=count) for count in counts]
    if results[0].tobytes() != results[1].tobytes():
        sys.exit(f"{counts[1]} threads give other bits than {counts[0]}")
    best = [math.inf] * len(counts)
    for _ in range(rounds):
        for index, count in enumerate(counts):
            start = time.perf_counter()
            call(out=results[index], threads=count)
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=25, help="the best of this many is reported")
    options = parser.parse_args()
    if min(options.threads, options.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")

    target = LEAST_GAIN_PER_THREAD * options.threads
    print(f"{nk.devices()['cpu']}\n\n| Call | 1 thread, ms | {options.threads} threads, ms | Gain | Target |")
    print("|---|--:|--:|--:|---|")
    for name, has_target, call in cases():
        one, many = best_seconds(call, (1, options.threads), options.rounds)
        verdict = f"{target:.1f}, {'met' if one / many >= target else 'missed'}" if has_target else ""
        print(f"| {name} | {one * 1e3:.2f} | {many * 1e3:.2f} | {one / many:.2f} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
