"""Makes bundles with the command, and runs it on nothing else."""

from pathlib import Path

import documented_bundle
from driver import refuse, succeed

STORED = Path(__file__).resolve().parent / "stored/v1.bundle"


def bundle(words, *arguments, **options):
    """The kernels of k.bundle, which it writes."""
    succeed("bundle", *words.split(), *arguments, "-o", "k.bundle", **options)
    return documented_bundle.read("k.bundle")


def refuse_bundle(words, *arguments, **options):
    return refuse("bundle", *words.split(), *arguments, "-o", "k.bundle", **options)


def table(kernels, *names):
    """The values that the kernels have in those fields, with spaces between."""
    return {" ".join(kernel.fields[name] for name in names if name in kernel.fields) for kernel in kernels}


def use_only(monkeypatch, path="k.bundle"):
    monkeypatch.setenv("NUMKONG_JIT_BUNDLES", str(path))
    monkeypatch.setenv("NUMKONG_JIT_COMPILE", "never")
    monkeypatch.setenv("NUMKONG_JIT_CACHE", "off")
