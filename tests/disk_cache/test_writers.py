"""Writers that race, are killed, or find no room."""

import shutil
import signal

import pytest
from programs import (
    AS_ORDINARY_USER,
    COMPILED,
    LOADED,
    age,
    command,
    finish,
    names,
    outcome_of,
    run,
    start,
    until_waiting,
    with_fault,
)


def race(**variables):
    """Sixteen processes, which start on two kernels at one moment and from both ends."""
    racers = [start("wait", *[(1, 2), (2, 1)][index % 2], **variables) for index in range(16)]
    for racer in [until_waiting(racer) for racer in racers]:
        print(file=racer.stdin, flush=True)
    return racers


@pytest.mark.every_device
def test_sixteen_processes_race_on_a_cold_cache(cache, compiled_once):
    for outcome in map(outcome_of, race()):
        assert sum(outcome.counts) == 2
        assert "the disk cache is not" not in outcome.log
        assert "passed over" not in outcome.log
    folder, entries = compiled_once
    alone = {entries[depth]: (folder / entries[depth]).read_bytes() for depth in (1, 2)}
    assert {name: (cache / name).read_bytes() for name in names(cache)} == alone
    assert run(1, 2).counts == (0, 2)


def test_racers_survive_each_others_trimming_and_a_clear(warm):
    racers = race(NUMKONG_JIT_CACHE_LIMIT="8K")
    command("cache", "clear")
    for outcome in map(outcome_of, racers):
        assert sum(outcome.counts) == 2


@pytest.mark.parametrize(
    "moment", ["before writing", pytest.param("while writing", marks=pytest.mark.every_device), "before renaming"]
)
def test_a_killed_writer_harms_nobody_and_its_file_is_swept(cache, moment):
    finish(start(1, **with_fault(f"killed {moment}")), -signal.SIGKILL)
    (partial,) = cache.iterdir()
    assert partial.suffix == ".nkjit-partial"

    age(partial, minutes=9)
    assert [run(1).counts, run(1).counts] == [COMPILED, LOADED]
    assert partial.exists(), "its writer might still have been at work"
    age(partial, minutes=2)
    run(2)
    assert [path.suffix for path in cache.iterdir()] == [".nkjit"] * 2


def check_unwritten(outcome, reason):
    """For two new kernels and one old."""
    assert outcome.counts == (2, 1)
    (complaint,) = [line for line in outcome.log.splitlines() if "the disk cache is not written" in line]
    assert reason in complaint


@pytest.mark.parametrize("fault", ["full", "full while writing", "full while renaming"])
def test_a_full_disk_fails_no_call(cache, warm, fault):
    check_unwritten(run(4, 5, 1, **with_fault(fault)), "No space left on device")
    assert set(cache.iterdir()) == set(warm.values())


@pytest.mark.parametrize("size", [0, 100])
def test_a_limit_on_the_size_of_files_sends_no_signal(cache, warm, size):
    check_unwritten(run(f"limit_files={size}", 4, 5, 1), "File too large")
    assert set(cache.iterdir()) == set(warm.values())


@pytest.mark.every_device
def test_a_read_only_folder_is_still_read(cache, warm):
    cache.chmod(0o500)
    check_unwritten(run(AS_ORDINARY_USER, 4, 5, 1), "Permission denied")
    assert set(cache.iterdir()) == set(warm.values())


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("read-only/cache", "Permission denied"),
        ("file", "Not a directory"),
        ("file/cache", "Not a directory"),
        ("dangling", "No such file or directory"),
        pytest.param("x" * 300, "File name too long", id="long"),
    ],
)
def test_a_folder_that_cannot_be_made_fails_no_call(tmp_path, path, reason):
    (tmp_path / "read-only").mkdir(0o500)
    (tmp_path / "file").write_text("mine")
    (tmp_path / "dangling").symlink_to("nowhere")
    outcome = run(AS_ORDINARY_USER, 1, NUMKONG_JIT_CACHE=path)
    assert outcome.counts == COMPILED
    assert outcome.log.count(reason) == 1
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["dangling", "file", "read-only"]
    assert (tmp_path / "file").read_text() == "mine"


def test_a_folder_that_is_deleted_under_a_process_is_made_again(cache, warm):
    running = until_waiting(start(1, "wait", 1, 2))
    shutil.rmtree(cache)
    assert outcome_of(running).counts == (1, 1)
    assert names(cache) == [warm[2].name]
