import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("programs")

from programs import ON_GPU, command, run  # noqa: E402


def pytest_collection_modifyitems(items):
    if ON_GPU:
        items[:] = [item for item in items if item.get_closest_marker("every_device")]


@pytest.fixture(scope="session", autouse=True)
def device():
    if ON_GPU and "vulkan device 0" not in command("targets")[0]:
        # CI installs everything.
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("the Vulkan driver is missing")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """The folder that NUMKONG_JIT_CACHE names, which is not there yet."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMKONG_JIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in "XDG_CACHE_HOME", "NUMKONG_JIT_CACHE_LIMIT", "NUMKONG_JIT_BUNDLES":
        monkeypatch.delenv(name, raising=False)
    umask = os.umask(0o022)
    yield tmp_path / "cache"
    os.umask(umask)


@pytest.fixture(scope="session")
def compiled_once(tmp_path_factory):
    """A folder, and the name of the entry that it holds for each depth."""
    folder, depths = tmp_path_factory.mktemp("compiled") / "cache", (1, 2, 3)
    run(*depths, NUMKONG_JIT_CACHE=folder)
    by_age = sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime_ns)
    return folder, {depth: path.name for depth, path in zip(depths, by_age, strict=True)}


@pytest.fixture
def warm(cache, compiled_once):
    """Fills the cache with the kernels of depths 1, 2 and 3, used in that order. Gives each one's file."""
    folder, entries = compiled_once
    shutil.copytree(folder, cache)
    return {depth: cache / name for depth, name in entries.items()}


@pytest.fixture
def bystanders(cache, warm):
    """Puts what is not ours in the cache's folder, and checks afterwards that none of it has changed."""
    entry = warm[1].read_bytes()
    files = {
        cache / "notes.txt": b"mine",
        cache / "empty": b"",
        cache / "kernels.nkjit": entry,
        cache / "0123456789abcdef.nkjit.saved": entry,
        cache / "0123456789abcdef.nkjit": b"named like an entry",
        cache / "0123456789abcdef.nkjit-partial": b"named like a part of one",
        cache / "1111111111111111.nkjit" / warm[1].name: entry,
        Path("elsewhere").absolute() / warm[1].name: entry,
    }
    links = {cache / "2222222222222222.nkjit": f"../elsewhere/{warm[1].name}", cache / "linked": "../elsewhere"}
    for path, contents in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents)
    for path, target in links.items():
        path.symlink_to(target)
    os.mkfifo(pipe := cache / "3333333333333333.nkjit")
    for path in [*files, *links, pipe]:
        os.utime(path, (0, 0), follow_symlinks=False)
    yield set(cache.iterdir()) - set(warm.values())
    assert {path: path.read_bytes() for path in files} == files
    assert {path: str(path.readlink()) for path in links} == links
    assert pipe.is_fifo()
