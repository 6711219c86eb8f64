"""Times `numkong-jit run --top-k` beside NumPy: each token's ten nearest in a real table of word embeddings.

The command's time is the whole process, with reading, converting, compiling and writing. NumPy's starts with the table
in memory. They take turns, and each keeps its best.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

# Threads share out whole blocks, so that selection runs in parallel too. BLAS reads these as it loads.
os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", OMP_NUM_THREADS="1")

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

MODEL, TENSOR = "sentence-transformers/all-MiniLM-L6-v2", "embeddings.word_embeddings.weight"
PLACES = 10
BLOCKS = (128, 256, 512, 1024, 2048)

Indices = NDArray[np.int64]
Table = NDArray[np.floating]


def search_with_numpy(queries: Table, table: Table, block: int, threads: int) -> Indices:
    """`queries` are the first rows of `table`."""

    def search(first: int) -> Indices:
        scores = queries[first : first + block] @ table.T
        np.fill_diagonal(scores[:, first:], -np.inf)
        best = np.argpartition(scores, -PLACES, axis=1)[:, -PLACES:]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1), axis=1)

    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(search, range(0, len(queries), block))))


def search_with_command(command: Path, path: str, dtype: str, threads: int) -> Indices:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "nearest.npy"
        options = f"--dtype {dtype} --top-k {PLACES} --exclude-self --threads {threads}".split()
        result = subprocess.run(
            [command, "run", "dots", f"{path}:{TENSOR}", "-o", output, *options], capture_output=True, text=True
        )
        if result.returncode:
            sys.exit(result.stderr)
        return np.asarray(np.load(output))


def timed(search: Callable[[], Indices]) -> tuple[float, Indices]:
    start = time.perf_counter()
    indices = search()
    return time.perf_counter() - start, indices


def fastest_block(table: Table, threads: int) -> int:
    sample = table[: max(BLOCKS) * threads]
    return min(BLOCKS, key=lambda block: timed(partial(search_with_numpy, sample, table, block, threads))[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", type=Path, default=Path(__file__).resolve().parents[1] / "build/bin/numkong-jit")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    if not options.command.is_file():
        parser.error(f"{options.command} does not exist; build it, or pass --command")
    if min(options.threads, options.turns) < 1:
        parser.error("--threads and --turns are at least 1")

    path = hf_hub_download(MODEL, "model.safetensors")
    stored = load_file(path)[TENSOR]
    searches: dict[str, Callable[[], Indices]] = {}
    for table in (stored.astype(np.float64), stored):
        block = fastest_block(table, options.threads)
        name = f"NumPy {np.__version__} {table.dtype}, blocks of {block}"
        searches[name] = partial(search_with_numpy, table, table, block, options.threads)
    for dtype in ("f32", "f16", "bf16"):
        searches[f"numkong-jit {dtype}"] = partial(search_with_command, options.command, path, dtype, options.threads)

    turns = [[timed(search) for search in searches.values()] for _ in range(options.turns)]
    truth = turns[0][0][1]
    print(f"{MODEL}, {len(stored)} x {stored.shape[1]}, top {PLACES}, threads: {options.threads}\n")
    print("| Search | Seconds | Recall of the float64 answer |\n|---|--:|--:|")
    for name, results in zip(searches, zip(*turns, strict=True), strict=True):
        recall = (results[0][1][:, :, None] == truth[:, None, :]).sum() / truth.size
        print(f"| {name} | {min(seconds for seconds, _ in results):.2f} | {recall:.3%} |")


if __name__ == "__main__":
    main()
