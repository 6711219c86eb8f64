"""The Python package as pip builds and installs it. It stays off the network, by borrowing this Python's packages."""

import os
import shutil
import site
import sys
import venv
import zipfile

import pytest
from command import check_command

MAIN_JOB = """
import sys
from importlib.metadata import version

import numpy as np
import numkong_jit as nk

a, b = np.random.default_rng(0).integers(-9, 9, (2, 20, 70))
dots = nk.dots_packed(a.astype(np.float32), nk.dots_pack(b.astype(np.float32)))
np.testing.assert_array_equal(dots, a @ b.T)
assert "vdpbf16ps" in nk.emit("dots_packed", "bf16", target="genoa")
assert version("numkong-jit") == nk.__version__

with open("/proc/self/maps") as maps:
    loaded = {line.split()[-1] for line in maps if "numkong_jit" in line}
assert len(loaded) == 3 and all(path.startswith(sys.prefix) for path in loaded), loaded
"""


@pytest.fixture
def programmer(user):
    """Has the source, and is in a virtual environment."""
    folder = user.home / "venv"
    venv.create(folder, symlinks=True)
    python = "python{}.{}".format(*sys.version_info)
    (folder / "lib" / python / "site-packages/borrowed.pth").write_text("\n".join(site.getsitepackages()))
    user.environment |= {
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip stores this as the value of "isolate".
        "PIP_CHECK_BUILD_DEPENDENCIES": "1",
    }
    user.get_source()
    return user


def check_package(programmer):
    shutil.rmtree(programmer.clone)
    programmer.run("python", "-c", MAIN_JOB)
    check_command(programmer, programmer.home / "venv/bin/numkong-jit")


def test_a_wheel_is_typed_and_multiplies(programmer):
    programmer.follow("From a wheel")
    (wheel,) = programmer.folder.glob("wheels/*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"numkong_jit/py.typed", "numkong_jit/_native.pyi"} <= set(names)
    assert all(name.startswith("numkong_jit") for name in names)
    check_package(programmer)


@pytest.mark.full
def test_a_git_url_installs(programmer):
    programmer.follow("From a git URL")
    check_package(programmer)
