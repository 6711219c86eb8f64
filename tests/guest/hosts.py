"""Runs the host programs, each in an empty folder with a disk cache of its own."""

import os
import subprocess
from pathlib import Path

from driver import ROOT, succeed

BUILT = Path(os.environ.get("NKJIT_TEST_FOLDER", ROOT / "build/tests/guest"))


def attempt(*command, inherit=True, seconds=120, **variables):
    """The time limit turns a deadlock into a failure."""
    environment = (os.environ | {"NUMKONG_JIT_CACHE": "cache"} if inherit else {}) | variables
    words = [str(word) for word in command]
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=seconds, check=False)


def run(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stderr
    return result


def host(*arguments, **options):
    return run(BUILT / "guest_host", *arguments, **options)


def write_bundle(path, depths):
    """With the products that multiply_at() needs for these depths."""
    lines = [f"verb=dots_packed dtype=i8 target=native rows=1 columns=3 depth={depth}\n" for depth in depths]
    Path("wanted.manifest").write_text("".join(lines))
    succeed("bundle", "--manifest", "wanted.manifest", "-o", path)
