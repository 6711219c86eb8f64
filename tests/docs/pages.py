"""Reads the manual: each page's fenced blocks, links and anchors. README.md here gives the rules for blocks."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

FENCED = re.compile(
    r"^(?:[ ]*<!-- (?P<mark>[^\n]*) -->\n+)?"
    r"(?P<indent>[ ]*)(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n(?P<text>.*?)^(?P=indent)(?P=fence)[ ]*$",
    re.MULTILINE | re.DOTALL,
)
MARK_WITH_PATH = re.compile(r"(run by|saved as) (\S+)")
OWN_SCRIPT = re.compile(r"(?:\.venv/bin/python )?((?:tools|bench|\.ci)/\S+)[^;&|]*")
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)|\b(?:src|href)=\"([^\"]+)\"", re.MULTILINE)


def statements(text):
    """The lines of a program, less blank ones, comments and differences of spacing."""
    lines = (re.sub(r"(^|\s)(#(\s|$)|//).*", "", line) for line in text.replace("\\\n", " ").splitlines())
    return [" ".join(line.split()) for line in lines if line.strip()]


@dataclass(frozen=True)
class Block:
    place: str  # As a compiler would print it.
    line: int  # That of its text, from 1.
    language: str
    text: str
    mark: str  # Empty if it has none.
    path: str  # What the mark names.


class Page:
    def __init__(self, path):
        self.path = path
        self.source = path.read_text()
        self.blocks = [self._block(match) for match in FENCED.finditer(self.source)]
        self.prose = FENCED.sub("", self.source)

    def _block(self, match):
        line = self.source.count("\n", 0, match.start("text")) + 1
        text = re.sub(f"(?m)^{match['indent']}", "", match["text"])
        language, mark, path = match["language"].strip(), match["mark"] or "", ""
        if with_path := MARK_WITH_PATH.fullmatch(mark):
            mark, path = with_path.groups()
        elif not mark and language == "sh" and all(map(OWN_SCRIPT.fullmatch, statements(text))):
            mark = "own scripts"
        return Block(f"{self.path}:{line}", line, language, text, mark, path)

    def marked(self, mark):
        return [block for block in self.blocks if block.mark == mark]

    def written_in(self, *languages):
        """The blocks that are left to the runner."""
        return [block for block in self.marked("") if block.language in languages]

    def links(self):
        """The targets that are not URLs."""
        targets = ("".join(groups) for groups in LINK.findall(re.sub(r"`[^`]*`", "code", self.prose)))
        return [target for target in targets if not re.match(r"[a-z]+:", target)]

    def anchors(self):
        """As GitHub makes them."""
        headings = re.findall(r"(?m)^#+ +(.*?) *$", self.prose)
        plain = (re.sub(r"\]\([^)]*\)|[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings)
        counts = Counter(plain)
        return {f"{name}-{repeat}" if repeat else name for name in counts for repeat in range(counts[name])}


def manual():
    """Each page, by its path in the repository."""
    paths = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return {str(path.relative_to(ROOT)): Page(path) for path in paths}
