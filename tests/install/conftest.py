"""NKJIT_TEST_BUILD is a finished build of this tree. Each user has the system's default compiler."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest
import reuse_object

pytest.register_assert_rewrite("user")

from user import User  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "full: too long for the default tests")


@pytest.fixture(scope="session")
def toolchain(tmp_path_factory):
    objects = tmp_path_factory.mktemp("objects")
    for entry in json.loads(Path(os.environ["NKJIT_TEST_BUILD"], "compile_commands.json").read_text()):
        command = shlex.split(entry["command"])
        link = objects / reuse_object.key_of(command)
        link.unlink(missing_ok=True)
        link.symlink_to(Path(entry["directory"], reuse_object.value_of("-o", command)))
    launcher = f"{sys.executable};-IS;{reuse_object.__file__};{objects}"
    return {"CMAKE_CXX_COMPILER_LAUNCHER": launcher}


@pytest.fixture
def user(tmp_path, toolchain):
    """Has main.c, and nothing of ours."""
    user = User(tmp_path / "home", toolchain)
    user.follow("A program")
    return user


@pytest.fixture(scope="session")
def builder(tmp_path_factory, toolchain):
    """Has built and installed from source."""
    builder = User(tmp_path_factory.mktemp("builder"), toolchain)
    builder.get_source()
    builder.follow("From source")
    return builder
