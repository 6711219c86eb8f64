"""`numkong-jit verify` passes right kernels, and names wrong ones whose checksums are in order."""

import os
import re
from dataclasses import replace
from pathlib import Path

import documented_bundle
import pytest
from bundles import bundle
from driver import ROOT, call, listing, refuse, runnable_targets, succeed, unavailable

RETURN, ILLEGAL, HALT = b"\xc3", b"\x0f\x0b", b"\xf4"


def verify(words, status=0):
    result = call("verify", *words.split())
    assert result.returncode == status, (result.stdout + result.stderr).decode()
    return result.stdout.decode()


def total(report):
    return {word: int(count) for count, word in re.findall(r"(\d+) (\w+)", re.search("In all: (.*)", report)[1])}


def lines(report, label):
    return re.findall(rf"(?m)^  {label} +(.*)$", report)


def verify_kernels(kernels, words="--target serial", status=0):
    documented_bundle.write("k.bundle", kernels)
    return verify(f"--bundle k.bundle {words}", status)


def named(kernels, words):
    """The most general one that has these fields."""
    return min(
        (kernel for kernel in kernels if set(words.split()) <= set(kernel.name.split())), key=lambda k: len(k.name)
    )


def planting(kernels, victim, **changes):
    return [replace(kernel, **changes) if kernel is victim else kernel for kernel in kernels]


def filled(kernel, instruction):
    """Code that starts with the instruction at every entry."""
    return (instruction * len(kernel.code))[: len(kernel.code)]


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    """Of every verb but the distances of sets, and with twins whose code fits each other's calls."""
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "wanted").write_text(
        "verb=dots_pack,dots_symmetric dtype=i8,u8\n"
        "verb=dots_packed dtype=i8\n"
        "verb=dots_packed dtype=i8,u8 shape=3x20x64\n"
        "verb=angulars_symmetric,euclideans_symmetric dtype=i8\n"
        "verb=attention_pack,attention_append,attention_packed,attention_packed_gradients dtype=bf16 shape=60x99x32\n"
        "verb=attention_rope dtype=bf16\n"
        "verb=cast,swapped_cast,tensor_scale dtype=f32 to=nvfp4,e2m3,e3m2\n"
    )
    succeed("bundle", "--manifest", "wanted", "--target", "serial", "-o", "k.bundle", cwd=folder)
    return documented_bundle.read(folder / "k.bundle")


def test_a_sample_passes_from_the_compiler_and_leaves_nothing_behind(monkeypatch):
    monkeypatch.setenv("NUMKONG_JIT_CACHE", "cache")
    monkeypatch.setenv("NUMKONG_JIT_MANIFEST", "used")
    monkeypatch.setenv("NUMKONG_JIT_COMPILE", "never")
    report = verify("--verb jaccards_packed,attention_rope,tensor_scale --dtype u1,e4m3,nvfp4 --target cpus")
    assert report.startswith(succeed("--version").stdout.decode().strip())
    assert re.findall(r"(?m)^(\w+): .+\n  features +serial", report) == runnable_targets()
    assert total(report) == {"passed": 4 * len(runnable_targets())}
    assert not listing()


def test_each_kernel_of_a_bundle_is_the_one_that_runs_in_its_check(kernels, monkeypatch):
    monkeypatch.setenv("NUMKONG_JIT_LOG", "1")
    documented_bundle.write("k.bundle", kernels)
    result = succeed("verify", "--bundle", "k.bundle", "--target", "serial")
    assert total(result.stdout.decode()).keys() == {"passed", "absent"}
    assert total(result.stdout.decode())["passed"] == result.stderr.count(b"from k.bundle") == len(kernels)
    assert b"compiled" not in result.stderr


def test_a_kernel_that_does_nothing_is_named_whichever_it_is(kernels):
    for victim in kernels:
        fields = victim.fields
        words = f"--verb {fields['verb']} --dtype {fields.get('to', fields['dtype'])} --target serial"
        report = verify_kernels(planting(kernels, victim, code=filled(victim, RETURN)), words, status=1)
        (failure,) = lines(report, "FAILED")
        assert failure.startswith(f"{fields['verb']} {fields['dtype']} "), victim.name


@pytest.mark.parametrize(
    ("victim", "donor", "name"),
    [
        ("verb=dots_symmetric dtype=i8", "verb=dots_symmetric dtype=u8", "dots_symmetric i8 serial"),
        ("verb=angulars_symmetric", "verb=euclideans_symmetric", "angulars_symmetric i8 serial"),
        ("dtype=i8 depth=64", "dtype=u8 depth=64", "dots_packed i8 serial, 3 rows, 1 to 32 columns, depth 64"),
        ("verb=cast to=e2m3", "verb=cast to=e3m2", "cast f32 to e2m3 serial"),
        ("verb=swapped_cast", "verb=cast to=nvfp4", "swapped_cast f32 to nvfp4 serial"),
    ],
)
def test_a_plausible_wrong_kernel_is_named_with_its_first_wrong_cell(kernels, victim, donor, name):
    donor = named(kernels, donor)
    planted = planting(kernels, named(kernels, victim), code=donor.code, launches=donor.launches)
    report = verify_kernels(planted, status=1)
    (failure,) = lines(report, "FAILED")
    assert re.fullmatch(rf"{name}( \(with dots_pack\))?: .*row \d+, \w+ \d+ is .* and should be .*", failure)
    assert total(report)["passed"] == len(kernels) - 1


