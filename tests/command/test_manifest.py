"""`bundle --manifest`."""

from pathlib import Path

import pytest
from bundles import bundle, refuse_bundle, table, use_only
from driver import dots, refuse
from formats import sample
from numpy.testing import assert_array_equal
from tensors import attend, operands

TEXT = "# Für den Dienst\n\nverb=cast dtype=i8 to=f32 target=serial\nverb=cast dtype=u8 to=f32,bf16 target=haswell\n"
LISTED = {"i8 f32 serial", "u8 f32 haswell", "u8 bf16 haswell"}


def from_manifest(content, words=""):
    Path("m.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return bundle(f"--manifest m.txt {words}")


def refuse_manifest(content):
    Path("m.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return refuse_bundle("--manifest m.txt")


def test_a_recording_gives_the_kernels_and_the_bits_of_its_program(rng, monkeypatch):
    a, b, tensors = sample(rng, (3, 64), "nvfp4"), sample(rng, (50, 64), "nvfp4"), operands(rng)

    def program():
        return dots(a, b, "--dtype", "nvfp4"), attend(*tensors)[0]

    monkeypatch.setenv("NUMKONG_JIT_MANIFEST", "used.txt")
    expected = program()
    monkeypatch.delenv("NUMKONG_JIT_MANIFEST")
    assert [kernel.name for kernel in bundle("--manifest used.txt")] == sorted(
        Path("used.txt").read_text().splitlines()
    )
    use_only(monkeypatch)
    for found, wanted in zip(program(), expected, strict=True):
        assert_array_equal(found, wanted)


def test_a_full_name_stands_for_one_kernel():
    line = "verb=dots_packed dtype=u1 target=haswell"
    whole = from_manifest(line)
    (generic,) = (kernel for kernel in whole if "rows" not in kernel.fields)
    assert len(whole) == 7
    assert from_manifest(generic.name) == [generic]
    assert from_manifest(generic.name, "--any-shape") == whole


def test_another_target_gets_its_own_layout_and_device():
    line = "verb=dots_packed dtype=bf16 target=haswell layout=64x1 rows=1 columns=33- depth=64"
    kernels = from_manifest(line, "--target genoa,vulkan --device dot4")
    assert kernels == bundle("--verb dots_packed --dtype bf16 --shape 1x99x64 --target genoa,vulkan --device dot4")
    assert table(kernels, "target", "layout") == {"genoa 64x2", "vulkan 64x8"}
    assert [kernel.name for kernel in from_manifest(kernels[1].name, "--target haswell")] == [line]


def test_a_kernel_for_a_pack_from_elsewhere_keeps_reading_it():
    line = "verb=dots_packed dtype=bf16 target=genoa layout=64x1 rows=1"
    assert table(from_manifest(line, "--target turin,vulkan --device least"), "target", "layout") == {
        "turin 64x1",
        "turin 64x2",
        "vulkan 64x8",
    }


def test_manifests_and_options_add_up():
    kernels = from_manifest(TEXT, "--manifest m.txt --verb tensor_scale --dtype nvfp4")
    assert table(kernels, "dtype", "to") == {"i8 f32", "u8 f32", "u8 bf16", "f32 nvfp4", "bf16 nvfp4"}
    assert table(bundle("--manifest -", input=TEXT.encode()), "dtype", "to", "target") == LISTED


SAVED = {
    "Notepad": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "a code page": TEXT.encode("cp1252"),
    "carriage returns": TEXT.replace("\n", "\r").encode(),
    "joined files": "".join(f"\ufeff{line}\n" for line in TEXT.splitlines()).encode(),
    "loosely typed": TEXT.replace(" ", " \t").replace("=", " = ").replace(",", ", ").replace("\n", " # x\n ").encode(),
    "no last line end": TEXT.rstrip().encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it(way):
    assert table(from_manifest(SAVED[way]), "dtype", "to", "target") == LISTED


MISTAKES = {
    "dots bf16": "field 'dots' must be a name and a value",
    "verb=dots": "field 'dtype' is missing",
    "verb=dots type=i8": "field 'type' is no field; choose from verb, dtype",
    "verb=dots dtype=i8 dtype=u8": "field 'dtype' is given twice",
    "verb=dots dtype=i8\xa0\x1b[2J": r"field 'dtype' is 'i8\xc2\xa0\x1b[2J'",
    "verb=dots dtype=i8 depth=768": "field 'rows' is missing",
    "verb=dots_packed dtype=i8 rows=0": "field 'rows' is '0'",
    "verb=dots_pack dtype=i8 layout=3x3": "field 'layout' is '3x3'",
    "verb=cast dtype=i8 to=u8": "field 'to' is 'u8', but cast from i8 takes only bf16, f32",
    "verb=rope dtype=f32 device=dot4": "field 'device' means nothing",
}


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_each_mistake_is_given_by_line_and_field(ending, encoding):
    lines = [*TEXT.splitlines(), *MISTAKES, "one too many"]
    messages = refuse_manifest(ending.join(lines).encode(encoding)).splitlines()
    for number, (message, expected) in enumerate(zip(messages, MISTAKES.values(), strict=True), 5):
        assert message.startswith(f"numkong-jit: m.txt:{number}: {expected}")


NO_MANIFESTS = {
    "there are no kernels in m.txt": b"# nothing\n",
    "is a binary file": b"NKJBNDL\0",
    "is damaged at byte 4": b"\xff\xfev\0e",
    "m.txt:1: the line has 5000 bytes": b"v" * 5000,
    "is over the limit": b"\n" * (17 << 20),
    "combinations": b"verb=" + b"sets," * 300 + b"sets dtype=" + b"i8," * 300 + b"i8",
}


@pytest.mark.parametrize("expected", NO_MANIFESTS)
def test_what_is_no_manifest(expected):
    assert expected in refuse_manifest(NO_MANIFESTS[expected])


def test_it_never_replaces_its_manifest():
    manifest = Path("m.txt")
    manifest.write_text(TEXT)
    Path("link").symlink_to(manifest)
    Path("twin").hardlink_to(manifest)
    for output in ("m.txt", "./m.txt", "link", "twin"):
        assert "would replace" in refuse("bundle", "--manifest", manifest, "-o", output)
    with manifest.open("r+") as file:
        assert "would replace" in refuse("bundle", "--manifest", "-", "-o", manifest, stdin=file)
        assert "would replace" in refuse("bundle", "--manifest", manifest, "-o", "-", stdout=file)
    assert manifest.read_text() == TEXT
