"""Tensor memory and the tcgen05 products."""

import layouts
import numpy as np
import pytest
from layouts import TILE_BYTES, Tile
from matrices import FORMATS, assert_reports, bits_of, draw, encode, fill_shared, move, planted, run, vector, wait_for
from staging import Stages

BEFORE, AFTER = "tcgen05.fence::before_thread_sync;", "tcgen05.fence::after_thread_sync;"
WAIT_LD, WAIT_ST = "tcgen05.wait::ld.sync.aligned;", "tcgen05.wait::st.sync.aligned;"
COMMIT = "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64"
DEALLOCATE = "@%p3 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r14, 128;"


def allocated(body):
    """%r14 is the address of 128 columns, and %r15 that of this warp's lanes in them."""
    return f"""
        setp.lt.u32 %p3, %thread, 32;
        @%p3 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%barriers+56], 128;
        @%p3 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;
        bar.sync 0;
        ld.shared.b32 %r14, [%barriers+56];
        and.b32 %r15, %thread, 96; mad.lo.u32 %r15, %r15, 65536, %r14;
        {body}
        {BEFORE}
        bar.sync 0; // all read
        {DEALLOCATE}"""


def read_sums(barrier):
    return f"""
        {wait_for(barrier, 0)}
        {AFTER} // done
        tcgen05.ld.sync.aligned.32x32b.x64.b32 {vector("d", 64)}, [%r15];
        {WAIT_LD}
        {move("st", "d", 64, 1)}"""


@pytest.mark.parametrize(
    ("shape", "count"), [("32x32b", 4), ("16x64b", 4), ("16x128b", 8), ("16x256b", 16), ("16x32bx2", 4)]
)
def test_loads_and_stores(shape, count):
    cells = np.arange(128 * 32, dtype=np.uint32).reshape(4, 32, 32)
    loaded, after = np.zeros((4, 32, count), np.uint32), cells.copy()
    top = 0 if shape == "32x32b" else 16
    address = f"[%r15+{top << 16}]" + (", 4" if shape == "16x32bx2" else "")
    body = f"""
        {move("ld", "d", 32, 0)}
        tcgen05.st.sync.aligned.32x32b.x32.b32 [%r15], {vector("d", 32)}; {WAIT_ST}
        tcgen05.ld.sync.aligned.{shape}.x4.b32 {vector("a", count)}, {address}; {WAIT_LD}
        {move("st", "a", count, 1)}
        {" ".join(f"not.b32 %a{i}, %a{i};" for i in range(count))}
        tcgen05.st.sync.aligned.{shape}.x4.b32 {address}, {vector("a", count)}; {WAIT_ST}
        tcgen05.ld.sync.aligned.32x32b.x32.b32 {vector("d", 32)}, [%r15]; {WAIT_LD}
        {move("st", "d", 32, 0)}"""
    run("sm_100a", allocated(body), 128, after, loaded)
    words = layouts.offsets(f"{shape} cells").ravel(order="F")[layouts.offsets(f"{shape} to")[:, ::32]] // 32
    places = np.s_[:, top + (words >> 16), words & 0xFFFF]
    assert np.array_equal(loaded, cells[places])
    cells[places] = ~loaded
    assert np.array_equal(after, cells)


def rows_in_shared(matrix, name, slot):
    if bits_of(name) == slot:
        return encode(matrix, name)
    packed = encode(matrix.reshape(len(matrix), -1, 16), name)
    return np.pad(packed, [(0, 0), (0, 0), (0, 16 - packed.shape[2])], constant_values=0xFF).reshape(len(matrix), -1)


