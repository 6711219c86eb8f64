"""`bench`. The figures depend on the machine, so these check only that they are there and agree with each other."""

import re

import pytest
from driver import bench, refuse, runnable_targets
from formats import DTYPES, metrics_of


def numbers(line):
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", line)]


def speed_and_seconds(report):
    speed, time = numbers(report["speed"])[:2]
    return speed, time * {"ns": 1e-9, "us": 1e-6, "ms": 1e-3}[report["speed"].split()[3]]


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
    speed, seconds = speed_and_seconds(report)
    assert speed == pytest.approx(2 * 128 * 128 * 256 / seconds / 1e9, rel=0.06, abs=0.1)
    share, limit = numbers(report["limit"])[:2]
    assert share == pytest.approx(100 * speed / limit, abs=2)


@pytest.mark.parametrize(
    ("verb", "dtype", "unit"),
    [
        ("attention_packed", "i8", "GOP/s"),
        ("attention_packed_gradients", "bf16", "GOP/s"),
        ("attention_pack", "f16", "GB/s"),
        ("attention_append", "nvfp4", "GB/s"),
        ("attention_rope", "e4m3", "GB/s"),
    ],
)
def test_checks_and_times_attention(verb, dtype, unit):
    report = bench(verb, dtype, "30x70x32", "--heads", 4, "--kv-heads", 2, "--segments", 2, "--window", 20)
    assert list(report) == ["kernel", "machine", "check", "speed", "limit", "compile"]
    assert report["kernel"].endswith(", 30x70x32, 4 heads over 2, 2 segments, a window of 20")
    assert unit in report["speed"]
    assert unit in report["limit"]


def test_attention_counts_visible_pairs():
    speed, seconds = speed_and_seconds(bench("attention_packed", "bf16", "300x200x64", "--heads", 2, "--causal"))
    assert speed == pytest.approx(4 * 2 * 64 * (200 * 201 / 2) / seconds / 1e9, rel=0.06, abs=0.1)


def test_few_rows_are_compared_with_a_read():
    assert "GB/s" in bench("dots_packed", "i8", "1x200x300")["memory"]
    assert "GB/s" in bench("attention_packed", "mxfp4", "1x200x64", "--kv-heads", 2)["memory"]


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
        (["attention_packed", "--dtype", "bf16", "--shape", "4000000000x1x2048"], "GiB of memory"),
        (["attention_append", "--dtype", "bf16", "--shape", "9x8x8"], "appends 9 tokens"),
        (["dots_packed", "--dtype", "i8", "--seconds", "nan"], "--seconds"),
    ],
)
def test_refusals_name_the_cause(arguments, cause):
    assert cause in refuse("bench", *arguments)
