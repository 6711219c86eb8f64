"""Writes the results into a Markdown page."""

import re
from pathlib import Path

from cases import GROUPS, Group
from page import read_section, table_row, write_section
from results import Result, describe_tally, tally

PROGRAM = "bench/run"


def heading(group: Group) -> str:
    return f"### {group.title} ({group.unit})"


def by_group(results: list[Result]) -> list[list[Result]]:
    every = ([result for result in results if result.group is group] for group in GROUPS.values())
    return [members for members in every if members]


def table(results: list[Result]) -> str:
    group = results[0].group
    contenders = [name for name in group.contenders if any(name in result.timings for result in results)]
    notes = ["Note"] if any(result.note for result in results) else []
    devices = ["Device"] if any(result.device for result in results) else []
    labels = [*devices, "dtype", "Shape", *(goal.heading for goal in group.goals)]
    lines = [
        heading(group),
        "",
        *([group.remark, ""] if group.remark else []),
        table_row([*labels, *contenders, *notes]),
        table_row(["---"] * len(labels) + ["--:"] * len(contenders) + ["---"] * len(notes)),
    ]
    for result in results:
        case = [*[result.device] * len(devices), result.dtype, str(result.shape)]
        verdicts = (result.verdict_text(goal).replace("MISSED", "**missed**") for goal in group.goals)
        timings = (result.timing_text(name).replace("~", r"\~") for name in contenders)
        lines.append(table_row([*case, *verdicts, *timings, *[result.note] * len(notes)]))
    return "\n".join(lines)


def write_report(page: Path, processor: str, chart: Path | None, conditions: list[str], results: list[Result]) -> None:
    parts = [
        "\n".join(f"- {line}" for line in [*conditions, tally(results)]),
        *([f"![Each library's share of the core's limit]({chart.name})"] if chart else []),
        *map(table, by_group(results)),
    ]
    write_section(page, processor, PROGRAM, ["## Kernels", *parts])


def update_report(page: Path, processor: str, remark: str, results: list[Result]) -> None:
    """Replaces only the tables of these results, with `remark` under each, and counts the page's targets again."""
    head, *old = re.split(r"\n\n(?=### )", read_section(page, PROGRAM))
    tables = {text.partition("\n")[0]: text for text in old}
    tables |= {heading(members[0].group): f"{table(members)}\n\n{remark}" for members in by_group(results)}
    body = "\n\n".join(tables[title] for title in map(heading, GROUPS.values()) if title in tables)
    counts = map(body.count, (", met)", ", **missed**)", "| - (target "))
    head = re.sub(r"\d+ of \d+ targets met.*", describe_tally(*counts), head)
    write_section(page, processor, PROGRAM, [head, body])
