"""Times numkong-jit, its peers and the core's limits in turns. docs/performance.md describes the method."""

import argparse
import os
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from attention import time_attention
from bundled import bundled_finder
from cases import (
    BUNDLED,
    COMPILE,
    COPY,
    CUBE,
    DTYPES,
    FROM_F32,
    GROUPS,
    MOST_HEAD_DEPTH,
    ONEDNN,
    OURS,
    PANELS,
    PEERS,
    SLOWEST_COMPILE,
    SYMMETRIC,
    TO_F32,
    VULKAN,
    Group,
    Shape,
)
from drivers import time_on_each_driver
from native import Match, NativeError, describe_machine
from page import page_of, read_section
from peers import PYTHON_PEERS, installed_version
from report import PROGRAM, update_report, write_report
from results import Result, tally

EXAMPLES = """examples:
  bench/run                                        everything, into this processor's page in docs/figures
  bench/run --dtype bf16,i8 --group large,few      a part, to the terminal only
  bench/run --group prefill,decode --update        a part, into its tables on that page
  bench/run --group large --shape 512x512x512 --peers none --seconds 0.5
"""


def time_product(group: Group, dtype: str, shape: Shape, peers: set[str], seconds: float) -> Result:
    match = Match(dtype, shape, group.target, symmetric=SYMMETRIC in group.contenders)
    notes = []
    for name in group.contenders:
        library, _, metric = name.partition(" ")
        metric = metric or "dots"
        if library in PEERS and library not in peers:
            continue
        if name == BUNDLED:
            match.enter_bundled(name, bundled_finder("dots_packed", dtype))
        elif library not in PYTHON_PEERS:
            match.enter(name)
        elif (multiply := PYTHON_PEERS[library](match, metric)) and (
            mistake := match.enter_python(name, metric, multiply)
        ):
            notes.append(f"{name} is left out: {mistake}")
    return Result(group, dtype, shape, match.play(seconds), match.pack_bytes, "; ".join(notes))


def time_casts(group: Group, dtype: str, shape: Shape, seconds: float) -> Result:
    match = Match(dtype, shape, group.target, symmetric=False)
    match.enter_casts(TO_F32, FROM_F32, COPY)
    return Result(group, dtype, shape, match.play(seconds))


def time_compile(group: Group, dtype: str, shape: Shape, seconds: float) -> Result:
    match = Match("bf16", CUBE if group.batch else shape, group.target, symmetric=False)
    match.enter(OURS)
    if group.batch:
        candidates = match.enter_attention_compiles(COMPILE, dtype, shape, group.batch)
    else:
        candidates = match.enter_compiles(COMPILE, dtype)
    timings = match.play(seconds)
    slowest = max([*candidates, COMPILE], key=lambda name: timings[name].seconds)
    note = "" if slowest == COMPILE else f"Slowest: {slowest}"
    return Result(group, dtype, shape, {**timings, SLOWEST_COMPILE: timings[slowest]}, match.pack_bytes, note)


def time_group(group: Group, cases: list[tuple[str, Shape]], peers: set[str], seconds: float) -> Iterator[Result]:
    if group.target == VULKAN:
        return time_on_each_driver(group, cases, seconds)
    if COMPILE in group.contenders:
        return (time_compile(group, dtype, shape, seconds) for dtype, shape in cases)
    if group.batch:
        return (time_attention(group, group.batch, dtype, shape, peers, seconds) for dtype, shape in cases)
    if COPY in group.contenders:
        return (time_casts(group, dtype, shape, seconds) for dtype, shape in cases)
    return (time_product(group, dtype, shape, peers, seconds) for dtype, shape in cases)


def page_kind() -> str:
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    mode = setting.read_text() if setting.exists() else ""
    asked = "glibc.malloc.hugetlb=1" in os.environ.get("GLIBC_TUNABLES", "")
    return "in huge pages" if "[always]" in mode or ("[madvise]" in mode and asked) else "in ordinary pages"


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        wanted = text.lower().split(",")
        if unknown := [name for name in wanted if name not in map(str.lower, choices)]:
            raise argparse.ArgumentTypeError(f"unknown name '{unknown[0]}'; choose from {', '.join(choices)}")
        return [choice for choice in choices if choice.lower() in wanted]

    return names


