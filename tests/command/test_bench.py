"""`bench`. The figures depend on the machine, so these check only that they are there and agree with each other."""

import re

import pytest
from driver import bench, refuse, runnable_targets
from formats import DTYPES, metrics_of


def numbers(line):
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", line)]


def verb_for(index, dtype):
    """Each dtype takes the next metric and form, since a call costs several compiles."""
    return f"{metrics_of(dtype)[index % 3]}_{('packed', 'symmetric')[index % 2]}"


KERNELS = {(verb_for(index, dtype), dtype) for index, dtype in enumerate(DTYPES)}
KERNELS |= {("hammings_packed", "u1"), ("jaccards_packed", "u1"), ("dots_pack", "bf16"), ("dots_pack", "nvfp4")}


@pytest.mark.parametrize(("verb", "dtype"), sorted(KERNELS))
def test_checks_and_times_each_kernel(verb, dtype):
    report = bench(verb, dtype, "260x260x96")  # The built-in rows repeat after 251.
    assert list(report) == ["kernel", "machine", "check", "speed", "limit", "compile"]
    assert report["kernel"].startswith(f"{verb} {dtype} ")
    assert ("exact" in report["check"]) == verb.startswith(("dots", "hammings"))
    unit = "GB/s" if verb == "dots_pack" else "GOP/s"
    assert unit in report["speed"]
    assert unit in report["limit"]


def test_figures_agree():
    report = bench("dots_packed", "bf16", "128x128x256")
    speed, time = numbers(report["speed"])[:2]
    seconds = time * {"ns": 1e-9, "us": 1e-6, "ms": 1e-3}[report["speed"].split()[3]]
    assert speed == pytest.approx(2 * 128 * 128 * 256 / seconds / 1e9, rel=0.06, abs=0.1)
    share, limit = numbers(report["limit"])[:2]
    assert share == pytest.approx(100 * speed / limit, abs=2)


def test_few_rows_are_compared_with_a_read():
    assert "GB/s" in bench("dots_packed", "i8", "1x200x300")["memory"]


def test_runs_on_every_target_of_this_machine():
    for target in runnable_targets():
        report = bench("dots_packed", "u8", "20x33x17", "--target", target, "--no-workspace")
        assert report["kernel"] == f"dots_packed u8 {target}, 20x33x17, no workspace"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["peak", "--dtype", "bf16"], "dots_packed"),
        (["dots_packed"], "--dtype"),
        (["hammings_packed", "--dtype", "i8"], "u1"),
        (["dots_packed", "--dtype", "mxfp4", "--shape", "8x8x48"], "32"),
        (["dots_symmetric", "--dtype", "f16", "--shape", "10x20x30"], "10 rows and 20 columns"),
        (["dots_packed", "--dtype", "u8", "--shape", "4000000000x4000000000x8"], "GiB of memory"),
        (["dots_packed", "--dtype", "i8", "--seconds", "nan"], "--seconds"),
    ],
)
def test_refusals_name_the_cause(arguments, cause):
    assert cause in refuse("bench", *arguments)
