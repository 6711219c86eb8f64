"""Measures a process's first call with an empty disk cache, and with one that holds its kernels.

PYTHONPATH=build/python .venv/bin/python bench/first_call.py
PYTHONPATH=build/python .venv/bin/python bench/first_call.py --device vulkan:0 --rounds 3
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import ml_dtypes
import numpy as np

import numkong_jit as nk

MOST_WARM_SHARE = 0.1  # The target.

# No kernel may make these, since it would load the compiler before the clock starts.
BYTES, HALVES = np.ones((64, 256), np.int8), np.ones((64, 256), ml_dtypes.bfloat16)
HEADS = HALVES.reshape(64, 2, 128)

CALLS: dict[str, Callable[[str], object]] = {
    "cast bf16 to mxfp4": lambda device: nk.astype(HALVES, "mxfp4", device=device),
    "angulars_symmetric i8": lambda device: nk.angulars_symmetric(BYTES, device=device),
    "dots_pack and dots_packed bf16": lambda device: nk.dots_packed(HALVES, nk.dots_pack(HALVES, device=device)),
    "attention_pack and attention_packed bf16": lambda device: nk.attention_packed(
        HEADS, nk.attention_pack(HEADS, HEADS, device=device), causal=True
    ),
}


def print_times(name: str, device: str) -> None:
    """Of this process's first call and its second, in milliseconds."""
    nk.dots_pack(BYTES[:0], device=device)  # Opens the device, which costs the same whatever the cache holds.
    for _ in range(2):
        start = time.perf_counter()
        CALLS[name](device)
        print((time.perf_counter() - start) * 1e3)


def time_process(name: str, device: str, folder: str) -> list[float]:
    """A GPU's driver keeps its own code in `folder` too."""
    variables = {"XDG_CACHE_HOME": folder, "NUMKONG_JIT_CACHE": "", "NUMKONG_JIT_BUNDLES": ""}
    command = [sys.executable, __file__, "--device", device, "--call", name]
    output = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=True).stdout
    return [float(word) for word in output.split()]


def time_round(name: str, device: str) -> list[float]:
    """A first call with empty caches, a first call with what that left, and a second call."""
    with tempfile.TemporaryDirectory() as folder:
        cold, _ = time_process(name, device, folder)
        return [cold, *time_process(name, device, folder)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu", help="a capability, or a GPU such as vulkan:0")
    parser.add_argument("--rounds", type=int, default=5, help="the best of this many is reported")
    parser.add_argument("--call", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        print_times(options.call, options.device)
        return
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.device not in (devices := nk.devices()):
        parser.error(f"--device must be one of {', '.join(devices)}")

    print(f"{devices[options.device]}\n\n| Call | Cold, ms | Warm, ms | Second call, ms | Warm / cold | Target |")
    print("|---|--:|--:|--:|--:|---|")
    for name in CALLS:
        rounds = [time_round(name, options.device) for _ in range(options.rounds)]
        cold, warm, second = map(min, zip(*rounds, strict=True))
        verdict = "met" if warm / cold < MOST_WARM_SHARE else "missed"
        print(f"| {name} | {cold:.0f} | {warm:.2f} | {second:.2f} | {warm / cold:.1%} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
