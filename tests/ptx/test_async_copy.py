"""cp.async in a whole pipelined product, mbarriers, and bulk copies."""

import layouts
import numpy as np
import pytest
from matrices import assert_reports, draw, encode, fill_shared, move, planted, run, vector, wait_for

TILES, STAGE = 4, 80 * 128


def copy_tile(tile):
    """64 rows of A and 16 of B, each of 128 bytes. A thread copies 16 bytes of every 16th row."""
    copies = (
        f"cp.async.cg.shared.global [%r1+{tile % 2 * STAGE + i * 2048}], [%w0+{tile * 128 + i * 16 * TILES * 128}], 16;"
        for i in range(5 if tile < TILES else 0)
    )
    return "\n".join([*copies, "cp.async.commit_group;"])


def multiply_step(tile, step):
    mma, a = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", vector("a", 4)
    left, right = vector("d", 4), "{%d4, %d5, %d6, %d7}"
    return f"""
        xor.b32 %r6, %r2, {step * 32}; add.u32 %r6, %r6, %shared;
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {vector("a", 4)}, [%r6+{tile % 2 * STAGE}];
        xor.b32 %r6, %r3, {step * 32}; add.u32 %r6, %r6, %shared;
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {vector("b", 4)}, [%r6+{tile % 2 * STAGE + 64 * 128}];
        {mma} {left}, {a}, {{%b0, %b2}}, {left};
        {mma} {right}, {a}, {{%b1, %b3}}, {right};"""


PIPELINE = f"""
    shr.u32 %r4, %thread, 3; and.b32 %r5, %thread, 7;
    mad.wide.u32 %w0, %r4, {TILES * 128}, %array0; mad.wide.u32 %w0, %r5, 16, %w0;
    and.b32 %r6, %r4, 7; // the swizzle
    xor.b32 %r6, %r6, %r5; mad.lo.u32 %r1, %r4, 128, %shared; mad.lo.u32 %r1, %r6, 16, %r1;
    shr.u32 %r6, %lane, 4; xor.b32 %r6, %r6, %r5; and.b32 %r3, %lane, 15; shl.b32 %r3, %r3, 7;
    mad.lo.u32 %r3, %r6, 16, %r3;
    shr.u32 %r2, %thread, 5; mad.lo.u32 %r2, %r2, 2048, %r3;
    {" ".join(f"mov.b32 %d{i}, 0;" for i in range(8))}
    {copy_tile(0)}"""
for tile in range(TILES):
    PIPELINE += f"""
    {copy_tile(tile + 1)}
    cp.async.wait_group 1;
    bar.sync 0; // full
    {"".join(multiply_step(tile, step) for step in range(4))}
    bar.sync 0; // empty"""
PIPELINE += "\n" + move("st", "d", 8, 1)


def pipeline_is_right(body):
    rows = draw(0, "f16", 80, TILES * 64)
    sums = np.zeros((4, 32, 2, 4), np.float32)
    run("sm_80", body, 128, encode(rows, "f16"), sums)
    product = (rows[:64] @ rows[64:].T).reshape(4, 16, 2, 8)
    return all(
        np.array_equal(sums[i, :, j], layouts.fragments("m16n8k16 16 c", product[i, :, j])) for i, j in np.ndindex(4, 2)
    )


def test_pipelined_product():
    assert pipeline_is_right(PIPELINE)


@pytest.mark.parametrize(("old", "new"), [("7; // the swizzle", "3;"), ("{%b0, %b2}", "{%b0, %b1}")])
def test_a_layout_error_spoils_the_product(old, new):
    assert not pipeline_is_right(planted(PIPELINE, old, new))


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("cp.async.wait_group 1;", "", "in flight"),
        ("wait_group 1", "wait_group 2", "in flight"),
        ("cp.async.commit_group;", "", "in flight"),
        ("bar.sync 0; // full", "", "unwritten"),
        ("bar.sync 0; // empty", "", "in flight"),
        ("mma.sync", "@%first mma.sync", "diverge"),
    ],
)
def test_a_fault_in_the_pipeline_is_reported(old, new, report):
    assert_reports(report, pipeline_is_right, planted(PIPELINE, old, new))


def reversed_through_shared(target, body, size=16):
    """64 threads fill shared memory by `body`, and each then reads another's 16 bytes."""
    source, copied = (
        np.arange(64 * size, dtype=np.uint16).astype(np.uint8).reshape(64, -1),
        np.zeros((64, 16), np.uint8),
    )
    whole = f"""
        mad.lo.u32 %r8, %thread, 16, %shared; mad.wide.u32 %w0, %thread, {size}, %array0;
        {body}
        xor.b32 %r0, %thread, 63; mad.lo.u32 %r0, %r0, 16, %shared;
        ld.shared.v4.b32 {vector("a", 4)}, [%r0];
        {move("st", "a", 4, 1)}"""
    run(target, whole, 64, source, copied)
    return source, copied[::-1]


