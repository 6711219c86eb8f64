"""Every test runs in an empty folder of its own, so that it can use short names and see what was left behind."""

import numpy as np
import pytest

pytest.register_assert_rewrite("driver")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
