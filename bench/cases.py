"""What is timed, and the targets that it is held to. A new dtype, shape or target is a line in one of these tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Shape(NamedTuple):
    rows: int
    columns: int
    depth: int

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}x{self.depth}"


class Batch(NamedTuple):
    """One causal sequence of attention. Its shape is queries x keys x depth."""

    heads: int = 8
    key_heads: int = 8
    window: int = 0  # 0 for none.
    gradients: bool = False


class Dtype(NamedTuple):
    bits: int
    result: str  # Of a dot.
    # The least share of the limit, in percent.
    large: int
    few_rows: int
    stream: int
    block: int = 1

    def fit(self, shape: Shape) -> Shape:
        """Rounds the depth up, so that it splits no byte or block."""
        multiple = max(self.block, 8 // self.bits)
        return shape._replace(depth=-(-shape.depth // multiple) * multiple)


DTYPES = {
    "f64": Dtype(64, "f64", large=18, few_rows=18, stream=80),
    "f32": Dtype(32, "f64", large=90, few_rows=70, stream=80),
    "bf16": Dtype(16, "f32", large=92, few_rows=78, stream=85),
    "f16": Dtype(16, "f32", large=90, few_rows=78, stream=80),
    "i8": Dtype(8, "i32", large=90, few_rows=80, stream=85),
    "u8": Dtype(8, "u32", large=90, few_rows=80, stream=85),
    "e4m3": Dtype(8, "f32", large=88, few_rows=70, stream=75),
    "e5m2": Dtype(8, "f32", large=88, few_rows=70, stream=75),
    "mxfp8e4m3": Dtype(8, "f32", large=82, few_rows=60, stream=55, block=32),
    "mxfp8e5m2": Dtype(8, "f32", large=82, few_rows=60, stream=55, block=32),
    "e2m3": Dtype(8, "f32", large=88, few_rows=78, stream=80),
    "e3m2": Dtype(8, "f32", large=88, few_rows=70, stream=75),
    "mxfp6e2m3": Dtype(8, "f32", large=72, few_rows=62, stream=80, block=32),
    "mxfp6e3m2": Dtype(8, "f32", large=82, few_rows=60, stream=55, block=32),
    "i4": Dtype(4, "i32", large=88, few_rows=78, stream=80),
    "u4": Dtype(4, "u32", large=88, few_rows=78, stream=80),
    "e2m1": Dtype(4, "f32", large=88, few_rows=78, stream=80),
    "mxfp4": Dtype(4, "f32", large=72, few_rows=62, stream=80, block=32),
    "nvfp4": Dtype(4, "f32", large=55, few_rows=50, stream=70, block=16),
    "u1": Dtype(1, "u32", large=85, few_rows=80, stream=80),
}

# The contenders. native.cpp and peers.py know them by these names, and a distance's by its metric.
OURS, NO_WORKSPACE, SYMMETRIC = "numkong-jit", "no workspace", "symmetric"
BUNDLED = "from a bundle"
HANDLE = "handle"
SPATIALS, SETS = ("angulars", "euclideans"), ("hammings", "jaccards")
COMPILE, SLOWEST_COMPILE = "compile", "slowest compile"
TO_F32, FROM_F32 = "to f32", "from f32"
PEAK, READ, COPY = "peak", "read", "copy"
IN_BF16, CAUSAL = "in bf16", "causal prefill"
# For a distance, its metric follows a space.
ONEDNN, NUMKONG, NUMPY, PYTORCH = PEERS = "oneDNN", "NumKong", "NumPy", "PyTorch"
PRODUCT_PEERS = ONEDNN, NUMKONG, NUMPY
PLAIN_SHADER = "plain shader"

VULKAN = "vulkan"


@dataclass(frozen=True)
class Goal:
    """Compares two contenders: a speed in percent or a speedup, with a floor, or a ratio of times, with a ceiling."""

    heading: str
    subject: str
    reference: str
    kind: Literal["speed", "speedup", "time"]
    bounds: Mapping[str, float]  # By dtype. Where there is none, the figure is only reported.
    only_at: Shape | None = None  # The one shape that the bounds apply to.


@dataclass(frozen=True)
class Group:
    """One table of the report, with a row for each dtype and shape."""

    title: str
    shapes: Callable[[Dtype], list[Shape]]
    contenders: tuple[str, ...]  # The first is the one under test.
    goals: tuple[Goal, ...]
    seconds: float = 1  # For a row. Slow contenders take longer, since each gets three turns.
    unit: Literal["GOP/s", "GB/s of f32", "ns", "ms"] = "GOP/s"
    dtypes: tuple[str, ...] = tuple(DTYPES)
    target: str = "native"
    remark: str = ""
    batch: Batch | None = None  # Only attention has one.


def every_dtype(bound: float) -> dict[str, float]:
    return dict.fromkeys(DTYPES, bound)


def share_of(limit: str, bound: Callable[[Dtype], float]) -> Goal:
    return Goal(f"Of {limit}", OURS, limit, "speed", {name: bound(dtype) for name, dtype in DTYPES.items()})


CUBE, WIDE = Shape(1024, 1024, 1024), Shape(128, 10000, 768)
HALF_CUBE = Shape(512, 512, 512)
LEVEL_WITH_ONEDNN = Goal("Of oneDNN", OURS, ONEDNN, "speed", {"bf16": 97, "i8": 97})


NUMERIC = tuple(name for name in DTYPES if name != "u1")
BLOCK_SCALED = tuple(name for name, dtype in DTYPES.items() if dtype.block > 1)

PREFILL, MOST_HEAD_DEPTH = Shape(2048, 2048, 128), 2048
PREFILL_BOUNDS = {"bf16": 75, "f16": 78, "i8": 48, "e4m3": 65, **dict.fromkeys(BLOCK_SCALED, 65)}
OVER_PYTORCH = Goal("Speedup over PyTorch", OURS, PYTORCH, "speedup", {})


def of_compiled(bounds: Mapping[str, float]) -> tuple[Goal, ...]:
    return (Goal("Of the shape's own kernel", BUNDLED, OURS, "speed", bounds),)


def over_dots(metrics: tuple[str, ...], bound: float) -> tuple[Goal, ...]:
    return tuple(Goal(f"Time of {metric} over dots", metric, OURS, "time", every_dtype(bound)) for metric in metrics)


def with_numkong(metrics: tuple[str, ...]) -> tuple[str, ...]:
    return (*metrics, *(f"{NUMKONG} {metric}" for metric in metrics))


def in_products(bound: float) -> tuple[Goal, ...]:
    return (
        Goal("In products", COMPILE, OURS, "time", every_dtype(bound)),
        Goal("Slowest, in products", SLOWEST_COMPILE, OURS, "time", every_dtype(bound)),
    )


GROUPS = {
    "large": Group(
        "Large products",
        lambda _: [CUBE, WIDE],
        (OURS, PEAK, *PRODUCT_PEERS),
        (share_of(PEAK, lambda dtype: dtype.large), LEVEL_WITH_ONEDNN),
    ),
    "odd": Group(
        "Large products of odd sizes",
        lambda _: [Shape(1023, 1025, 1027), Shape(127, 9999, 771)],
        (OURS, PEAK, ONEDNN),
        (share_of(PEAK, lambda dtype: dtype.large), LEVEL_WITH_ONEDNN),
        seconds=0.6,
    ),
    "few": Group(
        "Few rows",
        lambda _: [Shape(16, 4096, 4096)],
        (OURS, PEAK, *PRODUCT_PEERS),
        (share_of(PEAK, lambda dtype: dtype.few_rows), LEVEL_WITH_ONEDNN),
    ),
    "row": Group(
        "One row",
        lambda _: [Shape(1, 4096, 4096)],
        (OURS, READ, *PRODUCT_PEERS),
        (Goal("Of read", OURS, READ, "speed", {}), LEVEL_WITH_ONEDNN),
        seconds=0.4,
    ),
    "stream": Group(
        "One row against a 256 MiB pack",
        lambda dtype: [Shape(1, (256 << 20) * 8 // (4096 * dtype.bits), 4096)],
        (OURS, READ, *PRODUCT_PEERS),
        (share_of(READ, lambda dtype: dtype.stream), LEVEL_WITH_ONEDNN),
    ),
    "small": Group(
        "A small product",
        lambda _: [Shape(32, 32, 64)],
        (OURS, PEAK, *PRODUCT_PEERS),
        (Goal("Time over oneDNN's", OURS, ONEDNN, "time", {"bf16": 0.5, "i8": 0.5}),),
        seconds=0.3,
        unit="ns",
    ),
    "handle": Group(
        "A tiny product through a handle",
        lambda _: [Shape(1, 16, 32)],
        (HANDLE, OURS),
        (Goal("Time over the verb's", HANDLE, OURS, "time", {}),),
        seconds=0.3,
        unit="ns",
        dtypes=("bf16", "i8", "mxfp4"),
    ),
    "spatials": Group(
        "Distances against dots",
        lambda _: [CUBE, WIDE],
        (OURS, *SPATIALS),
        over_dots(SPATIALS, 1.08),
        seconds=0.6,
        dtypes=NUMERIC,
    ),
    "beside": Group(
        "Distances beside NumKong",
        lambda _: [Shape(256, 256, 1024)],  # Some of its kernels take seconds at a large shape.
        with_numkong(SPATIALS),
        tuple(Goal(f"Speedup of {metric}", metric, f"{NUMKONG} {metric}", "speedup", {}) for metric in SPATIALS),
        seconds=0.4,
        dtypes=tuple(name for name in NUMERIC if DTYPES[name].block == 1 and name != "e2m1"),
    ),
    "sets": Group(
        "Distances of sets against dots",
        lambda _: [CUBE, WIDE],
        (OURS, *with_numkong(SETS)),
        over_dots(SETS, 1.3),
        dtypes=("u1",),
    ),
    "symmetric": Group(
        "Symmetric against packed",
        lambda _: [CUBE],
        (SYMMETRIC, OURS),
        (Goal("Time over packed", SYMMETRIC, OURS, "time", every_dtype(0.6)),),
        seconds=0.6,
        unit="ms",
    ),
    "workspace": Group(
        "With no workspace",
        lambda _: [CUBE, WIDE],
        (NO_WORKSPACE, OURS),
        (Goal("Of the speed with one", NO_WORKSPACE, OURS, "speed", every_dtype(90)),),
        seconds=0.4,
    ),
    "bundle": Group(
        "Large products from a bundle for every shape",
        lambda _: [CUBE, WIDE],
        (BUNDLED, OURS),
        of_compiled(every_dtype(95)),
        seconds=0.5,
    ),
    "bundle-few": Group(
        "Few rows from a bundle for every shape",
        lambda _: [Shape(16, 4096, 4096), Shape(1, 4096, 4096)],
        (BUNDLED, OURS),
        of_compiled({}),
        seconds=0.3,
        dtypes=("f32", "bf16", "i8", "e4m3", "i4", "mxfp4", "u1"),
    ),
    "casts": Group(
        "Casts, against a copy of the f32 side",
        lambda _: [Shape(1, 4096, 4096)],
        (FROM_F32, TO_F32, COPY),
        tuple(Goal(f"{cast.capitalize()}, of copy", cast, COPY, "speed", {}) for cast in (FROM_F32, TO_F32)),
        seconds=0.3,
        unit="GB/s of f32",
        dtypes=tuple(name for name in DTYPES if name != "f32"),
        remark="The matrix is B: columns x depth.",
    ),
    "haswell": Group(
        "Held to AVX2",
        lambda _: [CUBE, WIDE],
        (OURS, PEAK),
        (share_of(PEAK, lambda _: 80),),
        dtypes=("bf16", "f32"),
        target="haswell",
    ),
    "compile": Group(
        "Compile time, against one bf16 product of this shape",
        lambda _: [CUBE],
        (COMPILE, SLOWEST_COMPILE, OURS),
        in_products(10),
        unit="ms",
        dtypes=("f64", "f32", "bf16", "i8", "e4m3", "mxfp8e4m3", "i4", "nvfp4", "u1"),  # One of each kind.
    ),
    "prefill": Group(
        "Attention: causal prefill, 8 heads",
        lambda _: [PREFILL],
        (OURS, PEAK, PYTORCH),
        (Goal("Of peak", OURS, PEAK, "speed", PREFILL_BOUNDS), OVER_PYTORCH),
        dtypes=tuple(PREFILL_BOUNDS),
        remark="Shapes of attention are queries x keys x depth. The peak is bf16's, but f16 and i8 have their own.",
        batch=Batch(),
    ),
    "gradients": Group(
        "Attention: gradients of causal prefill, 8 heads",
        lambda _: [PREFILL],
        (OURS, PEAK, PYTORCH),
        (Goal("Of peak", OURS, PEAK, "speed", {"bf16": 62}), OVER_PYTORCH),
        dtypes=("bf16", "mxfp4"),
        batch=Batch(gradients=True),
    ),
    "decode": Group(
        "Attention: decode, 32 heads over 8",
        lambda _: [Shape(1, 65536, 128)],
        (OURS, READ, IN_BF16, PYTORCH),
        (
            Goal("Of read", OURS, READ, "speed", {"bf16": 78}),
            Goal("Time over bf16's", OURS, IN_BF16, "time", {"e4m3": 1, "mxfp4": 1}),
            OVER_PYTORCH,
        ),
        dtypes=("bf16", "e4m3", "mxfp4"),
        batch=Batch(heads=32),
    ),
    "window": Group(
        "Attention: a window of 512, 8 heads",
        lambda _: [Shape(16384, 16384, 128)],
        (OURS, CAUSAL, PYTORCH),
        (Goal("Time of a visible pair over causal prefill's", OURS, CAUSAL, "time", {}), OVER_PYTORCH),
        dtypes=("bf16",),
        batch=Batch(window=512),
    ),
    "bundle-prefill": Group(
        "Attention: causal prefill from a bundle for every shape",
        lambda _: [PREFILL],
        (BUNDLED, OURS),
        of_compiled(every_dtype(95)),
        dtypes=("bf16", "f16", "i8", "e4m3", "mxfp4"),
        batch=Batch(),
    ),
    "bundle-decode": Group(
        "Attention: decode from a bundle for every shape",
        lambda _: [Shape(1, 16384, 128)],
        (BUNDLED, OURS),
        of_compiled({}),
        seconds=0.5,
        dtypes=("bf16", "e4m3", "mxfp4"),
        batch=Batch(heads=32),
    ),
    "attention-compile": Group(
        f"Attention: compile time, against one bf16 product of {CUBE}",
        lambda _: [PREFILL],
        (COMPILE, SLOWEST_COMPILE, OURS),
        in_products(30),
        unit="ms",
        dtypes=("bf16", "i8", "nvfp4"),
        batch=Batch(),
    ),
    "vulkan": Group(
        "Vulkan, against one invocation for each cell",
        lambda _: [HALF_CUBE, Shape(1, 4096, 4096)],
        (OURS, PLAIN_SHADER),
        (Goal("Speedup", OURS, PLAIN_SHADER, "speedup", every_dtype(3), only_at=HALF_CUBE),),
        dtypes=("f32", "bf16", "f16", "i8", "u8"),  # Those that the plain shader reads.
        target=VULKAN,
        remark="Not pinned to a core. llvmpipe is lavapipe, a CPU emulation whose times say little of a real GPU.",
    ),
}

# Those of the chart: a group, and which of its shapes if it has several.
PANELS: list[tuple[str, Shape | None]] = [("large", CUBE), ("large", WIDE), ("few", None), ("stream", None)]
