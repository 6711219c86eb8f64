"""What a later process takes from the cache, and what it must not."""

import os
import re
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from programs import (
    COMPILED,
    LIBRARY,
    LOADED,
    ON_GPU,
    PLUG_IN,
    TARGET,
    command,
    finish,
    install,
    names,
    outcome_of,
    run,
    start,
    until_waiting,
)

every_device = pytest.mark.every_device

# lavapipe brings an LLVM of its own.
COMPILER = ("libnumkong_jit_compiler", "libMLIR") + (() if ON_GPU else ("libLLVM",))

# lavapipe would take seconds to compile these.
GRADIENTS = " --output-gradient x.npy --query-gradient gradient.npy"


@every_device
def test_a_second_process_never_loads_the_compiler():
    first, second = run(5), run(5, 5)
    assert (first.counts, second.counts) == (COMPILED, LOADED)
    assert re.fullmatch(r"numkong-jit: loaded dots_symmetric i8 .* from the disk cache in .* bytes\n", second.log)
    for prefix in COMPILER:
        assert any(name.startswith(prefix) for name in first.libraries)
        assert not any(name.startswith(prefix) for name in second.libraries)


@every_device
@pytest.mark.parametrize(
    "line",
    [
        "angulars x.npy x.npy --dtype mxfp4",
        "attention x.npy x.npy x.npy --causal" + ("" if ON_GPU else GRADIENTS),
        "rope x.npy",
    ],
)
def test_every_family_gives_the_same_bits_from_the_disk(line):
    np.save("x.npy", np.random.default_rng(0).standard_normal((5, 32), np.float32))

    def compute():
        _, log = command("run", *line.split(), "--target", TARGET, "-o", "out.npy", NUMKONG_JIT_LOG=1)
        results = {path: path.read_bytes() for path in Path().glob("[og]*.npy")}
        for path in results:
            path.unlink()
        return results, log.count("numkong-jit: compiled"), log.count("from the disk cache")

    results, compiles, loads = compute()
    assert compiles > 0
    assert loads == 0
    assert compute() == (results, 0, compiles)


@every_device
def test_the_cache_serves_a_process_that_may_not_compile(warm):
    assert run(1, 3, NUMKONG_JIT_COMPILE="never").counts == (0, 2)
    assert "status -19: NUMKONG_JIT_COMPILE is never" in finish(start(4, NUMKONG_JIT_COMPILE="never"), 1)[1]


def test_a_process_that_outgrows_its_specialisations_finds_the_generic_kernel_too():
    depths = range(1, 53)
    compiles, _ = run("target=serial", *depths).counts
    assert compiles < len(depths)
    assert run("target=serial", *depths).counts == (0, compiles)


@every_device
def test_other_features_get_an_entry_of_their_own(warm):
    if ON_GPU:
        steps, variables = [1], {"NUMKONG_JIT_VULKAN_DEVICE": "invocations=128"}
    elif b"target=serial" not in warm[1].read_bytes():
        assert re.search(rb"features=[\w,]*avx2", warm[1].read_bytes())
        steps, variables = ["target=serial", 1], {}
    else:
        pytest.skip("this processor has one capability")
    assert [run(*steps, **variables).counts, run(*steps, **variables).counts] == [COMPILED, LOADED]
    assert run(1).counts == LOADED


def rewrite_build_id(plug_in, *, note_type=3, first_byte=lambda byte: byte):
    """Replaces the file, as an installer does. The note has a name of 4 bytes, a hash of 20 and the type 3."""
    header = struct.pack("<III4s", 4, 20, 3, b"GNU")
    before, found, after = plug_in.read_bytes().partition(header)
    assert found
    plug_in.unlink()
    plug_in.write_bytes(before + struct.pack("<III4sB", 4, 20, note_type, b"GNU", first_byte(after[0])) + after[1:])


def test_another_build_of_the_compiler_gets_entries_of_its_own(warm, tmp_path):
    copied = install(tmp_path / "lib", LIBRARY, PLUG_IN)
    assert run(1, **copied).counts == LOADED
    rewrite_build_id(tmp_path / "lib" / PLUG_IN.name, first_byte=lambda byte: byte ^ 1)
    assert [run(1, **copied).counts, run(1, **copied).counts, run(1).counts] == [COMPILED, LOADED, LOADED]


