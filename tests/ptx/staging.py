"""The PTX that streams a bf16 product through two stages of shared memory, for wgmma and for tcgen05."""

import numpy as np
from layouts import TILE_BYTES, Tile
from matrices import draw, encode, wait_for

TILES, STAGE_BYTES = 5, 2 * TILE_BYTES


def each_tile(label: str) -> str:
    """%r8 counts tiles. %r9 is the stage, %r10 its `full` barrier, with `empty` 16 bytes on, and %r11 the parity."""
    return f"""
        mov.u32 %r8, 0;
    {label}:
        and.b32 %r9, %r8, 1; mad.lo.u32 %r10, %r9, 8, %barriers; shr.u32 %r11, %r8, 1; and.b32 %r11, %r11, 1;"""


def next_tile(label: str) -> str:
    return f"add.u32 %r8, %r8, 1; setp.lt.u32 %p0, %r8, {TILES}; @%p0 bra {label};"


class Stages:
    shared = 2 * STAGE_BYTES
    next_full = each_tile("USE") + wait_for("%r10", "%r11")
    repeat = next_tile("USE")

    def __init__(self, family: str, rows: int, arrivals: int):
        self.family, self.tile = family, Tile("k", 128, 16)
        a, b = draw(1, "bf16", rows, TILES * 64), draw(2, "bf16", 64, TILES * 64)
        self.product = a @ b.T
        parts = [matrix[:, i * 64 :][:, :64] for i in range(TILES) for matrix in (a, b)]
        self.images = np.concatenate([self.tile.image(encode(part, "bf16")) for part in parts])
        counts = enumerate([1, 1, arrivals, arrivals, 1])
        self.setup = "".join(f"@%first mbarrier.init.shared.b64 [%barriers+{i * 8}], {count};" for i, count in counts)
        self.setup += "bar.sync 0;"

    def producer(self, thread: int) -> str:
        return f"""
            setp.ne.u32 %p0, %thread, {thread};
            @%p0 bra PRODUCED;
            {each_tile("LOAD")}
            xor.b32 %r11, %r11, 1;
            {wait_for("%r10+16", "%r11")}
            mbarrier.arrive.expect_tx.shared.b64 _, [%r10], {STAGE_BYTES};
            mad.lo.u32 %r0, %r9, {STAGE_BYTES}, %shared; mad.wide.u32 %at, %r8, {STAGE_BYTES}, %array0;
            cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%r0], [%at], {STAGE_BYTES}, [%r10];
            {next_tile("LOAD")}
        PRODUCED:"""

    def steps(self, instruction: str) -> str:
        """The instruction for each step of a stage, with descriptors in %w0 and %w1, and whether to add in %p1."""
        return f"mad.wide.u32 %w2, %r9, {STAGE_BYTES // 16}, %base;" + "".join(
            f"""
            add.u64 %w0, %w2, {self.tile.descriptor(self.family, step):#x};
            add.u64 %w1, %w2, {self.tile.descriptor(self.family, step, TILE_BYTES):#x};
            setp.ne.u32 %p1, %r8, {-1 if step else 0};
            {instruction}"""
            for step in range(4)
        )
