"""With NKJIT_TEST_GROUP=vulkan, only the tests that are marked `gpu` run, and `device` is the first Vulkan device.

With cuda, rocm or metal, it is a simulated card, and those are long tests. The ones that are marked `only_on` that
group run too.
"""

import os

import cards
import numpy as np
import pytest

import numkong_jit as nk

os.environ.setdefault("NUMKONG_JIT_CACHE", "off")  # ctest names a cache. Without it, spare the user's own.
GROUP = os.environ.get("NKJIT_TEST_GROUP", "cpu")
TUNED_CARD = {"cuda": "hopper", "rocm": "cdna3", "metal": "apple9"}.get(GROUP)
if TUNED_CARD:
    os.environ.update(cards.environment(NUMKONG_JIT_GATE="off"))  # Some tests start a process.
    cards.stand_in()


def belongs(item):
    if (only := item.get_closest_marker("only_on")) and GROUP not in only.args:
        return False
    return GROUP == "cpu" or item.get_closest_marker("gpu") or (only and TUNED_CARD)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)
    for item in items:
        if TUNED_CARD and item.get_closest_marker("gpu"):
            item.add_marker("full")


@pytest.fixture
def device():
    if GROUP == "vulkan" and "vulkan:0" not in nk.devices():
        # CI installs everything.
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the Vulkan driver is missing")
    return f"{GROUP}:{cards.ordinal_of(TUNED_CARD, is_small=True)}" if TUNED_CARD else GROUP


def every_target():
    if TUNED_CARD:
        return cards.CAPABILITIES
    return [name for name in nk.devices() if ":" not in name and name != "cpu"] if GROUP == "cpu" else [GROUP]


@pytest.fixture(params=every_target())
def each_device(request, device):
    """Each capability of the processor, or each of the group's cards."""
    return f"{GROUP}:{cards.ordinal_of(request.param, is_small=True)}" if TUNED_CARD else request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)
