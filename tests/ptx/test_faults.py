"""Planted faults are reported where they are, and their correct neighbours are not."""

import re

import numpy as np
import pytest
from snippets import entry, header, line_of, module
from stand_in import CudaError, Gpu, compile_cuda, ptxas_errors

FILL = "st.shared.u32 [r8], t;"
WARP_0, WARP_1 = "setp.lt.u32 p0, t, 32;", "setp.ge.u32 p0, t, 32;"
OTHER_WARP, OTHER_LANE = "xor.b32 r7, r8, 128;", "xor.b32 r7, r8, 4;"
HERE = "\n/* here */"
ONLY_37 = "setp.eq.u32 p0, t, 37;"

# The kind of fault, the thread where it is certain, and the kernel.
FAULTS = {
    "past an allocation": ("out of bounds", 63, f"mad.wide.u32 d0, t, 4, out; {HERE} st.global.u32 [d0+4], t;"),
    "before an allocation": ("out of bounds", 37, f"{ONLY_37} {HERE} @p0 ld.u8 r0, [out+-1];"),
    "past shared memory": ("out of bounds", 60, f"{HERE} st.shared.u32 [r8+272], t;"),
    "past local memory": ("out of bounds", 0, f".local .b32 stack[2]; {HERE} st.local.u32 [stack+8], t;"),
    "past the parameters": ("out of bounds", 0, f"mov.u64 d0, pointer; {HERE} ld.param.u32 r0, [d0+8];"),
    "a shared address as generic": ("out of bounds", 0, f"cvt.u64.u32 d0, r8; {HERE} st.u32 [d0], t;"),
    "a global vector": ("misaligned", 1, f"mad.wide.u32 d0, t, 4, out; {HERE} ld.global.v2.u32 {{r0, r1}}, [d0];"),
    "a shared word": ("misaligned", 37, f"{ONLY_37} {HERE} @p0 st.shared.u32 [r8+2], t;"),
    "a word never written": ("unwritten", 63, f"{FILL} bar.sync 0; {HERE} ld.shared.u32 r0, [r8+4];"),
    "a word half written": ("unwritten", 0, f"st.shared.u16 [r8], t; {HERE} ld.shared.u32 r0, [r8];"),
    "a counter never cleared": ("unwritten", 0, f"{HERE} red.shared.add.u32 [tile], 1;"),
    "a read after a write": (
        "race",
        0,
        f"{FILL} bar.sync 0; {WARP_1} @p0 {FILL} {OTHER_WARP} {HERE} ld.shared.u32 r0, [r7];",
    ),
    "a write after a read": (
        "race",
        0,
        f"{FILL} bar.sync 0; {WARP_0} {OTHER_WARP} ld.shared.u32 r0, [r7]; {HERE} @p0 {FILL}",
    ),
    "two writes": ("race", 1, f"{HERE} st.shared.u32 [tile], t;"),
    "two lanes": ("race", 0, f"{FILL} {OTHER_LANE} {HERE} ld.shared.u32 r0, [r7];"),
    "one of many readers writes": ("race", 0, f"{FILL} bar.sync 0; ld.shared.u32 r0, [tile]; {HERE} {FILL}"),
    "a byte of a word": ("race", 0, f"{FILL} {OTHER_LANE} {HERE} st.shared.u8 [r7+3], t;"),
    "a generic pointer": ("race", 1, f"cvta.shared.u64 d0, tile; {HERE} st.u32 [d0], t;"),
    "a read among atomics": (
        "race",
        None,
        f"{FILL} bar.sync 0; red.shared.add.u32 [tile], 1; {HERE} ld.shared.u32 r0, [tile];",
    ),
    "a fence for a barrier": (
        "race",
        32,
        f"{WARP_0} @p0 {FILL} membar.cta; {OTHER_WARP} {HERE} @!p0 ld.shared.u32 r0, [r7];",
    ),
    "a barrier for one warp": (
        "race",
        32,
        f"{WARP_0} @p0 {FILL} bar.warp.sync -1; {OTHER_WARP} {HERE} @!p0 ld.shared.u32 r0, [r7];",
    ),
    "lanes that skip a barrier": ("divergence", 32, f"{ONLY_37} @p0 bra end; {HERE} bar.sync 0;\nend:"),
    "lanes at two barriers": ("divergence", None, f"{ONLY_37} {HERE} @p0 bar.sync 0; @!p0 bar.sync 0;"),
    "warps at two barriers": ("divergence", 32, f"{WARP_0} @p0 bar.sync 0; {HERE} @!p0 bar.sync 0;"),
    "a shuffle in a branch": (
        "divergence",
        37,
        f"{ONLY_37} {HERE} @p0 shfl.sync.bfly.b32 r0, t, 1, 31, -1;\nbar.sync 0;",
    ),
    "barriers of two names": ("deadlock", 0, f"shr.u32 r0, t, 5; {HERE} bar.sync r0, 64;"),
    "a lane outside its mask": ("illegal", 16, f"{HERE} bar.warp.sync 0xffff;"),
    "a trap": ("trap", 37, f"{ONLY_37} {HERE} @p0 trap;"),
    "an endless loop": ("timeout", None, f"{HERE} again: bra again;"),
}

