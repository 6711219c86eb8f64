"""Builds modules as docs/webassembly.md says, and runs them under Node. NKJIT_TEST_BUILD is the build folder."""

import os
import platform
import re
import subprocess
from pathlib import Path

import pytest
from pages import ROOT, Page
from runner import INTERPRETERS, as_installed, run

HERE = Path(__file__).parent
BUILD = Path(os.environ.get("NKJIT_TEST_BUILD", ROOT / "build"))
FOLDER = BUILD / "tests/wasm/work"
NODE = ROOT / ".tools/node/bin/node"
TARGETS = ["serial-wasm32", "v128", "v128relaxed"]
# V8 then rounds a relaxed multiply-add twice, and makes the relaxed dot of instructions that saturate.
OTHER_CHOICES = ["--no-enable-fma3", "--no-enable-avx-vnni"]

SCALED = ["nvfp4", "mxfp4", "mxfp6e2m3", "mxfp6e3m2", "mxfp8e4m3", "mxfp8e5m2"]
DTYPES = ["bf16", "f16", "f32", "f64", "i8", "u8", "i4", "u4", "u1", "e4m3", "e5m2", "e2m3", "e3m2", "e2m1", *SCALED]
WITH_GRADIENTS = ["bf16", *SCALED]
WITH_ATTENTION = [*WITH_GRADIENTS, "f16", "e4m3", "i8"]
# The codes that a column of a pack keeps together, where they are not 4.
GROUPS = {"bf16": 1, "f16": 1, "f32": 1, "f64": 1, "i8": 2, "u8": 2, "u1": 32}
GROUPS |= dict.fromkeys(["i4", "u4", "e2m1", "nvfp4", "mxfp4"], 8)


def call(*command):
    return run(command, cwd=FOLDER, env=as_installed(ROOT, BUILD) | {"CMAKE_GENERATOR": "Ninja"}, timeout=900)


@pytest.fixture(scope="module", autouse=True)
def manual():
    """Gives what the page's programs print, and leaves the runtime in wasm/ for the other tests."""
    if not (NODE.exists() and Path("/usr/include/wasm32-wasi/c++").exists()):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Node or WASI's libraries are missing")
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "runtime").unlink(missing_ok=True)
    (FOLDER / "runtime").symlink_to(ROOT / "runtime")
    for block in Page(ROOT / "docs/webassembly.md").marked("run by"):
        if block.language == "sh":
            call(*INTERPRETERS["sh"], "-c", block.text)
        else:
            (FOLDER / {"js": "dots.mjs", "c": "dots.c"}[block.language]).write_text(block.text)
    return call(NODE, "dots.mjs"), call(NODE, "--no-warnings", HERE / "run_wasi.mjs", "dots.wasm")


@pytest.fixture(scope="module")
def checks():
    call("cmake", "-S", HERE / "checks", "-B", "checks")
    call("cmake", "--build", "checks")
    return "checks/libchecks.a"


def archive(name, lines):
    (FOLDER / f"{name}.txt").write_text("\n".join(lines))
    call("numkong-jit", "bundle", "--manifest", f"{name}.txt", "-o", f"{name}.bundle")
    call("numkong-jit", "archive", f"{name}.bundle", "-o", f"{name}.a")
    return f"{name}.a"


def module(name, lines):
    call("cmake", "wasm", f"-DNUMKONG_JIT_KERNELS={FOLDER / archive(name, lines)}")
    call("cmake", "--build", "wasm")
    return "wasm/numkong_jit.wasm"


def link(name, *inputs):
    call(
        "clang++-22",
        "--target=wasm32-wasi",
        "-Wno-deprecated",
        *inputs,
        "-lc-printscan-long-double",
        "-o",
        f"{name}.wasm",
    )
    return f"{name}.wasm"


