"""An output appears whole or not at all, and what stood in its place is respected."""

import io
import os
import pty
import resource
import select
import signal
import stat
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from driver import COMMAND, exact_dots, listing, refuse, refuse_dots, succeed
from numpy.testing import assert_array_equal

A = np.arange(400, dtype=np.float32).reshape(100, 4)
RUN = ["run", "dots", "a.npy", "-o"]


@pytest.fixture(autouse=True)
def input_file(empty_folder):
    np.save("a.npy", A)


def holds_result(file):
    return np.array_equal(np.load(file), exact_dots(A))


@contextmanager
def long_job(**options):
    np.save("a.npy", np.random.default_rng(0).integers(-99, 99, (400_000, 16), np.int8))
    arguments = [COMMAND, *RUN, "out.npy", "--top-k", "1", "--scores", "scores.npy", "--threads", "2"]
    with subprocess.Popen(arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_output_may_be_an_input():
    succeed(*RUN, "a.npy")
    assert holds_result("a.npy")
    assert listing() == ["a.npy"]


def test_permissions():
    succeed(*RUN, "out.npy", umask=0o027)
    assert stat.S_IMODE(Path("out.npy").stat().st_mode) == 0o640
    Path("out.npy").chmod(0o604)
    succeed(*RUN, "out.npy")
    assert stat.S_IMODE(Path("out.npy").stat().st_mode) == 0o604


def test_a_link_is_followed():
    Path("results").mkdir()
    Path("results/link.npy").symlink_to("real.npy")
    for _ in ("dangling", "existing"):
        succeed(*RUN, "results/link.npy")
        assert Path("results/link.npy").is_symlink()
        assert holds_result("results/real.npy")


def test_a_pipe_is_written_and_not_replaced():
    os.mkfifo("pipe")
    with subprocess.Popen([COMMAND, *RUN, "pipe"]) as process:
        content = Path("pipe").read_bytes()
    assert process.returncode == 0
    assert Path("pipe").is_fifo()
    assert holds_result(io.BytesIO(content))


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output(name):
    assert holds_result(io.BytesIO(succeed(*RUN, name).stdout))
    with Path("out.npy").open("w+b") as file:
        succeed(*RUN, name, stdout=file)
        file.seek(0)
        assert holds_result(file)


@pytest.mark.parametrize(
    ("path", "expected"),
    [("missing/out.npy", "No such file"), ("missing/", "No such file"), (".", "Is a directory"), ("", "is empty")],
)
def test_paths_that_cannot_be_written(path, expected):
    assert expected in refuse(*RUN, path)


def test_two_outputs_need_two_files():
    assert "both name" in refuse(*RUN, "out.npy", "--top-k", 1, "--scores", "./out.npy")


def test_failures_keep_the_old_file():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    Path("out.npy").write_text("old")
    assert "row 32" in refuse_dots("a.npy", "--dtype", "i8")
    assert "File too large" in refuse_dots("a.npy", preexec_fn=limit_file_size)
    assert "No space left" in refuse_dots("a.npy", "--top-k", 1, "--scores", "/dev/full")
    assert "its disk has" in refuse_dots(np.zeros((10**8, 0), np.int8))
    assert "too large" in refuse_dots(np.zeros((10**17, 0), np.int8))
    assert Path("out.npy").read_text() == "old"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signals_keep_the_old_file(number):
    Path("out.npy").write_text("old")
    with long_job(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        while len(listing()) < 4:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait(60) == -number
    assert listing() == ["a.npy", "out.npy"]
    assert Path("out.npy").read_text() == "old"


def test_a_terminal_gets_progress_but_no_binary():
    leader, follower = pty.openpty()
    assert "terminal" in refuse(*RUN, "-", stdout=follower)
    with long_job(stderr=follower):
        assert select.select([leader], [], [], 60)[0]
        assert b"s left" in os.read(leader, 4096)
    os.close(leader)
    os.close(follower)


def test_only_the_scores():
    succeed(*RUN, os.devnull, "--top-k", 1, "--scores", "scores.npy")
    assert_array_equal(np.load("scores.npy")[:, 0], exact_dots(A).max(axis=1))
    assert Path(os.devnull).is_char_device()
