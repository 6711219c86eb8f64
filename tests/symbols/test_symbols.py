"""NUMKONG_JIT_SYMBOLS, as perf and gdb themselves see it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAM = os.environ["NKJIT_TEST_PROGRAM"]
KERNEL = "nkjit_dots_symmetric_i8_serial_depth_96"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A stripped library, as packages have it, and the kernel in the disk cache."""
    folder = tmp_path_factory.mktemp("symbols")
    variables = os.environ | {"NUMKONG_JIT_CACHE": str(folder / "cache"), "NUMKONG_JIT_SYMBOLS": ""}
    subprocess.run([PROGRAM, "multiply"], env=variables, check=True)
    library = Path(os.environ["NKJIT_TEST_LIBRARY"])
    subprocess.run([os.environ["NKJIT_TEST_STRIP"], library, "-o", folder / library.name], check=True)
    for compiler in library.parent.glob("libnumkong_jit_compiler.*"):
        (folder / compiler.name).symlink_to(compiler)
    return variables | {"LD_LIBRARY_PATH": str(folder), "NUMKONG_JIT_COMPILE": "never"}


@pytest.fixture
def map_of():
    """From a line that the program printed to the path of its map, which is deleted afterwards."""
    paths = []

    def find(line):
        paths.append(Path(f"/tmp/perf-{int(line.removeprefix('pid '))}.map"))
        return paths[-1]

    yield find
    for path in paths:
        path.unlink(missing_ok=True)


def run(command, environment, symbols=""):
    variables = environment | {"NUMKONG_JIT_SYMBOLS": symbols}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def need(*trial):
    if not shutil.which(trial[0]):
        # CI installs everything.
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{trial[0]} is missing")
    if subprocess.run(trial, capture_output=True).returncode != 0:
        pytest.skip(f"this system does not let {trial[0]} watch a process")


def run_beside(prepare, environment, map_of):
    """Calls `prepare` with the map's path once it is known. Gives the path and the program's warnings."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([PROGRAM, "pid", "wait", "perf", "multiply"], env=environment, text=True, **pipes) as process:
        path = map_of(process.stdout.readline())
        path.unlink(missing_ok=True)
        prepare(path)
        warnings = process.communicate("\n", timeout=120)[1]
    assert process.returncode == 0
    return path, warnings


def test_gdb_stops_in_a_kernel_by_name(environment):
    gdb = "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"
    need(*gdb, "-ex", "starti", "/bin/true")
    steps = "set breakpoint pending on", f"tbreak {KERNEL}", "run", "backtrace 1", "stepi 50", "info symbol $pc", "cont"
    printed = run([*gdb, *(f"-ex={step}" for step in steps), "--args", PROGRAM, "multiply"], environment, "gdb")
    assert re.search(rf"^#0 .* in {KERNEL} \(\)", printed, re.MULTILINE)
    assert re.search(rf"^{KERNEL} \+ \d+ in section \.text", printed, re.MULTILINE)
    assert "exited normally" in printed


def test_perf_names_the_samples_of_a_forked_child(environment, map_of, tmp_path):
    samples = tmp_path / "perf.data"
    record = "perf", "record", "--no-buildid", "--no-buildid-cache", "--event=cpu-clock:u", "--output", samples
    need(*record, "/bin/true")
    printed = run([*record, PROGRAM, "pid", "multiply", "fork", "pid", "spin"], environment, "perf")
    for line in printed.splitlines():
        map_of(line)
    report = run(["perf", "report", "--stdio", "--quiet", "--sort=symbol", "--input", samples], environment)
    assert report.split()[2] == KERNEL


def test_a_call_names_earlier_kernels_once(environment, map_of):
    path = map_of(run([PROGRAM, "pid", "multiply", "perf,gdb", "multiply", "perf"], environment))
    assert re.fullmatch(f"[0-9a-f]+ [0-9a-f]+ {KERNEL}\n", path.read_text())
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("symbols", ["", "gdb"])
def test_there_is_no_map_unless_it_is_asked_for(environment, map_of, symbols):
    for line in run([PROGRAM, "pid", "multiply", "fork", "pid"], environment, symbols).splitlines():
        assert not map_of(line).exists()


def test_the_lines_of_another_jit_stay(environment, map_of):
    path, warnings = run_beside(lambda path: path.write_text("1000 10 theirs\n"), environment, map_of)
    assert [line.split()[2] for line in path.read_text().splitlines()] == ["theirs", KERNEL]
    assert warnings == ""


@pytest.mark.parametrize("kind", ["link", "pipe"])
def test_what_is_no_file_of_our_own_is_left_alone(environment, map_of, tmp_path, kind):
    (other := tmp_path / "other").write_text("kept")
    path, warnings = run_beside(
        os.mkfifo if kind == "pipe" else lambda path: path.symlink_to(other), environment, map_of
    )
    assert warnings.count(f"kernels go unnamed: cannot write {path}") == 1
    assert other.read_text() == "kept"