def products(dtype, turn):
    """A line with a layout is one kernel. Successive turns take other metrics, and other classes of few rows."""
    metrics = ["dots", *(["hammings", "jaccards"] if dtype == "u1" else ["angulars", "euclideans"])]
    kernel = f"dtype={dtype} layout=64x{GROUPS.get(dtype, 4)}"
    return [
        f"verb=dots_pack,{metrics[turn % 3]}_packed,{metrics[(turn + 1) % 3]}_symmetric {kernel}",
        f"verb={metrics[(turn + 2) % 3]}_packed rows={turn % 6 + 1} {kernel}",
    ]


def attention(dtype, turn):
    verbs = "attention_pack,attention_append,attention_packed" + ",attention_packed_gradients" * (
        dtype in WITH_GRADIENTS
    )
    kernel = f"dtype={dtype} layout=64x{2 if dtype.endswith('16') else 8 if dtype.endswith('fp4') else 4}"
    return [f"verb={verbs} {kernel}", f"verb=attention_packed rows={turn % 6 + 1} {kernel}"]


def casts(dtype, turn):
    working = ["f32", "bf16"][turn % 2]
    return [f"verb=cast dtype={dtype} to={working}", f"verb=cast dtype={working} to={dtype}"]


def rope(dtype, turn):
    return [f"verb=rope dtype={dtype}"]


def others(dtype, turn):
    return [f"verb=swapped_cast,tensor_scale dtype={dtype}"]


def formulas(dtype, turn):
    metric, kernel = ("dots", "angulars")[turn % 2], f"dtype={dtype} layout=64x{GROUPS.get(dtype, 4)}"
    return [f"verb=dots_pack,{metric}_top_k {kernel}", f"verb={metric}_packed a=bf16 result=bf16 {kernel}"]


