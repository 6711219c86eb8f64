"""A user with a home folder of their own, who follows docs/installing.md."""

import os
import re
import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
WHOLE_COMMAND = Path(os.environ["NKJIT_TEST_BUILD"], "bin/numkong-jit")  # It has the compiler.
PROGRAM_PRINTS = "0 5 13\n"
FILE_OF = {"c": "main.c", "cmake": "CMakeLists.txt"}


def read_sections(page):
    """For each heading, the language and the text of each block before the next."""
    _, *parts = re.split(r"(?m)^#+ (.+)\n", page.read_text())
    blocks = (re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text) for text in parts[1::2])
    return dict(zip(parts[::2], blocks, strict=True))


SECTIONS = read_sections(SOURCE / "docs/installing.md")


def is_not_source(path):
    return path.name in {".git", ".venv", ".tools"} or path.name.endswith("_cache") or path.match("build*")


class User:
    def __init__(self, home, environment):
        self.home = home
        self.clone = home / "numkong-jit"
        self.prefix = home / ".local"
        self.folder = home / "project"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), **environment}

    def attempt(self, *command, **environment):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, cwd=self.folder, env=self.environment | environment, **options)

    def run(self, *command, **environment):
        result = self.attempt(*command, **environment)
        assert result.returncode == 0, result.stdout
        return result.stdout

    def fail(self, *command, **environment):
        result = self.attempt(*command, **environment)
        assert result.returncode > 0, result.stdout
        return result.stdout

    def follow(self, heading, only_files=False):
        """Saves a section's files and runs its commands. Gives what they printed."""
        printed = ""
        for language, text in SECTIONS[heading]:
            if language != "sh":
                (self.folder / FILE_OF[language]).write_text(text)
            elif not only_files:
                printed += self.run("bash", "-e", "-c", text)
        return printed

    def get_source(self):
        """Makes a repository of the working tree, so that what is not yet committed is tested too."""
        unwanted = {path.name for path in SOURCE.iterdir() if is_not_source(path)}
        shutil.copytree(SOURCE, self.clone, ignore=lambda folder, _: unwanted if Path(folder) == SOURCE else ())
        (self.home / ".gitconfig").write_text("[user]\nname = A Test\nemail = test@example.invalid\n")
        for command in ("init -q -b main", "add .", "commit -q -m Everything"):
            self.run("git", "-C", self.clone, *command.split())
