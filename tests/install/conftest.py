"""NKJIT_TEST_BUILD is a finished build of this tree. Each user has the system's default compiler."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest
import reuse_object

pytest.register_assert_rewrite("user")

from user import WHOLE_COMMAND, User  # noqa: E402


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


@pytest.fixture(scope="session")
def deployer(tmp_path_factory, toolchain):
    """Has built and installed the runtime and the command, with no compiler."""
    deployer = User(tmp_path_factory.mktemp("deployer"), toolchain)
    deployer.get_source()
    deployer.follow("The runtime alone")
    return deployer


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """A folder of bundles for `serial`. `f32.bundle` serves main.c."""
    maker = User(tmp_path_factory.mktemp("maker"), {})
    for dtype in ("f32", "i8"):
        lists = f"--verb euclideans_symmetric --dtype {dtype} --target serial"
        maker.run(WHOLE_COMMAND, "bundle", *lists.split(), "-o", f"{dtype}.bundle")
    return maker.folder
