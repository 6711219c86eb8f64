"""Runs clang-tidy on the given sources, skipping those whose inputs are the same as when they last passed.

A file that includes MLIR is slow to check, and most changes touch few of them.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


class Build:
    """What a finished Ninja build knows about each source."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.version = output_of(CLANG_TIDY, "--version").splitlines()[0]
        self.commands: dict[Path, list[list[str]]] = defaultdict(list)
        for entry in json.loads((folder / "compile_commands.json").read_text()):
            self.commands[Path(entry["file"]).resolve()].append(shlex.split(entry["command"]))

    def includes(self, command: list[str]) -> list[Path]:
        """The files that a command read, or none if it has not run since they changed."""
        product = command[command.index("-o") + 1]
        heading, *lines = output_of("ninja", "-C", self.folder, "-t", "deps", product).splitlines()
        if not heading.endswith("(VALID)"):
            return []
        return [self.folder / line.strip() for line in lines if line]

    def fingerprint(self, source: Path) -> str | None:
        """A hash of everything that the verdict on a source depends on, if that is known."""
        parts = [self.version, *(digest(folder / ".clang-tidy") for folder in source.parents)]
        for command in self.commands[source]:
            includes = self.includes(command)
            if not includes:
                return None
            # A precompiled header's bytes differ from build to build, and the headers in it are listed too.
            parts += command + [digest(path) for path in includes if path.suffix != ".pch"]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def passes(build: Build, source: Path) -> bool:
    name = source.relative_to(Path.cwd())
    stamp = build.folder / "tidy" / f"{name}.passed"
    fingerprint = build.fingerprint(source)
    if stamp.exists() and stamp.read_text() == fingerprint:
        return True

    start = time.monotonic()
    result = subprocess.run([CLANG_TIDY, "--quiet", "-p", build.folder, source], capture_output=True, text=True)
    findings = result.stdout + result.stderr if result.returncode else ""
    print(f"{name}: {time.monotonic() - start:.0f} s\n{findings}", end="", flush=True)
    if result.returncode == 0 and fingerprint:
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.write_text(fingerprint)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that is up to date")
    parser.add_argument("files", type=Path, nargs="+", help="headers are checked through the sources that include them")
    arguments = parser.parse_args()

    build = Build(arguments.build)
    sources = []
    for file in arguments.files:
        if file.resolve() in build.commands:
            sources.append(file.resolve())
        elif file.suffix in (".c", ".cpp"):
            print(f"{file}: not checked, since this build does not compile it")

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(functools.partial(passes, build), sources))
    print(f"{sum(verdicts)} of {len(verdicts)} sources pass")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
