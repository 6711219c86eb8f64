"""Starts the client and the command. They find the cache through the environment, which each test has to itself."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

LIBRARY, COMMAND = Path(os.environ["NKJIT_TEST_LIBRARY"]), Path(os.environ["NUMKONG_JIT_COMMAND"])
PLUG_IN = LIBRARY.with_name("libnumkong_jit_compiler.so")
ON_GPU = os.environ["NKJIT_TEST_GROUP"] == "vulkan"
TARGET = "vulkan" if ON_GPU else "native"

IS_ROOT, NOBODY = os.geteuid() == 0, 65534
AS_ORDINARY_USER = f"become={os.geteuid()}"
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can act for two users")

# Counts of compiles, and of loads from the disk.
COMPILED, LOADED = (1, 0), (0, 1)


@dataclass
class Outcome:
    counts: tuple
    libraries: list
    log: str


def spawn(*command, **variables):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.Popen(command, env=environment, text=True, errors="surrogateescape", **pipes)


def finish(process, status=0):
    output, log = process.communicate(timeout=300)
    assert process.returncode == status, log
    return output, log


def start(*steps, **variables):
    """A number among the steps is the depth of a product."""
    words = [f"dots={step}" if isinstance(step, int) else step for step in steps]
    client = Path(__file__).with_name("client.py")
    return spawn(sys.executable, "-I", "-S", client, f"target={TARGET}", *words, NUMKONG_JIT_LOG=1, **variables)


def outcome_of(process):
    output, log = finish(process)
    compiles, loads, *libraries = output.split()
    return Outcome((int(compiles), int(loads)), libraries, log)


def run(*steps, **variables):
    return outcome_of(start(*steps, **variables))


def until_waiting(process):
    assert process.stdout.readline() == "waiting\n"
    return process


def with_fault(name):
    return {"LD_PRELOAD": os.environ["NKJIT_TEST_FAULTY_DISK"], "NKJIT_TEST_FAULT": name}


def command(*words, status=0, program=COMMAND, **variables):
    return finish(spawn(program, *words, **variables), status)


def install(folder, *files):
    """Copies of the build's files. Returns the variables that make a program use that library."""
    folder.mkdir()
    for file in files:
        shutil.copy(file, folder)
    return {"NKJIT_TEST_LIBRARY": folder / LIBRARY.name}


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def age(path, minutes):
    then = path.lstat().st_mtime - 60 * minutes
    os.utime(path, (then, then), follow_symlinks=False)


def footprint(path):
    return -(-path.stat().st_size // 4096) * 4096