def scale_image(scales, name, blocks):
    """32 rows of 16 bytes for each step, as tcgen05.cp spreads them over the lanes. Each step uses other bytes."""
    places = layouts.offsets(f"scales {blocks}")[: len(scales)]
    places = places[:, :: places.shape[1] // blocks]
    image = np.full((4, 32, 16), 0xFF, np.uint8)
    for step, part in enumerate(np.split(encode(scales, name), 4, axis=1)):
        image[step, places >> 18, places % 2**18 + step * blocks % 4] = part
    return image.ravel()


def is_right(
    kind="f16",
    form="f32.bf16.bf16 128 k",
    swizzle=128,
    a_from="shared",
    blocks=0,
    target="sm_100a",
    edit=None,
    expect=lambda product: product,
):
    """Four steps of a product with 64 columns. `form` names one of CUTLASS's instruction descriptors."""
    types, *details = form.split()
    d_type, a_type, b_type = types.split(".")
    m, major = (128, "k") if blocks else (int(details[0]), details[1])
    slot = 8 if "f8f6f4" in kind else bits_of(a_type)
    tile, a, b = Tile(major, swizzle, slot), draw(1, a_type, m, 1024 // slot), draw(2, b_type, 64, 1024 // slot)
    a_rows = rows_in_shared(a, a_type, slot)
    images = [tile.image(a_rows), tile.image(rows_in_shared(b, b_type, slot))]
    if blocks:
        a_scales, b_scales = draw(3, details[0], m, 4 * blocks), draw(4, details[0], 64, 4 * blocks)
        images += [scale_image(scales, details[0], blocks) for scales in (a_scales, b_scales)]
        a, b = (x * scales.repeat(256 // slot // blocks, axis=1) for x, scales in [(a, a_scales), (b, b_scales)])
    image = np.concatenate(images)

    steps = ""
    for step in range(4):
        a_operand, scales, byte = "%w0" if a_from == "shared" else f"[%r14+{64 + 8 * step}]", "", 0
        steps += f"""
            add.u64 %w0, %base, {tile.descriptor("tcgen05", step):#x};
            add.u64 %w1, %base, {tile.descriptor("tcgen05", step, TILE_BYTES):#x};"""
        if a_from == "copy":
            steps += f"tcgen05.cp.cta_group::1.128x256b {a_operand}, %w0;"
        for side in range(2 if blocks else 0):
            start = 2 * TILE_BYTES + (4 * side + step) * 512
            steps += f"""
                add.u64 %w2, %base, {Tile("k", 16, 8).descriptor("tcgen05", 0, start):#x};
                tcgen05.cp.cta_group::1.32x128b.warpx4 [%r14+{96 + 4 * side}], %w2;"""
            scales, byte = "[%r14+96], [%r14+100], ", step * blocks % 4
        steps += f"""
            mov.b32 %r0, {layouts.number(form) | byte << 4 | byte << 29:#x}; setp.ne.u32 %p1, %lane, {step};
            tcgen05.mma.cta_group::1.kind::{kind} [%r14], {a_operand}, %w1, %r0, {scales}%p1;"""
    # Every cell is written first, so that the lanes which 64 rows leave out can be read.
    body = f"""
        {fill_shared(0, image.size, 128)}
        fence.proxy.async;
        @%first mbarrier.init.shared.b64 [%barriers], 1;
        {move("ld", "d", 32, 2)}
        {"".join(f"tcgen05.st.sync.aligned.32x32b.x32.b32 [%r15+{i}], {vector('d', 32)};" for i in (0, 32, 64))}
        {WAIT_ST}
        {BEFORE} // stored
        bar.sync 0;
        @!%first bra ISSUED;
        {AFTER} // may issue
        mov.b32 %r2, 0; mov.b32 %r3, 0x20002; // for a test that disables lanes
        {steps}
        {COMMIT} [%barriers];
    ISSUED:
        {read_sums("%barriers")}"""
    body = allocated(body)
    cells = np.zeros((128, 64), np.uint32)
    stored = a_rows if a_from == "store" else np.full((128, 128), 0x55, np.uint8)
    run(target, planted(body, *edit) if edit else body, 128, image, cells, stored)
    places = layouts.offsets(f"accumulator {m}")
    sums = cells[places >> 16, places & 0xFFFF].astype(f"u{bits_of(d_type) // 8}").view(FORMATS[d_type][0])
    return np.array_equal(sums, expect(a @ b.T))


@pytest.mark.parametrize("swizzle", [16, 32, 64, 128])
@pytest.mark.parametrize("major", ["k", "mn"])
def test_shared_layouts(major, swizzle):
    assert is_right(form=f"f32.bf16.bf16 128 {major}", swizzle=swizzle)


@pytest.mark.parametrize(
    ("kind", "form", "options"),
    [
        ("f16", "f16.f16.f16 128 k", {"a_from": "store"}),
        ("f16", "f32.f16.f16 64 k", {}),
        ("tf32", "f32.tf32.tf32 128 k", {"a_from": "copy"}),
        ("f8f6f4", "f32.e4m3.e5m2 128 k", {"target": "sm_103a"}),
        ("f8f6f4", "f32.e2m3.e3m2 128 k", {}),
        ("i8", "s32.s8.u8 128 k", {}),
        ("i8", "s32.s8.u8 128 mn", {"swizzle": 64}),
        ("mxf8f6f4.block_scale", "f32.e4m3.e2m1 ue8m0", {"blocks": 1}),
        ("mxf4.block_scale.block32", "f32.e2m1.e2m1 ue8m0", {"blocks": 2, "target": "sm_103a"}),
        ("mxf4nvf4.block_scale.scale_vec::4X", "f32.e2m1.e2m1 ue4m3", {"blocks": 4}),
    ],
)
def test_kinds(kind, form, options):
    assert is_right(kind, form, **options)


def test_negation():
    assert is_right(edit=("%r0, 0x8100490", "%r0, 0x8102490"), expect=np.negative)


def test_disabled_lanes_keep_what_they_held():
    def expect(product):
        product[[33, 49]] = np.uint32(0x55555555).view(np.float32)
        return product

    assert is_right(edit=("%r0, %p1;", "%r0, {%r2, %r3, %r2, %r2}, %p1;"), expect=expect)


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("fence.proxy.async;", "", "proxy"),
        (WAIT_ST, "", "needs tcgen05.wait"),
        (f"{BEFORE} // stored", "", "needs tcgen05.fence::before"),
        (f"{AFTER} // may issue", "", "needs tcgen05.fence::before"),
        (f"{AFTER} // done", "", "needs tcgen05.commit"),
        (wait_for("%barriers", 0), "", "may still be"),
        (COMMIT, "//", "deadlock"),
        (COMMIT, f"st.shared.b32 [%shared], 0; {COMMIT}", "in flight"),
        (WAIT_LD, "", "needs tcgen05.wait"),
        ("bar.sync 0; // all read", "", "not allocated|may still be"),
        (DEALLOCATE, "", "never deallocated"),
        ("%thread, 96;", "%thread, 32;", "reaches only"),
        ("[%r15];", "[%r15+64];", "nothing has written"),
        ("[%r15];", "[%r15+96];", "nothing has written|not allocated"),
        ("%base, 0x40004", "%base, 0x40000", "lacks bit 46"),
        ("%r0, 0x8100490", "%r0, 0x8100494", "reserved or not modelled"),
        ("%r0, 0x8100490", "%r0, 0x8100480", "types that this kind lacks"),
    ],
)
def test_a_fault_is_reported(old, new, report):
    assert_reports(report, is_right, edit=(old, new))


def test_pipelined_product():
    stages = Stages("tcgen05", 128, arrivals=1)
    body = f"""
        {stages.setup}
        {stages.producer(32)}
        @!%first bra ISSUED;
        mov.b32 %r1, {layouts.number("f32.bf16.bf16 128 k")}; mov.b32 %r2, 0;
        {stages.next_full}
        {AFTER}
        {stages.steps("tcgen05.mma.cta_group::1.kind::f16 [%r14], %w0, %w1, %r1, {%r2, %r2, %r2, %r2}, %p1;")}
        {COMMIT} [%r10+16];
        {stages.repeat}
        {COMMIT} [%barriers+32];
    ISSUED:
        {read_sums("%barriers+32")}"""
    sums = np.zeros((128, 64), np.float32)
    run("sm_100a", allocated(body), 128, stages.images, sums, shared=stages.shared)
    assert np.array_equal(sums, stages.product)
    early = planted(body, f"{COMMIT} [%r10+16]", "mbarrier.arrive.shared.b64 _, [%r10+16]")
    assert_reports("in flight", run, "sm_100a", allocated(early), 128, stages.images, sums, shared=stages.shared)
