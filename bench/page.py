"""The page of figures that each processor has. Each program that writes to it owns the section between its markers."""

import re
from collections.abc import Iterable
from pathlib import Path

FIGURES = Path(__file__).resolve().parent.parent / "docs" / "figures"


def page_of(processor: str) -> Path:
    return FIGURES / f"{'-'.join(re.findall('[a-z0-9]+', processor.lower()))}.md"


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def markers(program: str) -> tuple[str, str]:
    return f"<!-- {program}: begin -->", f"<!-- {program}: end -->"


def read_section(page: Path, program: str) -> str:
    """Empty if there is none."""
    begin, end = markers(program)
    return page.read_text().partition(begin)[2].partition(end)[0].strip() if page.exists() else ""


def write_section(page: Path, processor: str, program: str, paragraphs: list[str]) -> None:
    """Replaces `program`'s section. A page that lacks one gets it at its end."""
    begin, end = markers(program)
    heading = f"# Figures: {processor}\n\n[Performance](../performance.md) gives the method and the commands.\n"
    before, found, rest = (page.read_text() if page.exists() else heading).partition(begin)
    section = "\n\n".join([begin, *paragraphs, end])
    page.write_text(before + section + rest.partition(end)[2] if found else f"{before}\n{section}\n")
