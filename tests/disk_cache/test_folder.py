"""Where the folder is, who may use it, and how large it grows."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from programs import COMPILED, LOADED, NOBODY, age, footprint, names, needs_root, run


def folders_with_entries():
    return sorted({str(path.parent) for path in Path().rglob("*.nkjit")})


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"XDG_CACHE_HOME": "{}/xdg", "HOME": "{}/home"}, ["xdg/numkong-jit"]),
        ({"HOME": "{}/home"}, ["home/.cache/numkong-jit"]),
        ({"NUMKONG_JIT_CACHE": "", "XDG_CACHE_HOME": "relative", "HOME": "{}/home"}, ["home/.cache/numkong-jit"]),
        ({"NUMKONG_JIT_CACHE": "{}/a b/é%s\udcff/", "XDG_CACHE_HOME": "{}/xdg"}, ["a b/é%s\udcff"]),
        ({"NUMKONG_JIT_CACHE": "off", "HOME": "{}/home"}, []),
        ({"HOME": ""}, []),
        ({}, []),
    ],
)
def test_where_the_folder_is(tmp_path, monkeypatch, variables, expected):
    monkeypatch.delenv("NUMKONG_JIT_CACHE")
    monkeypatch.delenv("HOME")
    outcome = run(1, **{name: value.format(tmp_path) for name, value in variables.items()})
    assert "disk cache" not in outcome.log
    assert folders_with_entries() == expected
    assert expected or not names(tmp_path)


def test_a_relative_folder_stays_put_when_the_program_moves():
    Path("below").mkdir()
    run(1, "chdir=below", 2, NUMKONG_JIT_CACHE="relative")
    assert folders_with_entries() == ["relative"]


def test_a_call_moves_the_cache_or_turns_it_off(warm):
    assert run(1, "set_cache=off", 2, "set_cache=other", 3).counts == (2, 1)
    assert names(Path("other")) == [warm[3].name]


def test_the_folder_may_be_a_link(cache, warm):
    Path("link").symlink_to(cache)
    assert run(1, NUMKONG_JIT_CACHE="link").counts == LOADED


@pytest.mark.parametrize("umask", ["000", "277"])
def test_what_is_made_is_private_whatever_the_umask(tmp_path, umask):
    run(f"umask={umask}", 1, NUMKONG_JIT_CACHE="outer/inner")
    assert [stat.filemode(path.stat().st_mode) for path in sorted(tmp_path.rglob("*"))] == [
        "drwx------",
        "drwx------",
        "-rw-------",
    ]


def check_distrusted(cache, reason):
    """The folder is neither read nor changed."""

    def snapshot():
        return {path: (path.stat().st_mode, path.stat().st_mtime_ns) for path in [cache, *cache.iterdir()]}

    before = snapshot()
    outcome = run(1, 4)
    assert outcome.counts == (2, 0)
    assert outcome.log.count(f"warning: the disk cache is not used: '{cache}' {reason}, so it is not trusted") == 1
    assert snapshot() == before


@pytest.mark.parametrize("mode", [0o720, 0o702, pytest.param(0o1777, marks=pytest.mark.every_device)], ids=oct)
def test_a_folder_that_others_can_write_to_is_not_trusted(cache, warm, mode):
    cache.chmod(mode)
    check_distrusted(cache, "can be written by other users")
    cache.chmod(0o755)
    assert run(1).counts == LOADED


@needs_root
def test_another_users_folder_is_not_trusted(cache, warm):
    os.chown(cache, NOBODY, -1)
    check_distrusted(cache, "belongs to another user")


@needs_root
def test_another_users_entry_is_replaced(warm):
    os.chown(warm[1], NOBODY, -1)
    assert run(1).counts == COMPILED
    assert warm[1].stat().st_uid == 0


@needs_root
def test_a_folder_of_roots_serves_other_users(cache, warm):
    outcome = run(f"become={NOBODY}", 1, 4)
    assert outcome.counts == (1, 1)
    assert "belongs to root, so it is only read" in outcome.log
    assert set(cache.iterdir()) == set(warm.values())


@needs_root
def test_root_makes_nothing_in_another_users_home(tmp_path):
    (home := tmp_path / "home").mkdir()
    os.chown(home, NOBODY, -1)
    assert "lies in another user's folder" in run(1, NUMKONG_JIT_CACHE="").log
    assert not names(home)


def limit_for(*entries):
    """The least that keeps these, since trimming leaves an eighth free."""
    return sum(map(footprint, entries)) * 8 // 7 + 1


def test_the_entry_that_was_used_longest_ago_goes_first(cache, warm):
    limit = max(limit_for(warm[1], warm[3]), limit_for(warm[2], warm[3]))
    warm[3].unlink()
    assert run(1, 3, NUMKONG_JIT_CACHE_LIMIT=limit).counts == (1, 1)
    assert set(cache.iterdir()) == {warm[1], warm[3]}


@pytest.mark.parametrize("count", [100, 1000])
def test_a_folder_is_trimmed_to_its_limit(cache, warm, count):
    copies = [cache / f"{index:016x}.nkjit" for index in range(count)]
    for minutes, copy in enumerate(copies):
        shutil.copy2(warm[1], copy)
        age(copy, minutes + 1)
    run(4, NUMKONG_JIT_CACHE_LIMIT="256K")
    assert 128 << 10 < sum(map(footprint, cache.iterdir())) <= 256 << 10
    kept = [copy.exists() for copy in copies]
    assert kept == sorted(kept, reverse=True)
    assert run(1, 2, 3, 4).counts == (0, 4)


@pytest.mark.parametrize("limit", [0, 100])
def test_trimming_deletes_only_what_is_ours(cache, bystanders, limit):
    assert run(4, NUMKONG_JIT_CACHE_LIMIT=limit).counts == COMPILED
    assert set(cache.iterdir()) == bystanders


@pytest.mark.parametrize("limit", ["-1", "1.5G", "lots", "99999999999G"])
def test_a_malformed_limit_is_reported_and_deletes_nothing(cache, warm, limit):
    log = run(4, NUMKONG_JIT_CACHE_LIMIT=limit).log
    assert log.count(f"NUMKONG_JIT_CACHE_LIMIT is '{limit}', but must be a count of bytes") == 1
    assert len(names(cache)) == 4