def shapes(text: str) -> list[Shape]:
    parts = [part.split("x") for part in text.split(",")]
    if not all(len(sizes) == 3 and all(size.isdecimal() and int(size) for size in sizes) for sizes in parts):
        raise argparse.ArgumentTypeError(f"'{text}' is not rows x columns x depth, such as 128x4096x768")
    return [Shape(*map(int, sizes)) for sizes in parts]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/run", description=__doc__, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for option, choices in {"--dtype": [*DTYPES], "--group": [*GROUPS], "--peers": [*PEERS, "none"]}.items():
        parser.add_argument(option, type=some_of(choices), metavar="NAMES", help=f"some of {','.join(choices)}")
    parser.add_argument("--shape", type=shapes, metavar="RxCxD", help="shapes to time in place of each group's own")
    parser.add_argument("--seconds", type=float, help="time for each row of a table (default: each group's own)")
    parser.add_argument("--report", type=Path, metavar="PAGE", help="a Markdown page to write, with a chart beside it")
    parser.add_argument("--update", action="store_true", help="replace only the tables of --group on the page")
    arguments = parser.parse_args()
    if arguments.update:
        if not arguments.group or arguments.dtype or arguments.shape:
            parser.error("--update replaces whole tables, so it needs --group and takes neither --dtype nor --shape")
        charted = {name for name, _ in PANELS}
        if charted.intersection(arguments.group) and not charted.issubset(arguments.group):
            parser.error(f"the chart is drawn from {','.join(sorted(charted))}, so --update takes all or none of them")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    machine = describe_machine()
    # Part of a run must not replace the whole one in the docs.
    is_whole = not (arguments.dtype or arguments.group or arguments.peers or arguments.shape)
    page = arguments.report or (page_of(machine.processor) if is_whole or arguments.update else None)
    if page and arguments.update and not read_section(page, PROGRAM):
        sys.exit(f"bench/run: {page} has no tables to update; run every group first")
    times = sorted(group.seconds for group in GROUPS.values())
    time = f"{times[0]:g} to {times[-1]:g}" if arguments.seconds is None else f"{arguments.seconds:g}"
    versions = {peer: machine.onednn if peer == ONEDNN else installed_version(peer) for peer in PEERS}
    versions = {peer: version for peer, version in versions.items() if peer in (arguments.peers or PEERS)}
    peers = {peer for peer, version in versions.items() if version}
    listed = [f"{peer} {version or 'is not installed, and is skipped'}" for peer, version in versions.items()]
    memory, named_peers = f"Memory: malloc's, {page_kind()}.", f"Peers: {'; '.join(listed) or 'none'}."
    conditions = [
        f"{machine.processor}, {'pinned to one core' if machine.core >= 0 else 'not pinned'}.",
        memory,
        named_peers,
        f"Best turn in {time} s a row; the percentage after a timing is its spread.",
        f"Loading the compiler took {machine.load_seconds * 1e3:.0f} ms, once.",
    ]
    print(*conditions, sep="\n")

    results = []
    for group in (GROUPS[name] for name in arguments.group or GROUPS):
        print(f"\n{group.title} ({group.unit})")
        if group.remark:
            print(group.remark)
        if group.target not in ("native", VULKAN, *machine.targets):
            print(f"Skipped: this machine cannot run {group.target}.")
            continue
        dtypes = (name for name in group.dtypes if name in (arguments.dtype or DTYPES))
        cases = [
            (dtype, DTYPES[dtype].fit(shape))
            for dtype in dtypes
            for shape in arguments.shape or group.shapes(DTYPES[dtype])
            if not group.batch or shape.depth <= MOST_HEAD_DEPTH
        ]
        seconds = group.seconds if arguments.seconds is None else arguments.seconds
        for result in time_group(group, cases, peers, seconds):
            results.append(result)
            print(result.line(), flush=True)
    print(f"\n{tally(results)}")

    if page:
        from chart import draw_chart  # matplotlib takes longer to load than a quick run takes.

        chart = page.with_suffix(".svg")
        drawn = draw_chart(chart, f"One core of {machine.processor}", results)
        if arguments.update:
            update_report(page, machine.processor, f"Measured in a run of its own. {memory} {named_peers}", results)
        else:
            write_report(page, machine.processor, chart if drawn else None, conditions, results)
        print(f"Wrote {page}")


if __name__ == "__main__":
    try:
        main()
    except (NativeError, OSError) as error:
        sys.exit(f"bench/run: {error}")
