"""wgmma alone, and in a product with a producer and a consumer."""

import layouts
import numpy as np
import pytest
from layouts import TILE_BYTES, Tile
from matrices import (
    FORMATS,
    aligned_sum,
    assert_reports,
    bits_of,
    draw,
    draw_widely,
    encode,
    fill_shared,
    move,
    planted,
    run,
    vector,
    wait_for,
)
from staging import Stages


def multiply(types, a, b, c, major="k", swizzle=128, in_registers=False, signs="1, 1", edit=None):
    """Whether four steps of m64n64 gave each thread its part of a product, as a function of that product."""
    d_type, a_type, b_type = types.split(".")[:3]
    bits = bits_of(a_type)
    tile, depth, count = Tile(major, swizzle, bits), 256 // bits, bits_of(d_type)
    image = np.concatenate([tile.image(encode(a, a_type)), tile.image(encode(b, b_type))])
    sums = layouts.fragments("wgmma c", c).astype(FORMATS[d_type][0])
    arrays = [image, sums]
    body = [fill_shared(0, image.size, 128), "fence.proxy.async;", "bar.sync 0;", move("ld", "d", count, 1)]
    if in_registers:
        steps = [layouts.fragments(f"wgmma a {bits}", part) for part in np.split(a, 4, axis=1)]
        arrays.append(encode(np.concatenate(steps, axis=1), a_type))
        body.append(move("ld", "a", 16, 2))
    options = "" if d_type == "s32" else f", {signs}"
    if bits == 16:
        options += f", {int(major == 'mn')}" * (1 if in_registers else 2)
    body.append("wgmma.fence.sync.aligned;")
    for step in range(4):
        rows = "{" + ", ".join(f"%a{4 * step + i}" for i in range(4)) + "}" if in_registers else "%w0"
        body.append(f"""
            add.u64 %w0, %base, {tile.descriptor("wgmma", step):#x};
            add.u64 %w1, %base, {tile.descriptor("wgmma", step, TILE_BYTES):#x};
            wgmma.mma_async.sync.aligned.m64n64k{depth}.{types} {vector("d", count)}, {rows}, %w1, 1{options};""")
    body += ["wgmma.commit_group.sync.aligned;", "wgmma.wait_group.sync.aligned 0;", move("st", "d", count, 1)]
    text = "\n".join(body)
    run("sm_90a", planted(text, *edit) if edit else text, 128, *arrays)
    return lambda expected: np.array_equal(sums, layouts.fragments("wgmma c", expected))


def is_right(types="f32.bf16.bf16", sign=1, **options):
    d_type, a_type, b_type = types.split(".")[:3]
    depth = 1024 // bits_of(a_type)
    a, b, c = draw(1, a_type, 64, depth), draw(2, b_type, 64, depth), draw(3, d_type, 64, 64)
    return multiply(types, a, b, c, **options)(c + sign * a @ b.T)


@pytest.mark.parametrize("swizzle", [16, 32, 64, 128])
@pytest.mark.parametrize("major", ["k", "mn"])
def test_shared_layouts(major, swizzle):
    assert is_right(major=major, swizzle=swizzle)


@pytest.mark.parametrize(
    ("types", "in_registers"),
    [
        ("f16.f16.f16", True),
        ("f32.tf32.tf32", True),
        ("f32.e4m3.e5m2", True),
        ("f16.e5m2.e4m3", False),
        ("s32.s8.u8", False),
        ("s32.b1.b1.and.popc", False),
    ],
)
def test_types(types, in_registers):
    assert is_right(types, in_registers=in_registers)


def test_negation():
    assert is_right(sign=-1, signs="1, -1", major="mn", in_registers=True)


def test_fp8_sums_are_short():
    a, b, c = draw_widely(1, "e4m3", 4, 128), draw_widely(2, "e4m3", 4, 128), draw_widely(3, "f32", 4, 4)
    # Beside 2^14, a thousand ones would count for nothing.
    a[0], b[0], c[0, 0] = 1, 1, 2**14
    expected = c.copy()
    for i, j, step in np.ndindex(4, 4, 4):
        x, y = a[i].reshape(4, 32)[step], b[j].reshape(4, 32)[step]
        expected[i, j] = aligned_sum(x, y, expected[i, j], "e4m3", 13, 13)
    assert expected[0, 0] == 2**14
    gave = multiply("f32.e4m3.e4m3", np.tile(a, (16, 1)), np.tile(b, (16, 1)), np.tile(c, (16, 16)))
    assert gave(np.tile(expected, (16, 16)))


