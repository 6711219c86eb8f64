"""Times fused search beside the dots alone and beside faiss, and mixed operands beside the core's limits.

Run tools/test once before, for the package, and bench/run, which installs faiss and builds the library that times them
in turns. It takes 9 GB of memory.
"""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

from package import report, verdict

# isort: split
import numpy as np
from numpy.typing import NDArray

import numkong_jit as nk
from cases import CUBE, Shape
from native import Match, Turns
from page import table_row

Array = NDArray[Any]
Call = Callable[[], Any]

SEARCH, PLACES = Shape(128, 1_000_000, 384), 10
SAMPLE = 100  # The dots alone are timed on this fraction of the columns, so that their result stays in cache.
OVER_FAISS = {"f32": 1, "i8": 3}
MIXED = "mxfp4", "nvfp4", "i8", "e4m3"


def draw(rows: int, depth: int) -> Array:
    """Whole numbers that every contender holds, and sums, exactly."""
    return np.random.default_rng(rows).integers(-127, 128, (rows, depth), np.int8)


def play(turns: Turns, calls: dict[str, Call], seconds: float) -> dict[str, float]:
    for name, call in calls.items():
        turns.enter_checked(name, call)
    return {name: timing.seconds for name, timing in turns.play(seconds).items()}


def faiss_searches(queries: Array, corpus: Array) -> dict[str, Call]:
    if not find_spec("faiss"):
        return {}
    # Its own OpenBLAS is old, and takes a processor that it does not know for one with SSE3 alone.
    for capability, kernels in ("haswell", "Haswell"), ("skylake", "SkylakeX"):
        if capability in nk.devices():
            os.environ["OPENBLAS_CORETYPE"] = kernels
    import faiss

    faiss.omp_set_num_threads(1)
    as_bytes = faiss.ScalarQuantizer.QT_8bit_direct_signed
    indexes = {
        "IndexFlatIP": faiss.IndexFlatIP(SEARCH.depth),
        "IndexScalarQuantizer": faiss.IndexScalarQuantizer(SEARCH.depth, as_bytes, faiss.METRIC_INNER_PRODUCT),
    }
    for index in indexes.values():
        index.add(corpus.astype(np.float32))
    usual = faiss.cvar.distance_compute_blas_threshold

    def search(name: str, blas_threshold: int = usual) -> Any:
        faiss.cvar.distance_compute_blas_threshold = blas_threshold
        return indexes[name].search(queries.astype(np.float32), PLACES)

    # By default a batch of this size goes without BLAS, which is several times slower.
    return {name: partial(search, name) for name in indexes} | {"IndexFlatIP, BLAS": partial(search, "IndexFlatIP", 1)}


def searches(seconds: float) -> list[str]:
    queries, corpus = draw(SEARCH.rows, SEARCH.depth), draw(SEARCH.columns, SEARCH.depth)
    parts = (queries.astype(np.float32) @ part.T.astype(np.float32) for part in np.split(corpus, SAMPLE))
    truth = np.sort(np.hstack([np.partition(part, -PLACES)[:, -PLACES:] for part in parts]))[:, : -PLACES - 1 : -1]

    peers = faiss_searches(queries, corpus)
    calls, found = dict(peers), {name: call()[0] for name, call in peers.items()}
    for dtype in "f32", "bf16", "i8":
        a, b = nk.astype(queries, dtype), nk.astype(corpus, dtype)
        sum_dtype, sample = "f32" if dtype == "f32" else None, nk.dots_pack(b[: len(b) // SAMPLE])
        calls[dtype] = partial(nk.top_k, a, nk.dots_pack(b), PLACES, sum_dtype=sum_dtype)
        dots = partial(nk.dots_packed, a, sample, sum_dtype=sum_dtype)
        calls[f"{dtype} dots"], found[dtype] = partial(dots, out=dots()), calls[dtype]().values
    for name, values in found.items():
        if not np.array_equal(values, truth):
            sys.exit(f"the search of {name} differs from NumPy's")

    times = play(Turns(), calls, seconds)
    lines = [
        table_row([f"Top {PLACES} of {SEARCH}", "ms", "Time over the dots'", "Target", "Speedup over faiss", "Target"]),
        "|---|--:|--:|---|--:|---|",
    ]
    for name in found:
        cells = [""] * 4
        if name not in peers:
            over_dots = times[name] / times[f"{name} dots"] / SAMPLE
            cells[:2] = f"{over_dots:.2f}", verdict(over_dots, 1.1, "g", is_ceiling=True)
        if peers and name not in peers:
            speedup = min(times[peer] for peer in peers) / times[name]
            cells[2:] = f"{speedup:.2f}", verdict(speedup, OVER_FAISS.get(name), "g")
        lines.append(table_row([f"faiss {name}" if name in peers else name, f"{times[name] * 1e3:.0f}", *cells]))
    return lines


def product(match: Match, rows_dtype: str, dtype: str, shape: Shape, sum_dtype: str | None = None) -> Call:
    """Its first columns are checked. Its result has memory of the kind that the other benchmarks give theirs."""
    a = nk.astype(draw(shape.rows, shape.depth), rows_dtype)
    b = nk.astype(draw(shape.columns, shape.depth), dtype)
    multiply = partial(nk.dots_packed, a, nk.dots_pack(b), sum_dtype=sum_dtype)
    out, wanted = multiply(), nk.astype(a, "f64") @ nk.astype(b[:256], "f64").T
    if not np.allclose(out[:, :256], wanted, rtol=0, atol=1e-5 * np.abs(wanted).max()):
        sys.exit(f"{rows_dtype} by {dtype} differs from NumPy's")
    memory = (ctypes.c_uint8 * out.nbytes).from_address(match.lend(out.nbytes))
    return partial(multiply, out=np.ctypeslib.as_array(memory).view(out.dtype).reshape(out.shape))


def beside_limits(seconds: float) -> Iterator[str]:
    yield table_row(["Rows by pack", "Shape", "GOP/s", "Compared with", "Share", "Target"])
    yield "|---|---|--:|---|--:|---|"

    def row(name: str, shape: Shape, times: dict[str, float], limit: str, target: float | None) -> str:
        share, speed = times[limit] / times["ours"], 2e-9 * np.prod(shape) / times["ours"]
        return table_row([name, str(shape), f"{speed:.1f}", limit, f"{share:.0%}", verdict(share, target, ".0%")])

    for dtype in MIXED:
        stream = Shape(1, (256 << 20) // (2048 if dtype.endswith("fp4") else 4096), 4096)
        for limit, limit_dtype, shape, target in ("read", dtype, stream, 0.6), ("peak", "bf16", CUBE, 0.85):
            match = Match(limit_dtype, shape, "native", symmetric=False)
            match.enter(limit)
            times = play(match, {"ours": product(match, "bf16", dtype, shape)}, seconds)
            yield row(f"bf16 by {dtype}", shape, times, limit, target if dtype == "mxfp4" else None)
    match = Match("f32", CUBE, "native", symmetric=False)
    calls = {"ours": product(match, "f32", "f32", CUBE, "f32"), "the sum in f64": product(match, "f32", "f32", CUBE)}
    yield row("f32, summed in f32", CUBE, play(match, calls, seconds), "the sum in f64", 2)


if __name__ == "__main__":
    report(
        "bench/search.py",
        __doc__,
        ["## Search and mixed operands", "On one core. The speedup is over the fastest of faiss's rows."],
        lambda seconds: (searches(seconds), beside_limits(seconds)),
    )
