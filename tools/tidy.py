"""Runs clang-tidy on the given sources, skipping those whose inputs are the same as when they last passed.

Nearly all of the time goes in the headers of MLIR, Catch2 and the standard library. So sources that are compiled alike
are joined end to end and checked as one file. Joining can itself cause a finding, so a source fails only on its own.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"

# These rely on clang-format, which starts each declaration of a namespace in the first column.
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\} // namespace$", re.MULTILINE | re.DOTALL)
DECLARED_NAME = re.compile(
    r"^(?![\s/}]|namespace |using \S+;|static_assert|[A-Z_]+\().*?\b(\w+)(?:[(\[{;]| [={:]| final\b)", re.MULTILINE
)
# MLIR gives the static functions in these files the same names in every dialect.
GENERATED_PARSER = re.compile(r"(?:attr|type)def-defs\.inc")
FINDING = re.compile(r"^(.+):(\d+):\d+: error: ", re.MULTILINE)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def configuration(source: Path) -> list[str]:
    return [digest(folder / ".clang-tidy") for folder in source.parents]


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
        return [(self.folder / line.strip()).absolute() for line in lines if line]

    def fingerprint(self, source: Path) -> str | None:
        """A hash of everything that the verdict on a source depends on, if that is known."""
        parts = [self.version, *configuration(source)]
        for command in self.commands[source]:
            includes = self.includes(command)
            if not includes:
                return None
            # A precompiled header's bytes differ from build to build, and the headers in it are listed too.
            parts += command + [digest(path) for path in includes if path.suffix != ".pch"]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()

    def reads(self, source: Path, header: Path) -> bool:
        return any(header in self.includes(command) for command in self.commands[source])

    def settings(self, source: Path) -> tuple[str, ...]:
        """What two sources must share to be checked as one."""
        flags = [flag for command in self.commands[source] for flag in command[: command.index("-o")]]
        return *flags, *filter(None, configuration(source))


def private_names(source: Path) -> set[str]:
    """The names that another source may use for something else. One that is overlooked only costs time."""
    text = source.read_text()
    return {*DECLARED_NAME.findall("".join(UNNAMED_NAMESPACE.findall(text))), *GENERATED_PARSER.findall(text)}


def joinable_groups(build: Build, sources: list[Path]) -> list[list[Path]]:
    """Each source goes in the first group that has its settings and none of its private names."""
    groups: list[tuple[tuple[str, ...], set[str], list[Path]]] = []
    for source in sources:
        settings, names = build.settings(source), private_names(source)
        for shared, taken, members in groups:
            if shared == settings and taken.isdisjoint(names):
                taken |= names
                members.append(source)
                break
        else:
            groups.append((settings, names, [source]))
    return [members for _, _, members in groups]


def joined_lines(sources: list[Path]) -> list[tuple[Path, str]]:
    """Each line with its source. Including the sources would hide them from the checks that read only the main file."""
    lines: list[tuple[Path, str]] = []
    for source in sources:
        included = {line for _, line in lines if line.startswith("#include")}
        for line in source.read_text().splitlines():
            # To repeat another source's include is no fault, but to repeat one's own is.
            lines.append((source, f"{line} // NOLINT(readability-duplicate-include)" if line in included else line))
            included.discard(line)
    return lines


class Checker:
    def __init__(self, build: Build, sources: list[Path]) -> None:
        self.build = build
        self.fingerprints = {source: build.fingerprint(source) for source in sources}

    def stamp(self, source: Path) -> Path:
        return self.build.folder / "tidy" / f"{source.relative_to(Path.cwd())}.passed"

    def has_passed(self, source: Path) -> bool:
        return self.stamp(source).exists() and self.stamp(source).read_text() == self.fingerprints[source]

    def record_pass(self, source: Path) -> None:
        if fingerprint := self.fingerprints[source]:
            self.stamp(source).parent.mkdir(parents=True, exist_ok=True)
            self.stamp(source).write_text(fingerprint)

    def run(self, source: Path, *options: str) -> subprocess.CompletedProcess[str]:
        command: list[str | Path] = [CLANG_TIDY, "--quiet", "-p", self.build.folder, *options, source]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def run_on_text(self, source: Path, text: str) -> subprocess.CompletedProcess[str]:
        """Checks a text in the place of a source, whose command and configuration it so takes."""
        with tempfile.TemporaryDirectory() as folder:
            contents, overlay = Path(folder, source.name), Path(folder, "overlay.json")
            contents.write_text(text)
            file = {"type": "file", "name": str(source), "external-contents": str(contents)}
            overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [file]}))
            # The build has judged the compiler's warnings, and here one source's names shadow another's.
            return self.run(source, f"--vfsoverlay={overlay}", "--extra-arg=-w", "--extra-arg=-ferror-limit=0")

    def suspects(self, sources: list[Path]) -> tuple[set[Path], bool]:
        """The sources that are at fault when joined, and whether the others are thereby cleared."""
        lines = joined_lines(sources)
        result = self.run_on_text(sources[0], "".join(f"{line}\n" for _, line in lines))
        if result.returncode == 0:
            return set(), True
        places = {(Path(file), int(number)) for file, number in FINDING.findall(result.stdout)}
        if result.returncode != 1 or not places:
            return set(sources), False

        suspects = {lines[number - 1][0] for file, number in places if file == sources[0]}
        headers = {file for file, _ in places} - {sources[0]}
        for header in headers:
            suspects.add(next((source for source in sources if self.build.reads(source, header)), sources[0]))
        # Any source may have caused a finding in a header, and code that does not compile may hide one.
        return suspects, not headers and "[clang-diagnostic-error]" not in result.stdout

    def passes_alone(self, source: Path) -> bool:
        start = time.monotonic()
        result = self.run(source)
        report([source], start, result.stdout if result.returncode else "")
        if result.returncode == 0:
            self.record_pass(source)
        return result.returncode == 0

    def passes(self, sources: list[Path]) -> bool:
        if len(sources) < 2:
            return all(map(self.passes_alone, sources))
        start = time.monotonic()
        suspects, are_others_cleared = self.suspects(sources)
        report(sources, start)

        verdicts = [self.passes_alone(source) for source in sources if source in suspects]
        others = [source for source in sources if source not in suspects]
        if not are_others_cleared:
            return all(verdicts) and self.passes(others)
        for source in others:
            self.record_pass(source)
        return all(verdicts)


def report(sources: list[Path], start: float, findings: str = "") -> None:
    name = f"{sources[0].relative_to(Path.cwd())}{f' and {len(sources) - 1} more' if sources[1:] else ''}"
    print(f"{name}: {time.monotonic() - start:.0f} s\n{findings}", end="", flush=True)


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

    checker = Checker(build, sources)
    groups = joinable_groups(build, [source for source in sources if not checker.has_passed(source)])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(checker.passes, sorted(groups, key=len, reverse=True)))
    print(f"All {len(sources)} sources pass" if all(verdicts) else "clang-tidy has findings")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
