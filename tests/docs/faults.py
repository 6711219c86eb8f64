"""What can be found wrong with a page without running it. Each function yields a sentence for each fault."""

import re

from pages import OWN_SCRIPT, ROOT, Page, statements
from runner import PROGRAMS


def of_links(page):
    for link in page.links():
        name, _, anchor = link.partition("#")
        target = page.path.parent / name if name else page.path
        if not target.exists():
            yield f"{page.path}: the link {link} leads to no file"
        elif anchor and target.suffix == ".md" and anchor not in Page(target).anchors():
            yield f"{page.path}: the link {link} leads to no heading"


def of_blocks(page):
    if re.search(r"(?m)^[ >]*(```|~~~)", page.prose):
        yield f"{page.path}: a fence is not closed, or is in a quotation"
    for block in page.blocks:
        check = CHECKS.get(block.mark)
        faults = check(page, block) if check else [f"<!-- {block.mark} --> is not a mark"]
        yield from (f"{block.place}: {fault}; see tests/docs/README.md" for fault in faults)


def of_unmarked(page, block):
    if block.language not in (*PROGRAMS, "diff", "text"):
        yield f"nothing runs a block of '{block.language}'"


def of_printed(page, block):
    if block.language != "text" or not page.written_in(*PROGRAMS):
        yield "only a text block, on a page with a program, can be printed"


def of_saved(page, block):
    if not any(block.path in program.text for program in page.written_in("python", "sh")):
        yield f"no block of the page uses {block.path}"


def of_run_elsewhere(page, block):
    runner = ROOT / block.path
    if not runner.is_file():
        yield f"there is no file {block.path}"
        return
    held = "\n".join(statements(runner.read_text()))
    # A test may take the block from the page, and then holds the page's name.
    if re.search(rf"{re.escape(page.path.name)}[\"']|/{re.escape(page.path.name)}\b", held):
        return
    for line in statements(block.text):
        if not re.search(rf"(?<![\w-]){re.escape(line)}(?![\w-])", held):
            yield f"{block.path} neither reads this page nor holds the line '{line}'"


def of_own_scripts(page, block):
    for line in statements(block.text):
        call = OWN_SCRIPT.fullmatch(line)
        if not call or not (script := ROOT / call[1]).is_file():
            yield f"'{line}' calls no script of the project"
            continue
        sources = "".join(path.read_text() for path in {script, *script.parent.glob("*.py")})
        for option in re.findall(r" (--[\w-]+)", line):
            if not re.search(rf"{option}(?![\w-])", sources):
                yield f"{call[1]} has no option {option}"


CHECKS = {
    "": of_unmarked,
    "printed": of_printed,
    "saved as": of_saved,
    "run by": of_run_elsewhere,
    "own scripts": of_own_scripts,
}