def verify(checks, target, phase):
    """A phase is a third of each family's dtypes, and each target starts with another third."""
    families = {
        products: DTYPES,
        attention: WITH_ATTENTION,
        casts: DTYPES,
        rope: ["f32", "bf16", "e4m3"],
        others: ["nvfp4"],
        formulas: ["mxfp4", "i8", "e4m3"],
    }
    offset = TARGETS.index(target)
    lines = [
        f"{line} target={target}"
        for family, dtypes in families.items()
        for index, dtype in enumerate(dtypes)
        if (index + offset) % 3 == phase
        for line in family(dtype, index // 3 + offset)
    ]
    program = link("checks", checks, "wasm/libnumkong_jit.a", archive("checks", lines))
    listing = call("numkong-jit", "inspect", "checks.bundle", *["--disassemble"] * (target == "v128relaxed"))
    count = int(re.search(r"(\d+) kernels", listing)[1])
    # Any other relaxed instruction, such as one that LLVM chose for a maximum, would have no name.
    assert not re.search(r"\.byte", listing)
    for choices in [[], OTHER_CHOICES] if target == "v128relaxed" else [[]]:
        report = call(NODE, "--no-warnings", *choices, HERE / "run_wasi.mjs", program)
        assert report.count(": passed\n") == count >= len(lines), report


def test_the_manuals_programs(manual):
    assert manual == ("14 -12 -12 77\n",) * 2


def test_the_interface_with_32_bits():
    lines = ["verb=dots_pack,dots_packed dtype=i8 layout=64x2 target=serial-wasm32,v128"]
    lines += ["verb=dots_pack,dots_packed dtype=f32 layout=64x1 target=serial-wasm32"]
    native = re.findall(r" T (nk_(?!jit_epilogue)\w+)", call("nm", "--dynamic", BUILD / "lib/libnumkong_jit.so"))
    call(NODE, HERE / "test_interface.mjs", module("interface", lines), ROOT / "tests/runtime/packs", *native)


@pytest.mark.parametrize(
    ("target", "dtype", "wanted", "forbidden"),
    [
        ("serial-wasm32", "i8", "i32.mul", "v128"),
        ("v128", "i4", "i32x4.dot_i16x8_s", "relaxed"),
        ("v128", "u1", "i8x16.popcnt", "relaxed"),
        ("v128relaxed", "bf16", "f32x4.relaxed_madd", "f32x4.mul"),
        ("v128relaxed", "i4", "i32x4.relaxed_dot_i8x16_i7x16_add_s", "i32x4.mul"),
        ("v128relaxed", "f64", "f64x2.mul", "relaxed_madd"),
    ],
)
def test_a_target_uses_its_own_instructions(target, dtype, wanted, forbidden):
    call("numkong-jit", "bundle", "--verb=dots_symmetric", f"--dtype={dtype}", f"--target={target}", "-o", "one.bundle")
    code = call("numkong-jit", "inspect", "one.bundle", "--disassemble").rpartition("target=")[2].partition("\n")[2]
    assert wanted in code
    assert forbidden not in code


@pytest.mark.parametrize("target", TARGETS[1:])
def test_a_nan_hides_no_other_column_from_a_search(target):
    kernel = f"dtype=f32 layout=64x1 target={target}"
    lines = [f"verb=dots_pack {kernel}", f"verb=dots_top_k,euclideans_top_k sum=f32,f64 {kernel}"]
    source = ["-Iruntime/include", "-fno-exceptions", HERE / "search_among_nans.cpp"]
    program = link("nans", *source, "wasm/libnumkong_jit.a", archive("nans", lines))
    assert call(NODE, "--no-warnings", HERE / "run_wasi.mjs", program) == f"{64 * 2 * 2}\n"


def machine_loops(listing):
    """Each loop that V8 printed, as its instructions."""
    for function in listing.split("--- WebAssembly code ---"):
        code = [(int(at, 16), text) for at, text in re.findall(r"(?m)^0x\w+ +([0-9a-f]+) +[0-9a-f]+ +(.*)$", function)]
        for end, text in code:
            if jump := re.match(r"j\w+ .*<\+0x(\w+)>", text):
                yield [text for at, text in code if int(jump[1], 16) <= at <= end]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86-64 code")
@pytest.mark.parametrize("target", TARGETS[1:])
def test_the_engine_keeps_a_tile_in_its_16_registers(target):
    dtypes = ["bf16", "i8", "f32"]
    lines = [f"verb=dots_pack,dots_packed dtype={dtype} layout=64x{GROUPS[dtype]} target={target}" for dtype in dtypes]
    path = module("tiles", lines)
    for dtype in dtypes:
        with (FOLDER / "listing.txt").open("w") as file:  # V8 drops what a pipe has no room for.
            command = [NODE, "--no-liftoff", "--print-wasm-code", HERE / "multiply.mjs", path, dtype]
            subprocess.run(command, cwd=FOLDER, stdout=file, check=True)
        listing = (FOLDER / "listing.txt").read_text()
        loops = [
            (multiplies / len(loop), loop)
            for loop in machine_loops(listing)
            if (multiplies := sum(bool(re.match("v?(fmadd|mulp|pmadd)", text)) for text in loop)) >= 40
        ]
        assert not [text for text in max(loops)[1] if "xmm" in text and "rbp" in text], dtype


def test_archive_refuses_what_it_cannot_link():
    call("numkong-jit", "bundle", "--verb=dots_pack", "--dtype=i8", "--target=serial", "-o", "native.bundle")
    whole = (FOLDER / "kernels.bundle").read_bytes()
    (FOLDER / "damaged.bundle").write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    for bundle, output, complaint in [
        ("native.bundle", "refused.a", "has no kernel for WebAssembly"),
        ("damaged.bundle", "refused.a", "does not have its checksum"),
        ("kernels.bundle", "kernels.bundle", "would replace the bundle"),
    ]:
        command = [BUILD / "bin/numkong-jit", "archive", bundle, "-o", output]
        ended = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True)
        assert ended.returncode == 1
        assert complaint in ended.stderr
    assert not (FOLDER / "refused.a").exists()


@pytest.mark.parametrize("target", TARGETS)
def test_a_sample_of_kernels(checks, target):
    verify(checks, target, phase=0)


@pytest.mark.full
@pytest.mark.parametrize("phase", [1, 2])
@pytest.mark.parametrize("target", TARGETS)
def test_the_other_dtypes(checks, target, phase):
    verify(checks, target, phase)