def test_short_copies_are_filled_with_zeros():
    body = """
        setp.lt.u32 %p1, %thread, 40; rem.u32 %r1, %thread, 9;
        cp.async.ca.shared.global [%r8], [%w0], 8, %r1;
        cp.async.ca.shared.global.L2::128B [%r8+8], [%w0+8], 4, %p1;
        cp.async.ca.shared.global [%r8+12], [%array4], 4, 0;
        cp.async.wait_all;
        bar.sync 0;"""
    source, copied = reversed_through_shared("sm_80", body)
    source[:, :8] *= np.arange(8) < np.arange(64)[:, None] % 9
    source[:40, 8:] = source[:, 12:] = 0
    assert np.array_equal(copied, source)


def test_a_wait_is_no_barrier():
    """The first warp has finished before the second starts, so the right bytes are there by luck."""
    body = "cp.async.cg.shared.global [%r8], [%w0], 16; cp.async.wait_all; setp.lt.u32 %p0, %thread, 32; @%p0 ret;"
    assert_reports("race", reversed_through_shared, "sm_80", body)


SIGNALLED = """
    @%first mbarrier.init.shared.b64 [%barriers], 64;
    bar.sync 0;
    cp.async.cg.shared.global [%r8], [%w0], 16;
    cp.async.mbarrier.arrive.shared.b64 [%barriers];
    mbarrier.arrive.shared.b64 %w1, [%barriers];
POLL:
    mbarrier.test_wait.shared.b64 %p0, [%barriers], %w1;
    @!%p0 bra POLL;"""

LOAD_BYTES = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
BULK = f"""
    @%first mbarrier.init.shared.b64 [%barriers], 1;
    fence.mbarrier_init.release.cluster;
    bar.sync 0; // initialised
    @%first mbarrier.arrive.expect_tx.shared.b64 _, [%barriers], 1024;
    @%first {LOAD_BYTES} [%shared], [%array0], 512, [%barriers];
    @%first {LOAD_BYTES} [%shared+512], [%array0+512], 512, [%barriers];
    {wait_for("%barriers", 0)}"""

# A try_wait that nothing can satisfy gives up, and the kernel goes on.
PEEK = BULK.replace("// initialised", "mbarrier.try_wait.parity.shared.b64 %p0, [%barriers], 0; @%p0 trap; bar.sync 0;")
# The copies make the arrivals, and one thread drops the one that is left over.
COUNTED = f"""
    @%first mbarrier.init.shared.b64 [%barriers], 65;
    bar.sync 0;
    @%first mbarrier.arrive_drop.noComplete.shared.b64 _, [%barriers], 1;
    bar.sync 0;
    cp.async.mbarrier.arrive.noinc.shared.b64 [%barriers];
    {wait_for("%barriers", 0)}
    bar.sync 0;
    cp.async.cg.shared.global [%r8], [%w0], 16;
    cp.async.mbarrier.arrive.noinc.shared.b64 [%barriers];
    {wait_for("%barriers", 1)}"""
REUSED = f"""{BULK}
    bar.sync 0;
    @%first mbarrier.inval.shared.b64 [%barriers];
    @%first mbarrier.init.shared.b64 [%barriers], 5;"""


@pytest.mark.parametrize(
    ("target", "body"),
    [("sm_80", SIGNALLED), ("sm_90", BULK), ("sm_90", PEEK), ("sm_90", COUNTED), ("sm_90", REUSED)],
    ids=range(5),
)
def test_copies_signal_an_mbarrier(target, body):
    assert np.array_equal(*reversed_through_shared(target, body))


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("[%barriers], 1024", "[%barriers], 512", "in flight"),
        ("[%barriers], 1024", "[%barriers], 2048", "deadlock"),
        ("[%barriers], 1;", "[%barriers], 2;", "deadlock"),
        ("[%barriers], 0;", "[%barriers], 1;", "unwritten|in flight"),
        ("bar.sync 0; // initialised", "", "race"),
        ("@%first mbarrier.arrive", "mbarrier.arrive", "pending arrivals would be -1"),
        ("@%first mbarrier.init", "//", "no mbarrier was initialised"),
        ("@%first mbarrier.init", "mbarrier.init", "already an mbarrier"),
        ("// initialised", "@%first st.shared.b32 [%barriers], 0;", "in flight"),
        ("[%array0+512]", "[%array0+528]", "out of bounds"),
        ("[%shared+512]", "[%shared+520]", "misaligned"),
    ],
)
def test_a_fault_around_an_mbarrier_is_reported(old, new, report):
    assert_reports(report, reversed_through_shared, "sm_90", planted(BULK, old, new))


BULK_STORE = f"""
    {fill_shared(0, 1024, 64)}
    fence.proxy.async.shared::cta;
    bar.sync 0;
    setp.lt.u32 %p1, %thread, 32;
    elect.sync _|%p2, 0xFFFFFFFF;
    and.pred %p1, %p1, %p2;
    @%p1 cp.async.bulk.global.shared::cta.bulk_group [%array1], [%shared], 1024;
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group.read 0;"""


def test_bulk_store():
    source, copied = np.arange(256, dtype=np.uint32), np.zeros(256, np.uint32)
    run("sm_90", BULK_STORE, 64, source, copied)
    assert np.array_equal(copied, source)
    for old, report in [("fence.proxy.async.shared::cta;", "proxy"), ("cp.async.bulk.commit_group;", "never waited")]:
        assert_reports(report, run, "sm_90", planted(BULK_STORE, old), 64, source, copied)
