"""With NKJIT_TEST_GROUP=vulkan, only the tests that are marked `gpu` run, and `device` is the first Vulkan device."""

import os

import numpy as np
import pytest

import numkong_jit as nk

os.environ.setdefault("NUMKONG_JIT_CACHE", "off")  # ctest names a cache. Without it, spare the user's own.
IS_VULKAN = os.environ.get("NKJIT_TEST_GROUP") == "vulkan"


def pytest_collection_modifyitems(config, items):
    if IS_VULKAN:
        config.hook.pytest_deselected(items=[item for item in items if not item.get_closest_marker("gpu")])
        items[:] = [item for item in items if item.get_closest_marker("gpu")]


@pytest.fixture
def device():
    if IS_VULKAN and "vulkan:0" not in nk.devices():
        # CI installs everything.
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the Vulkan driver is missing")
    return "vulkan" if IS_VULKAN else "cpu"


@pytest.fixture
def rng():
    return np.random.default_rng(0)
