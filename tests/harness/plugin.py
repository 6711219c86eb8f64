"""A plugin for pytest.

NKJIT_TEST_LIBRARY is the library's path. NKJIT_TEST_GROUP is `cpu`, for every capability of this machine, or `vulkan`,
for the environment's first device.
"""

import os
from ctypes import byref, c_size_t

import numpy as np
import pytest

pytest.register_assert_rewrite("device")

from device import VULKAN, library, masks_under_test  # noqa: E402

MASKS = masks_under_test()


def pytest_configure(config):
    config.addinivalue_line("markers", "full: too long for the default tests")
    np.seterr(all="ignore")  # NaN and overflow are among the inputs.


@pytest.fixture(params=MASKS)
def device(request, device_type):
    mask = MASKS[request.param]
    if mask == VULKAN and library.nk_vulkan_count_devices(byref(c_size_t())) != 0:
        # CI installs everything.
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the Vulkan driver is missing")
    device = device_type(mask)
    yield device
    device.free_all()


@pytest.fixture
def rng():
    return np.random.default_rng(0)
