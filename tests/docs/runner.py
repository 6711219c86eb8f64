"""Runs the blocks of a page against a build, which they see as if it were installed."""

import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("NUMKONG_JIT_CACHE", "off")  # ctest names a cache. Without it, spare the user's own.

STRICTLY = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
COMPILERS = {
    "c": [os.environ.get("CC", "cc"), "-std=c99", *STRICTLY],
    "cpp": [os.environ.get("CXX", "c++"), "-std=c++20", *STRICTLY],
}
INTERPRETERS = {"python": [sys.executable], "sh": ["bash", "-euo", "pipefail"]}
PROGRAMS = (*INTERPRETERS, *COMPILERS)


def run(command, **options):
    """Gives all that the command printed."""
    ended = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert ended.returncode == 0, f"{' '.join(map(str, command))} gave {ended.returncode}:\n{ended.stdout}"
    return ended.stdout


def as_installed(source, build):
    first = {
        "PATH": f"{build / 'bin'}{os.pathsep}{Path(sys.executable).parent}",
        "CPATH": source / "runtime/include",
        "LIBRARY_PATH": build / "lib",
        "LD_LIBRARY_PATH": build / "lib",
        "PYTHONPATH": build / "python",
    }
    return os.environ | {
        name: os.pathsep.join(filter(None, [str(path), os.environ.get(name)])) for name, path in first.items()
    }


def write_program(path, blocks):
    """Each block keeps its lines, so that an error gives the line of the page."""
    text = ""
    for block in blocks:
        text += "\n" * (block.line - 1 - text.count("\n")) + block.text
    path.write_text(text)
    return path


def run_page(page, source, build, scratch):
    folder = scratch / "folder"
    folder.mkdir()
    options = {"cwd": folder, "env": as_installed(source, build), "timeout": 300}
    for block in page.marked("saved as"):
        (folder / block.path).write_text(block.text)

    output = ""
    for language, interpreter in INTERPRETERS.items():
        if blocks := page.written_in(language):
            output += run([*interpreter, write_program(scratch / f"{page.path.name}.{language}", blocks)], **options)
    for block in page.written_in(*COMPILERS):
        program = write_program(scratch / f"{page.path.name}.{block.language}", [block])
        executable = scratch / f"{page.path.stem}-line-{block.line}"
        run([*COMPILERS[block.language], program, "-o", executable, "-lnumkong_jit", "-lm", "-pthread"], **options)
        output += run([executable], **options)

    for block in page.marked("printed"):
        assert f"\n{block.text}" in f"\n{output}", f"{block.place}: the page printed this instead:\n{output}"


def apply_diffs(page, source, scratch, *flags):
    diffs = write_program(scratch / f"{page.path.name}.diff", page.written_in("diff"))
    run(["patch", "--strip=1", "--fuzz=0", "--force", "--input", diffs, *flags], cwd=source)
