"""Writes the results into a Markdown page."""

from pathlib import Path

from cases import GROUPS
from page import table_row, write_section
from results import Result, tally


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


def write_report(page: Path, processor: str, chart: Path | None, conditions: list[str], results: list[Result]) -> None:
    by_group = ([result for result in results if result.group is group] for group in GROUPS.values())
    parts = [
        "\n".join(f"- {line}" for line in [*conditions, tally(results)]),
        *([f"![Each library's share of the core's limit]({chart.name})"] if chart else []),
        *(table(members) for members in by_group if members),
    ]
    write_section(page, processor, "bench/run", ["## Kernels", *parts])
