"""Writes the results into a Markdown page, between its markers."""

from collections.abc import Iterable
from pathlib import Path

from cases import GROUPS
from results import Result, tally

BEGIN, END = "<!-- bench/run: begin -->", "<!-- bench/run: end -->"


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table(results: list[Result]) -> str:
    group = results[0].group
    contenders = [name for name in group.contenders if any(name in result.timings for result in results)]
    notes = ["Note"] if any(result.note for result in results) else []
    devices = ["Device"] if any(result.device for result in results) else []
    labels = [*devices, "dtype", "Shape", *(goal.heading for goal in group.goals)]
    lines = [
        f"### {group.title} ({group.unit})",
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


def write_report(page: Path, chart: Path | None, conditions: list[str], results: list[Result]) -> None:
    """Replaces what lies between the markers. A page that lacks them gets them at its end."""
    by_group = ([result for result in results if result.group is group] for group in GROUPS.values())
    parts = [
        "\n".join(f"- {line}" for line in [*conditions, tally(results)]),
        *([f"![Each library's share of the core's limit]({chart.name})"] if chart else []),
        *(table(members) for members in by_group if members),
    ]
    before, _, rest = (page.read_text() if page.exists() else "").partition(BEGIN)
    page.write_text(before + "\n\n".join([BEGIN, *parts, END]) + (rest.partition(END)[2] or "\n"))
