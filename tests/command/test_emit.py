"""`emit` and `explain`. What the stages hold is the business of the compiler's tests."""

import os
import pty
from pathlib import Path

import pytest
from driver import refuse, succeed

KERNEL = ["dots_packed", "--dtype", "bf16", "--target", "genoa"]


def output(*arguments, **options):
    return succeed(*arguments, **options).stdout


def stages():
    return [line.split()[0] for line in output("emit", *KERNEL, "--stage", "help").decode().splitlines()]


def test_every_stage_is_emitted():
    names = stages()
    assert [names[0], *names[-3:]] == ["tile", "llvm", "asm", "object"]
    assert all(output("emit", *KERNEL, "--stage", name) for name in names)


def test_unknown_stage_lists_the_stages():
    message = refuse("emit", *KERNEL, "--stage", "ptx", "-o", "kernel.s")
    assert all(f"\n  {name} " in message for name in stages())


@pytest.mark.parametrize(
    ("target", "dtype", "mnemonic"),
    [("genoa", "bf16", b"vdpbf16ps"), ("alder", "i8", b"vpdpbusd"), ("serial", "f32", b"mulpd")],
)
def test_any_target_on_any_host(target, dtype, mnemonic):
    for subcommand in ("emit", "explain"):
        assert mnemonic in output(subcommand, "dots_packed", "--dtype", dtype, "--target", target)


def test_every_verb_that_help_lists():
    verbs = output("emit", "--help").decode().partition("Verbs:")[2].partition("\n\n")[0].replace(",", "").split()
    assert {"dots_pack", "jaccards_symmetric", "cast", "peak", "attention_packed"} <= set(verbs)
    for verb in verbs:
        others = "e4m3" if verb == "attention_rope" else "nvfp4"
        kernel = [verb, "--dtype", "u1" if verb.startswith(("hammings", "jaccards")) else others]
        assert f"@{verb}_".encode() in output("emit", *kernel, "--stage", "tile")
        assert output("explain", *kernel)


def test_a_cast_reads_f32_unless_told():
    cast = ["emit", "cast", "--dtype", "e4m3", "--stage", "tile"]
    assert output(*cast) == output(*cast, "--from", "f32") != output(*cast, "--from", "bf16")


def test_shape_specialises():
    assert b"777" not in output("emit", *KERNEL, "--stage", "tile")
    assert b"777" in output("emit", *KERNEL, "--stage", "tile", "--shape", "1x4096x777")


def test_attention_is_specialised_by_depth_and_by_the_rows_that_share_keys():
    def kernel(*options):
        return output("emit", "attention_packed", "--dtype", "bf16", "--stage", "tile", *options)

    four_rows = kernel("--shape", "4x100x777")
    assert b"777" in four_rows
    assert b"777" not in kernel()
    assert four_rows == kernel("--shape", "1x9x777", "--heads", 32, "--kv-heads", 8, "--segments", 3, "--window", 5)
    assert four_rows != kernel("--shape", "1x100x777")


def test_object_goes_to_a_file_but_not_to_a_terminal():
    succeed("emit", *KERNEL, "--stage", "object", "-o", "kernel.o")
    assert Path("kernel.o").read_bytes().startswith(b"\x7fELF")
    leader, follower = pty.openpty()
    assert "-o FILE" in refuse("emit", *KERNEL, "--stage", "object", stdout=follower)
    os.close(leader)
    os.close(follower)


def test_tile_ir_compiles_from_a_file_or_a_pipe():
    source, expected = output("emit", *KERNEL, "--stage", "tile"), output("emit", *KERNEL)
    Path("plain.mlir").write_bytes(source)
    Path("windows.mlir").write_bytes(b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n"))
    Path("unicode.mlir").write_text(source.decode(), encoding="utf-16")
    for name in ("plain.mlir", "windows.mlir", "unicode.mlir", "-"):
        assert output("emit", name, "--target", "genoa", input=source) == expected
    assert b"vdpbf16ps" in output("explain", "plain.mlir", "--target", "genoa")
    assert output("emit", "-", input=output("emit", "dots_packed", "--dtype", "bf16", "--stage", "tile"))


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"", "is empty"), (b"\n\nnonsense", "kernel.mlir:3"), (b"\xff\xfem", "UTF-16"), (b"\0", "binary")],
)
def test_wrong_tile_ir(content, expected):
    Path("kernel.mlir").write_bytes(content)
    assert expected in refuse("emit", "kernel.mlir", "-o", "kernel.s")


def test_missing_file():
    assert "cannot open kernel.mlir" in refuse("emit", "kernel.mlir")
