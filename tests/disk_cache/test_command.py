"""`numkong-jit cache`."""

import os
import shutil
from pathlib import Path

import pytest
from programs import COMMAND, COMPILED, IS_ROOT, LIBRARY, NOBODY, command, footprint, install, names, needs_root, run

ACTIONS = ["info", "list", "clear"]


def info(**options):
    return dict(line.split(maxsplit=1) for line in command("cache", "info", **options)[0].splitlines())


def listed(**options):
    header, *rows = (line.split(maxsplit=4) for line in command("cache", "list", **options)[0].splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_info_adds_up_the_entries(cache, warm):
    found = info()
    assert bytes(f"compiler={found.pop('compiler')} ", "ascii") in warm[1].read_bytes()
    size = f"{sum(map(footprint, warm.values()))} bytes"
    assert found == {"folder": str(cache), "entries": "3 (3 current)", "size": size, "limit": "256M"}
    assert info(NUMKONG_JIT_CACHE_LIMIT="2G")["limit"] == "2G"


@pytest.mark.every_device
def test_list_gives_the_least_recently_used_first_and_is_no_use_itself(warm):
    os.utime(warm[2], (0, 86400 + 61))
    rows = listed(TZ="JST-9")
    assert rows == listed()
    assert rows[0]["used"] == "1970-01-02T00:01:01Z"
    for row, depth in zip(rows, (2, 1, 3), strict=True):
        assert (row["file"], int(row["bytes"])) == (warm[depth].name, warm[depth].stat().st_size)
        assert row["state"] == "current"
        assert {"verb=dots_symmetric", "dtype=i8", f"depth={depth}"} <= set(row["kernel"].split())


def test_an_entry_is_a_bundle(warm):
    assert "dots_symmetric" in command("inspect", warm[1])[0]


def test_what_is_damaged_or_half_written_is_shown_and_cleared(cache, warm):
    os.truncate(warm[1], 100)
    shutil.copy(warm[3], warm[2])
    (zeros := cache / "000000000000000a.nkjit").write_bytes(bytes(5000))
    (partial := cache / "000000000000000b.nkjit-partial").write_bytes(b"NKJ")
    rows = {cache / row["file"]: row for row in listed()}
    states = {warm[1]: "damaged", warm[2]: "damaged", warm[3]: "current", zeros: "damaged", partial: "partial"}
    assert {path: row["state"] for path, row in rows.items()} == states
    assert "is truncated" in rows[warm[1]]["kernel"]
    assert info()["entries"] == "5 (1 current, 3 damaged, 1 partial)"
    assert command("cache", "clear")[0].startswith("deleted 5 files")
    assert not names(cache)


def test_clear_deletes_only_what_is_ours(cache, warm, bystanders):
    size = sum(map(footprint, warm.values()))
    command("cache", "list")
    output, notes = command("cache", "clear")
    assert output == f"deleted 3 files, {size} bytes, from {cache}\n"
    assert "left 0123456789abcdef.nkjit," in notes
    assert set(cache.iterdir()) == bystanders
    assert run(1).counts == COMPILED


def test_it_needs_no_compiler(cache, warm, tmp_path):
    install(folder := tmp_path / "bare", COMMAND, LIBRARY)
    bare = {"program": folder / COMMAND.name, "LD_LIBRARY_PATH": folder}
    assert info(**bare)["compiler"].startswith("none is installed")
    assert [row["state"] for row in listed(**bare)] == ["stale"] * 3
    command("cache", "clear", **bare)
    assert not names(cache)


def test_a_missing_folder_is_empty_and_is_not_made(tmp_path):
    found = info(NUMKONG_JIT_CACHE="")
    assert (found["folder"], found["entries"]) == (f"{tmp_path}/home/.cache/numkong-jit (not made yet)", "0")
    assert command("cache", "list") == ("", "")
    assert command("cache", "clear")[0].startswith("deleted 0 files")
    assert not names(tmp_path)


@pytest.mark.parametrize(("setting", "reason"), [("off", "NUMKONG_JIT_CACHE is off"), ("", "XDG_CACHE_HOME nor HOME")])
def test_it_says_why_there_is_no_cache(cache, warm, setting, reason):
    cache.rename("off")
    for action in ACTIONS:
        assert reason in "".join(command("cache", action, NUMKONG_JIT_CACHE=setting, HOME=""))
    assert len(names(Path("off"))) == 3


@pytest.mark.parametrize("action", ACTIONS)
def test_a_folder_that_the_library_would_not_use_is_an_error(cache, warm, action):
    assert f"'{warm[1]}': Not a directory" in command("cache", action, status=1, NUMKONG_JIT_CACHE=warm[1])[1]
    cache.chmod(0o770)
    output, message = command("cache", action, status=1)
    assert not output
    assert f"'{cache}' can be written by other users, so it is not trusted to hold code. Give it mode 700" in message
    assert len(names(cache)) == 3


def as_user(user):
    """The words that run the command with no right of root's but that to read."""
    keep_reading = [f"--{kind}=-all,+dac_read_search" for kind in ("bounding-set", "inh-caps", "ambient-caps")]
    return ["setpriv", f"--reuid={user}", *keep_reading, COMMAND] if IS_ROOT else [COMMAND]


def test_clear_reports_a_read_only_folder(cache, warm):
    cache.chmod(0o500)
    program, *words = as_user(0)
    assert f"'{cache}': Permission denied" in command(*words, "cache", "clear", status=1, program=program)[1]


@needs_root
def test_only_root_clears_roots_folder(warm):
    program, *words = as_user(NOBODY)
    assert "so it is only read" in command(*words, "cache", "info", program=program)[0]
    assert "only root can clear it" in command(*words, "cache", "clear", status=1, program=program)[1]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", "name a subcommand: info, list, clear"),
        ("purge", "'purge'; choose from info, list, clear"),
        ("clear list", "not expected: list"),
        ("clear folder", "not expected: folder"),
        ("clear --dry-run", "not expected: --dry-run"),
    ],
)
def test_a_wrong_line_deletes_nothing(cache, warm, line, expected):
    assert expected in command("cache", *line.split(), status=2)[1]
    assert len(names(cache)) == 3
