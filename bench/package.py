"""What the benchmarks of the Python package share. Import it before NumPy and the package."""

import argparse
import ctypes
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import blas  # noqa: F401
from native import describe_machine
from page import page_of, write_section

BUILD = Path(os.environ.setdefault("NUMKONG_JIT_BUILD", str(Path(__file__).resolve().parents[1] / "build")))
sys.path[:0] = str(BUILD / "python"), str(BUILD / "peers/python")
if importlib.util.find_spec("numkong_jit") is None:
    sys.exit(f"{BUILD} has no Python package; build it with tools/test, or with `cmake --preset default` and a build")
for newer in BUILD.glob("peers/onednn/lib/libstdc++.so.6"):  # oneDNN needs it, and NumPy would load the system's.
    ctypes.CDLL(str(newer))


def verdict(ratio: float, target: float | None, style: str, is_ceiling: bool = False) -> str:
    if target is None:
        return ""
    return f"{target:{style}}, {'met' if (ratio <= target if is_ceiling else ratio >= target) else '**missed**'}"


def report(program: str, summary: str, heading: list[str], tables: Callable[[float], Iterable[Iterable[str]]]) -> None:
    """The whole of a program. `tables` gives the lines of each, from the seconds for a row."""
    parser = argparse.ArgumentParser(description=summary)
    parser.add_argument("--seconds", type=float, help="for each row; given, the tables go to the terminal only")
    options = parser.parse_args()
    if not (BUILD / "lib/libnkjit_bench.so").is_file():
        parser.error(f"{BUILD} has no lib/libnkjit_bench.so; run bench/run once")

    machine, paragraphs = describe_machine(), list(heading)
    for table in tables(1 if options.seconds is None else options.seconds):
        paragraphs.append("\n".join(table))
        print(paragraphs[-1], end="\n\n", flush=True)
    if options.seconds is None:
        write_section(page_of(machine.processor), machine.processor, program, paragraphs)
        print(f"Wrote {page_of(machine.processor)}")