def test_a_wrong_swizzle_mode_spoils_the_product():
    assert not is_right(edit=("%base, 0x4", "%base, 0x8"))


COMMIT = "wgmma.commit_group.sync.aligned;"


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("fence.proxy.async;", "", "proxy"),
        ("bar.sync 0;", "", "race|nothing"),
        ("wgmma.fence.sync.aligned;", "", "no wgmma.fence"),
        ("wgmma.wait_group.sync.aligned 0;", "", "in flight"),
        (COMMIT, "", "in flight"),
        (COMMIT, "mov.b32 %a3, 0;" + COMMIT, "in flight"),
        (COMMIT, f"@%first st.shared.b32 [%shared+{TILE_BYTES}], 0;" + COMMIT, "in flight"),
        ("{%a4, %a5", "{%d4, %a5", "still writing a register of A"),
        (COMMIT, COMMIT + "setp.lt.u32 %p1, %thread, 64; @%p1" + " " + COMMIT, "another warp of the warpgroup"),
        ("wgmma.fence", "shr.u32 %r0, %thread, 5; mad.wide.u32 %base, %r0, 64, %base; wgmma.fence", "differ"),
        ("wgmma.fence", "add.u64 %base, %base, 8; wgmma.fence", "middle of a swizzle pattern"),
    ],
)
def test_a_fault_is_reported(old, new, report):
    assert_reports(report, is_right, in_registers=True, edit=(old, new))


def pipeline_is_right(edit=None):
    stages = Stages("wgmma", 64, arrivals=4)
    steps = stages.steps(
        f"wgmma.mma_async.sync.aligned.m64n64k16.f32.bf16.bf16 {vector('d', 32)}, %w0, %w1, %p1, 1, 1, 0, 0;"
    )
    body = f"""
        {stages.setup}
        setp.lt.u32 %p1, %thread, 128;
        @%p1 bra CONSUME;
        setmaxnreg.dec.sync.aligned.u32 40;
        {stages.producer(128)}
        ret;
    CONSUME:
        setmaxnreg.inc.sync.aligned.u32 232;
        {stages.next_full}
        wgmma.fence.sync.aligned;
        {steps}
        wgmma.commit_group.sync.aligned;
        wgmma.wait_group.sync.aligned 0;
        setp.eq.u32 %p2, %lane, 0;
        @%p2 mbarrier.arrive.shared.b64 _, [%r10+16];
        {stages.repeat}
        {move("st", "d", 32, 1)}"""
    sums = np.zeros((128, 32), np.float32)
    run("sm_90a", planted(body, *edit) if edit else body, 256, stages.images, sums, shared=stages.shared)
    return np.array_equal(sums, layouts.fragments("wgmma c", stages.product))


def test_pipelined_product():
    assert pipeline_is_right()


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        (wait_for("%r10", "%r11"), "", "in flight|nothing"),
        (wait_for("%r10+16", "%r11"), "", "pending arrivals|in flight"),
        (
            "wgmma.fence.sync.aligned;",
            "@%first mbarrier.arrive.shared.b64 _, [%r10+16], 4; wgmma.fence.sync.aligned;",
            "no wait has seen|race",
        ),
        ("@%p2 mbarrier.arrive.shared.b64 _, [%r10+16];", "", "deadlock"),
    ],
    ids=["full", "empty", "early release", "no release"],
)
def test_a_fault_in_the_pipeline_is_reported(old, new, report):
    assert_reports(report, pipeline_is_right, (old, new))


@pytest.mark.parametrize(
    ("body", "report"),
    [
        ("setmaxnreg.inc.sync.aligned.u32 232;", "deadlock"),
        ("setmaxnreg.dec.sync.aligned.u32 40; bar.sync 0; setmaxnreg.dec.sync.aligned.u32 48;", "has 40 registers"),
        ("setp.lt.u32 %p0, %thread, 64; @%p0 wgmma.fence.sync.aligned;", "only part of a warpgroup"),
    ],
)
def test_three_warpgroups_misuse_their_registers(body, report):
    assert_reports(report, run, "sm_90a", body, 384)