CORRECT = {
    "a barrier": f"{FILL} bar.sync 0; {OTHER_WARP} ld.shared.u32 r0, [r7]; bar.sync 0; {FILL}",
    "a barrier of the warp": f"{FILL} bar.warp.sync -1; {OTHER_LANE} ld.shared.u32 r0, [r7]; bar.warp.sync -1; {FILL}",
    "a thread's own word": f"{FILL} ld.shared.u32 r0, [r8]; {FILL}",
    "a byte for each thread": "mov.u32 r7, tile; add.u32 r7, r7, t; st.shared.u8 [r7], t; ld.shared.u8 r0, [r7];",
    "a producer that only arrives": f"{WARP_1} @p0 {FILL} @p0 bar.arrive 3, 64; @p0 ret; bar.sync 3, 64;"
    f"{OTHER_WARP} ld.shared.u32 r0, [r7];",
    "a whole warp that has exited": f"{WARP_1} @p0 ret; bar.sync 0;",
    "a flag between fences": f"{WARP_1} @!p0 bra wait; {FILL} membar.cta; st.relaxed.cta.u32 [out], 1; ret;"
    f"wait: ld.relaxed.cta.u32 r0, [out]; setp.eq.u32 p1, r0, 0; @p1 bra wait; membar.cta; {OTHER_WARP}"
    "ld.shared.u32 r0, [r7];",
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_with_its_place(name):
    kind, thread, body = FAULTS[name]
    text = module(f"mov.u32 r6, %ctaid.y; setp.eq.u32 p3, r6, 0; @p3 ret; {body}")
    with pytest.raises(CudaError) as caught:
        Gpu().load(text).run("k", (1, 2), 64, np.zeros(64, np.uint32))
    place = rf"{kind} in k at line {line_of(text, '/* here')} \(\S+\), block \(0, 1, 0\), thread "
    assert re.match(place + (r"\d+:" if thread is None else f"{thread}:"), caught.value.log), caught.value.log


@pytest.mark.parametrize("writer", range(3))
@pytest.mark.parametrize("reader", range(3))
def test_a_race_is_found_whichever_warp_runs_first(writer, reader):
    body = f"""{FILL} bar.sync 0; setp.eq.u32 p0, t, {32 * writer}; setp.eq.u32 p1, t, {32 * reader + 1};
        @p0 st.shared.u32 [tile], t; @p1 ld.shared.u32 r0, [tile];"""
    with pytest.raises(CudaError, match="race"):
        Gpu().load(module(body)).run("k", 1, 96, 0)


@pytest.mark.parametrize("name", CORRECT)
def test_correct_code_is_not_reported(name):
    Gpu().load(module(CORRECT[name])).run("k", 1, 64, np.zeros(64, np.uint32))


@pytest.mark.parametrize(
    ("macro", "report"),
    [("NO_BARRIER_AFTER_WRITES", "race|unwritten"), ("NO_BARRIER_AFTER_READS", "race"), ("NO_EDGE", "out of bounds")],
)
def test_a_fault_planted_in_a_product(macro, report):
    kernels = Gpu().load(compile_cuda("kernels/product.cu", "sm_90", f"-D{macro}"))
    a, b, c = np.ones((3, 20, 20), np.float32)
    with pytest.raises(CudaError, match=f": ({report}) in product at line"):
        kernels.run("product", 1, 256, a, b, c, *np.int32([20, 20, 20]))


@pytest.mark.parametrize(
    ("line", "named", "is_valid"),
    [
        ("frobnicate.b32 r0, r1;", "frobnicate", False),
        ("add.fast.f32 r0, r1, r2;", ".fast", False),
        ("add.u32 r0, r1, r2, r3;", "too many", False),
        ("add.u32 r0, r1, d2;", "d2", False),
        ("add.u32 r0, r1, r9;", "r9", False),
        ("fma.f32 r0, r1, r2, r3;", "rn", False),
        ("bra nowhere;", "nowhere", False),
        ("ld.global.u32 r0, [tile];", "another state space", False),
        ("mov.u32 r0, %clock;", "%clock", True),
        ("barrier.cluster.arrive;", "clusters", True),
        ("vadd.u32.u32.u32 r0, r1, r2;", "vadd", True),
    ],
)
def test_what_is_not_modelled_is_refused_by_name_and_line(line, named, is_valid):
    text = module(line)
    assert (not ptxas_errors(text)) == is_valid
    with pytest.raises(CudaError, match=f"INVALID_PTX: line {line_of(text, line)}: .*{named}"):
        Gpu().load(text, assemble=False)


@pytest.mark.parametrize(
    ("target", "version", "chip", "error"),
    [
        ("sm_80", "7.0", "sm_120", None),
        ("sm_100f", "8.8", "sm_103", None),
        ("sm_90", "8.8", "sm_89", "INVALID_PTX"),
        ("sm_90a", "8.8", "sm_100", "INVALID_PTX"),
        ("sm_100a", "8.8", "sm_103", "INVALID_PTX"),
        ("sm_100f", "8.8", "sm_120", "INVALID_PTX"),
        ("sm_120", "8.6", "sm_120", "INVALID_PTX"),
        ("sm_90", "9.1", "sm_90", "UNSUPPORTED_PTX_VERSION"),
    ],
)
def test_the_target_and_version_must_suit_the_device(target, version, chip, error):
    text = header(target, version) + entry("")
    assert bool(ptxas_errors(text, chip)) == bool(error)
    if error:
        with pytest.raises(CudaError, match=error):
            Gpu(chip).load(text, assemble=False)
    else:
        Gpu(chip).load(text).run("k", 1, 1, 0)


def test_a_module_cut_short_anywhere_is_refused():
    gpu, text = Gpu(), module(CORRECT["a flag between fences"])
    for end in range(text.index(".entry") + 1, text.rindex("}")):
        with pytest.raises(CudaError, match="INVALID_PTX: line"):
            gpu.load(text[:end], assemble=False)