def test_a_compiler_with_no_build_id_is_known_by_its_size_and_time(tmp_path):
    copied, plug_in = install(tmp_path / "lib", LIBRARY, PLUG_IN), tmp_path / "lib" / PLUG_IN.name
    rewrite_build_id(plug_in, note_type=0)
    assert [run(1, **copied).counts, run(1, **copied).counts] == [COMPILED, LOADED]
    os.utime(plug_in, (1000, 1000))
    assert run(1, **copied).counts == COMPILED


def test_an_upgrade_under_a_running_process_does_not_get_the_old_compilers_code(tmp_path):
    copied = install(tmp_path / "lib", LIBRARY, PLUG_IN)
    running = until_waiting(start(1, "wait", 2, **copied))
    rewrite_build_id(tmp_path / "lib" / PLUG_IN.name, first_byte=lambda byte: byte ^ 1)
    assert outcome_of(running).counts == (2, 0)
    assert [run(2, **copied).counts, run(2).counts] == [COMPILED, LOADED]


def test_the_cache_serves_where_llvm_is_missing(warm, tmp_path):
    copied, plug_in = install(tmp_path / "lib", LIBRARY, PLUG_IN), tmp_path / "lib" / PLUG_IN.name
    plug_in.write_bytes(plug_in.read_bytes().replace(b"libLLVM.so.", b"libGONE.so."))
    assert run(1, **copied).counts == LOADED
    assert "libGONE.so." in finish(start(4, **copied), 1)[1]


def test_with_no_compiler_no_entry_is_used(warm, tmp_path):
    assert "status -22" in finish(start(1, **install(tmp_path / "lib", LIBRARY)), 1)[1]


def flip(entry, offset):
    contents = bytearray(entry.read_bytes())
    contents[offset] ^= 0x10
    entry.write_bytes(contents)


def replace_with(make):
    return lambda entry, other: (entry.unlink(), make(entry, other))


DAMAGES = {
    "a bit of the code": lambda entry, _: flip(entry, -100),
    "another kernel's entry": lambda entry, other: shutil.copy(other, entry),
    "a bit of the magic": lambda entry, _: flip(entry, 0),
    "a later version": lambda entry, _: flip(entry, 8),
    "a bit of the key": lambda entry, _: flip(entry, 50),
    "empty": lambda entry, _: os.truncate(entry, 0),
    "cut in the header": lambda entry, _: os.truncate(entry, 20),
    "a byte short": lambda entry, _: os.truncate(entry, entry.stat().st_size - 1),
    "a byte long": lambda entry, _: os.truncate(entry, entry.stat().st_size + 1),
    "a hole of 64 GiB": lambda entry, _: os.truncate(entry, 1 << 36),
    "zeros": lambda entry, _: entry.write_bytes(bytes(entry.stat().st_size)),
    "writable by others": lambda entry, _: entry.chmod(0o606),
    "a link": replace_with(lambda entry, other: entry.symlink_to(other)),
    "a pipe": replace_with(lambda entry, _: os.mkfifo(entry)),
}


@pytest.mark.parametrize(
    "damage", [pytest.param(name, marks=[every_device] * (index < 2)) for index, name in enumerate(DAMAGES)]
)
def test_a_damaged_entry_is_compiled_again_and_replaced(cache, warm, damage):
    before = {name: (cache / name).read_bytes() for name in names(cache)}
    DAMAGES[damage](warm[1], warm[2])
    outcome = run(1)
    assert outcome.counts == COMPILED
    assert f"entry {warm[1].name} is passed over" in outcome.log
    assert {name: (cache / name).read_bytes() for name in names(cache)} == before
    assert run(1).counts == LOADED


def test_a_folder_in_an_entrys_place_fails_no_call(cache, warm):
    before = names(cache)
    warm[1].unlink()
    warm[1].mkdir()
    assert run(1, 2).counts == (1, 1)
    assert names(cache) == before
