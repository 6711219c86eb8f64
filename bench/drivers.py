"""Times a group on each Vulkan driver, in a process of its own: a loader chooses its drivers only once."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from cases import DTYPES, Group, Shape
from native import Match, NativeError, Timing, describe_gpu
from results import Result

TOOLS = Path(__file__).resolve().parent.parent / ".tools"

# Read on import, before the process is pinned. A driver may have threads, as lavapipe does.
EVERY_CORE = os.sched_getaffinity(0)


def environments() -> list[dict[str, str]]:
    """The driver that the user chose, or else the system's and the one that tools/setup installs."""
    if "VK_ICD_FILENAMES" in os.environ or "VK_DRIVER_FILES" in os.environ:
        return [{}]
    manifests = sorted(TOOLS.glob("lavapipe/share/vulkan/icd.d/*.json"))
    return [{}, *({"VK_ICD_FILENAMES": str(manifest)} for manifest in manifests)]


def enter_driver(environment: dict[str, str], cores: set[int]) -> None:
    os.environ.update(environment)
    os.sched_setaffinity(0, cores)


def play(dtype: str, shape: Shape, target: str, contenders: tuple[str, ...], seconds: float) -> dict[str, Timing]:
    match = Match(dtype, shape, target, symmetric=False)
    for name in contenders:
        match.enter(name)
    return match.play(seconds)


def time_on_each_driver(group: Group, cases: list[tuple[str, Shape]], seconds: float) -> Iterator[Result]:
    fresh = multiprocessing.get_context("spawn")
    for environment in environments():
        with ProcessPoolExecutor(1, fresh, enter_driver, (environment, EVERY_CORE)) as process:
            try:
                gpu = process.submit(describe_gpu, group.target).result()
                if gpu.obstacle:
                    print(f"Skipped: {gpu.obstacle}.")
                    continue
                for dtype, shape in cases:
                    if dtype not in gpu.dtypes:
                        print(f"Skipped: {gpu.name} cannot sum {dtype} in {DTYPES[dtype].result}.")
                        continue
                    timings = process.submit(play, dtype, shape, group.target, group.contenders, seconds).result()
                    yield Result(group, dtype, shape, timings, device=gpu.name)
            except BrokenProcessPool:
                raise NativeError("the process that ran a Vulkan driver crashed") from None
