"""What the tests of the matrix instructions share: element formats, a reference for the sums, and pieces of PTX."""

import functools
import math
import re
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from stand_in import CudaError, Gpu

# The NumPy type and the bits of each.
FORMATS = {
    "f64": (np.float64, 64),
    "f32": (np.float32, 32),
    "tf32": (np.float32, 32),
    "f16": (np.float16, 16),
    "bf16": (ml_dtypes.bfloat16, 16),
    "e4m3": (ml_dtypes.float8_e4m3fn, 8),
    "e5m2": (ml_dtypes.float8_e5m2, 8),
    "e3m2": (ml_dtypes.float6_e3m2fn, 6),
    "e2m3": (ml_dtypes.float6_e2m3fn, 6),
    "e2m1": (ml_dtypes.float4_e2m1fn, 4),
    "ue8m0": (ml_dtypes.float8_e8m0fnu, 8),
    "ue4m3": (ml_dtypes.float8_e4m3fn, 8),
    "s32": (np.int32, 32),
    "s8": (np.int8, 8),
    "u8": (np.uint8, 8),
    "s4": (np.int8, 4),
    "u4": (np.uint8, 4),
    "b1": (np.uint8, 1),
}


def bits_of(name: str) -> int:
    return FORMATS[name][1]


def draw(seed: int, name: str, *shape: int) -> np.ndarray:
    """Values whose products every tensor core sums exactly."""
    rng = np.random.default_rng(seed)
    if name.startswith("ue"):
        return rng.choice([0.5, 1, 2, 4] if name == "ue8m0" else [0.5, 0.75, 1.25, 3], shape)
    if not np.issubdtype(FORMATS[name][0], np.integer):
        return rng.choice([0, 0.5, 1, 1.5, 2, 3], shape) * rng.choice([-1, 1], shape)
    count = 1 << min(bits_of(name), 16)
    return rng.integers(count, size=shape).astype(float) - (count // 2 if name[0] == "s" else 0)


def encode(values: np.ndarray, name: str, slot: int = 0, shift: int = 0) -> np.ndarray:
    """The bytes of each row, with an element in each `slot` bits."""
    kind, bits = FORMATS[name]
    patterns = np.ascontiguousarray(values.astype(kind)).view(np.uint8)
    if bits >= 8:
        return patterns
    spread = np.unpackbits((patterns << shift)[..., None], axis=-1, count=slot or bits, bitorder="little")
    return np.packbits(spread.reshape(*values.shape[:-1], -1), axis=-1, bitorder="little")


def aligned_sum(a, b, c: float, name: str, kept: int, result: int) -> float:
    """One pass of a tensor core's adder in exact arithmetic: cut at `kept` bits below the greatest exponent."""

    def exponent(value, of):
        return max(math.frexp(value)[1] - 1, ml_dtypes.finfo(FORMATS[of][0]).minexp)

    def cut(value, place):
        return math.trunc(value / Fraction(2) ** place) * Fraction(2) ** place

    top = max(
        [exponent(x, name) + exponent(y, name) for x, y in zip(a, b, strict=True) if x * y] + [exponent(c, "f32")]
    )
    total = sum(cut(Fraction(term), top - kept) for term in [c, *(a * b)])
    return float(cut(total, exponent(total, "f32") - result))


def draw_widely(seed: int, name: str, *shape: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) * 2.0 ** rng.integers(-7, 5, shape)).astype(FORMATS[name][0]).astype(float)


def vector(name: str, count: int) -> str:
    return "{" + ", ".join(f"%{name}{i}" for i in range(count)) + "}"


def move(verb: str, name: str, count: int, array: int, bits: int = 32) -> str:
    """Loads or stores registers, which lie thread after thread in an array."""
    size = bits // 8
    lines = [f"mad.wide.u32 %at, %thread, {count * size}, %array{array};"]
    for i in range(count):
        operands = [f"%{name}{i}", f"[%at+{i * size}]"]
        lines.append(f"{verb}.global.b{bits} {', '.join(operands if verb == 'ld' else operands[::-1])};")
    return "\n".join(lines)


def fill_shared(array: int, size: int, threads: int) -> str:
    return f"""
        shl.b32 %r0, %thread, 4;
    FILL:
        mad.wide.u32 %at, %r0, 1, %array{array};
        ld.global.v4.b32 {{%r2, %r3, %r4, %r5}}, [%at];
        add.u32 %r1, %shared, %r0;
        st.shared.v4.b32 [%r1], {{%r2, %r3, %r4, %r5}};
        add.u32 %r0, %r0, {threads * 16};
        setp.lt.u32 %p0, %r0, {size};
        @%p0 bra FILL;"""


def wait_for(barrier: str, parity: str | int) -> str:
    return f"{{\nAGAIN: mbarrier.try_wait.parity.shared::cta.b64 %p0, [{barrier}], {parity};\n@!%p0 bra AGAIN;\n}}"


def module(target: str, body: str, bits: int = 32) -> str:
    """A kernel of five arrays, with dynamic shared memory and some mbarriers. `bits` is for %a, %b and %d."""
    return f"""
    .version 8.8
    .target {target}
    .address_size 64
    .extern .shared .align 1024 .b8 memory[];
    .visible .entry test({", ".join(f".param .u64 array{i}" for i in range(5))}) .maxnreg 168 {{
        .shared .align 8 .b64 barriers[8];
        .reg .b{bits} %a<16>, %b<8>, %d<64>;
        .reg .b32 %r<16>, %thread, %lane, %shared, %barriers;
        .reg .b64 %array<5>, %w<4>, %at, %base;
        .reg .pred %p<4>, %first;
        {" ".join(f"ld.param.u64 %array{i}, [array{i}];" for i in range(5))}
        mov.u32 %thread, %tid.x;
        and.b32 %lane, %thread, 31;
        setp.eq.u32 %first, %thread, 0;
        mov.u32 %shared, memory;
        mov.u32 %barriers, barriers;
        cvt.u64.u32 %base, %shared;
        shr.u64 %base, %base, 4;
        {body}
        ret;
    }}"""


@functools.cache
def load(target: str, body: str, bits: int = 32):
    return Gpu(target.rstrip("af")).load(module(target, body, bits))


def run(target: str, body: str, threads: int, *arrays: np.ndarray, bits: int = 32, shared: int = 40 << 10) -> None:
    unused = [np.uint64(0)] * (5 - len(arrays))
    load(target, body, bits).run("test", 1, threads, *arrays, *unused, shared=shared)


def planted(body: str, old: str, new: str = "") -> str:
    assert old in body
    return body.replace(old, new)


def assert_reports(pattern: str, action, *arguments, **options) -> None:
    with pytest.raises(CudaError) as caught:
        action(*arguments, **options)
    assert re.search(pattern, caught.value.log), caught.value.log
