"""Shares out the windows of a call. Kernels release the GIL, and no split changes a bit of their results."""

import contextlib
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVarTuple

from ._devices import Device
from ._scalars import as_count

Window = tuple[int, int]
_Bounds = TypeVarTuple("_Bounds")

_LEAST_COST = 1 << 21  # Fewer multiplications than this take less time than waking a thread does.
_MOST_THREADS = 1024
_MOST_WINDOWS_EACH = 4
_pool: ThreadPoolExecutor


def _renew_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, "numkong_jit")  # It starts a thread only when none is idle.


_renew_pool()
os.register_at_fork(after_in_child=_renew_pool)  # A child has none of the threads that the old pool counts on.


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def choose_threads(threads: int, cost: int, device: Device) -> int:
    """How many are worth using, where 0 asks for every core and `cost` is in multiplications."""
    wanted = as_count("threads", threads) or _count_cores()
    return 1 if wanted == 1 or device.is_gpu else max(min(wanted, cost // _LEAST_COST, _MOST_THREADS), 1)


def count_windows(length: int, ample: int, threads: int) -> int:
    """Several for each thread if they stay `ample` in length, so that one that is held up leaves some to the others."""
    return 1 if threads == 1 else threads * min(max(length // (threads * ample), 1), _MOST_WINDOWS_EACH)


def read_window(axis: str, start: int | None, end: int | None, count: int) -> Window:
    last = count if end is None else as_count(f"end_{axis}", end, count)
    return 0 if start is None else as_count(f"start_{axis}", start, last), last


def windows_between(cuts: Iterable[int]) -> list[Window]:
    return [(begin, end) for begin, end in itertools.pairwise(cuts) if begin < end]


def split(begin: int, end: int, count: int, grain: int = 1) -> list[Window]:
    """Up to `count` near-equal windows, all but the last a multiple of `grain` long."""
    if count == 1 or begin == end:
        return [(begin, end)]
    grains = -(-(end - begin) // grain)
    return windows_between(min(begin + grains * index // count * grain, end) for index in range(count + 1))


def run(work: Callable[[*_Bounds], None], windows: Sequence[tuple[*_Bounds]], threads: int) -> None:
    """The caller is one of the threads. None of them is at work when this returns or raises."""
    if threads == 1:
        for window in windows:
            work(*window)
        return

    waiting = deque(windows)
    failures: list[BaseException] = []

    def serve(busy: threading.Lock) -> None:
        with busy:
            while not failures:
                try:
                    window = waiting.popleft()
                except IndexError:
                    return
                try:
                    work(*window)
                except BaseException as failure:
                    failures.append(failure)

    locks = [threading.Lock() for _ in range(min(threads, len(windows)) - 1)]
    try:
        with contextlib.suppress(RuntimeError):  # No more threads can start, so the others take their share.
            for lock in locks:
                _pool.submit(serve, lock)
        serve(threading.Lock())
    finally:
        waiting.clear()  # A thread that has yet to wake will find nothing to do, so it is not waited for.
        for lock in locks:
            with lock:
                pass
    if failures:
        raise failures[0]
