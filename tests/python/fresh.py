"""For tests of what a process keeps for good: its kernels, its counters and its settings."""

import functools
import inspect
import os
import pickle
import subprocess
import sys

_CHILD = """
import importlib, pickle, sys
sys.path[:], module, name, fixtures = pickle.load(sys.stdin.buffer)
getattr(importlib.import_module(module), name).__wrapped__(**fixtures)
"""


def in_fresh_process(**variables):
    """The test gets copies of its fixtures. `variables` join the environment, and may name a fixture in braces."""

    def decorate(test):
        @functools.wraps(test)
        def run(**fixtures):
            request = pickle.dumps((sys.path, inspect.getmodule(test).__name__, test.__name__, fixtures))
            environment = os.environ | {name: value.format(**fixtures) for name, value in variables.items()}
            subprocess.run([sys.executable, "-B", "-c", _CHILD], input=request, env=environment, check=True)

        return run

    return decorate