@pytest.mark.parametrize(
    ("instruction", "crash"), [(ILLEGAL, "an illegal instruction"), (HALT, "a segmentation fault")]
)
def test_a_kernel_that_crashes_is_named(kernels, instruction, crash):
    victim = named(kernels, "verb=attention_rope")
    report = verify_kernels(planting(kernels, victim, code=filled(victim, instruction)), status=1)
    assert lines(report, "FAILED") == [f"attention_rope bf16 serial: the checks stop here, after {crash}"]


def test_what_a_bundle_lacks_is_absent_even_if_another_source_has_it(kernels, monkeypatch):
    documented_bundle.write("other.bundle", kernels)
    monkeypatch.setenv("NUMKONG_JIT_BUNDLES", "other.bundle")
    kept = [named(kernels, "verb=dots_symmetric dtype=i8"), named(kernels, "verb=dots_packed dtype=i8")]
    report = verify_kernels(kept, "--verb dots_pack,dots_packed,dots_symmetric --dtype i8 --target serial")
    assert total(report) == {"passed": 1, "skipped": 1, "absent": 1}
    assert lines(report, "absent") == ["dots_pack i8 serial"]
    assert lines(report, "skipped")[0].startswith("dots_packed i8 serial: its check needs dots_pack i8 serial")


def test_a_pack_is_checked_through_any_kernel_that_reads_it():
    kernels = bundle("--verb dots_pack,angulars_packed --dtype f16 --shape 2x40x24 --target serial")
    assert total(verify("--bundle k.bundle --target serial"))["passed"] == len(kernels) == 2


def test_checking_nothing_is_a_failure(kernels):
    for held, words in ((kernels, "--dtype f64"), ([], "")):
        documented_bundle.write("k.bundle", held)
        result = call("verify", "--bundle", "k.bundle", "--target", "cpus", *words.split())
        assert (result.returncode, total(result.stdout.decode())["passed"]) == (1, 0)
        assert b"nothing was checked" in result.stderr


def test_mistakes_are_reported_before_any_check(kernels, monkeypatch):
    documented_bundle.write("k.bundle", kernels)
    os.truncate("k.bundle", 1000)
    assert "k.bundle is truncated" in refuse("verify", "--bundle", "k.bundle")
    assert "nowhere.bundle" in refuse("verify", "--bundle", "nowhere.bundle")
    assert "is empty" in refuse("verify", "--bundle", "")
    assert "--dtype is 'bf17'" in refuse("verify", "--dtype", "bf17")
    assert "takes only u1" in refuse("verify", "--verb", "hammings", "--dtype", "i8")
    monkeypatch.setenv("VK_DRIVER_FILES", "missing.json")
    assert "no device for target 'vulkan'" in refuse("verify", "--target", "serial,vulkan")


@pytest.fixture
def two_gpus(monkeypatch):
    manifests = sorted(ROOT.glob(".tools/lavapipe/share/vulkan/icd.d/*.json"))
    system = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    if not manifests or not system:
        unavailable("it takes the system's lavapipe and that of .tools; `tools/setup test` installs them")
    monkeypatch.setenv("VK_DRIVER_FILES", f"{manifests[0]}:{system[0]}")


def test_every_gpu_is_checked_with_the_kernels_that_it_can_run(two_gpus):
    bundle("--verb cast --dtype i4 --target vulkan --device least --device workgroup_bytes=1048576")
    report = verify("--bundle k.bundle --verb cast --dtype i4 --target vulkan")
    assert re.findall(r"(?m)^vulkan device (\d)", report) == ["0", "1"]
    assert lines(report, "casts") == ["5 passed"] * 2


def test_what_a_gpu_cannot_have_is_skipped(two_gpus, monkeypatch):
    monkeypatch.setenv("NUMKONG_JIT_VULKAN_DEVICE", "invocations=128")
    report = verify("--verb attention_rope,dots_pack --dtype f32 --target vulkan")
    assert total(report) == {"passed": 2, "skipped": 2}


@pytest.mark.full
def test_every_kernel_passes_on_the_best_of_this_processor():
    assert total(verify("--target native")) == {"passed": 348}


@pytest.mark.full
def test_every_verb_passes_on_each_gpu(two_gpus):
    assert total(verify("--dtype mxfp4 --target vulkan")).keys() == {"passed"}
