"""Chooses the dtypes that each test runs for on each device, since compiling their kernels is most of the cost.

The mark `dtypes` lists those that a test applies to. The option --exhaustive runs them all, everywhere.
"""

import os

import pytest
from calls import Attender
from formats import FORMATS

# What takes the place of real hardware: nothing, `simulated`, or a Vulkan device of the tables below.
STAND_IN = os.environ.get("NKJIT_TEST_STAND_IN", "")

# The sample has each dtype on some CPU.
SAMPLE = {
    "serial": "f16 mxfp6e3m2 f32",
    "haswell": "bf16 e4m3 i8 nvfp4 mxfp8e5m2 f32",
    "alder": "i8",
    "skylake": "mxfp4 e4m3",
    "icelake": "i8 mxfp6e2m3",
    "genoa": "bf16",
    "turin": "mxfp8e4m3",
    "lavapipe": "bf16",
    "least": "i8",
}
SWEEPS = {
    "serial": "e4m3",
    "haswell": "bf16 i8 mxfp4 f32",
    "icelake": "i8",
    "genoa": "bf16",
    "lavapipe": "nvfp4",
}
GENERIC = {"haswell": "bf16"}

MARKS = {
    "dtypes(names)": "those that the test applies to",
    "core": "the long tests run it for every dtype that the sample leaves out",
    "sweep": "it needs kernels of its own, so only the long tests run it, for the dtypes of SWEEPS",
    "generic": "likewise, for those of GENERIC, and after all others",
    "model": "it needs PyTorch and a download, so only `-m model` runs it",
}


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="run every test for every dtype on every device")


def pytest_configure(config):
    for mark, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{mark}: {meaning}")


def pytest_generate_tests(metafunc):
    if dtypes := metafunc.definition.get_closest_marker("dtypes"):
        metafunc.parametrize("format", [FORMATS[name] for name in dtypes.args[0]], ids=str)


def tier_of(item):
    """`sample`, `full` or None."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if item.get_closest_marker("model"):
        return "full" if item.config.getoption("markexpr") == "model" else None
    if "device" not in parameters:
        return None if STAND_IN else "sample"
    if STAND_IN == "simulated" and parameters["device"] in ("serial", "haswell"):
        return None  # The simulator needs a processor that has these.

    def is_in(table):
        return (
            parameters["format"].name
            in table.get(parameters["device"] if STAND_IN in ("", "simulated") else STAND_IN, "").split()
        )

    for mark, table in ("generic", GENERIC), ("sweep", SWEEPS):
        if item.get_closest_marker(mark):
            return "full" if is_in(table) else None
    if is_in(SAMPLE):
        return "sample"
    return "full" if is_in(SWEEPS) or item.get_closest_marker("core") else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        return tier_of(item) or (config.getoption("exhaustive") and "device" in item.fixturenames)

    items[:] = sorted(filter(is_wanted, items), key=lambda item: bool(item.get_closest_marker("generic")))
    for item in items:
        if tier_of(item) != "sample":
            item.add_marker("full")


@pytest.fixture
def device_type():
    return Attender


@pytest.fixture
def cpu(device):
    if device.is_gpu:
        pytest.skip("only the CPU promises this")
    return device
