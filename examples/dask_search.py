"""Finds the nearest rows of a corpus that is sharded over a Dask cluster, where each worker holds one pack.

    python examples/dask_search.py queries.npy corpus.npy --top-k 10 -o nearest.npy

It starts its own cluster on loopback. For several machines, give `Index` a client of yours, and a path that every
worker can read.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import numkong_jit as nk

Array = NDArray[Any]


def pack_shard(corpus: Path, begin: int, end: int, dtype: str) -> nk.PackedMatrix:
    """Each worker reads its own rows, so the corpus never passes through one process."""
    return nk.dots_pack(nk.astype(np.load(corpus, mmap_mode="r")[begin:end], dtype))


def search_shard(pack: nk.PackedMatrix, queries: Array, count: int) -> nk.Neighbors:
    """The queries stay in f32, however narrow the pack is."""
    return nk.top_k(nk.astype(queries, "f64" if pack.dtype == "f64" else "f32"), pack, count, metric="angulars")


class Index:
    def __init__(self, client: Any, corpus: Path, dtype: str) -> None:
        workers, rows = list(client.nthreads()), len(np.load(corpus, mmap_mode="r"))
        cuts = [rows * shard // len(workers) for shard in range(len(workers) + 1)]
        self.client = client
        # If a worker is lost, another may make its pack again. Unless told that the file can change, Dask would hand
        # over the packs of an earlier index.
        options = {"allow_other_workers": True, "pure": False}
        self.first_rows = cuts[:-1]
        self.packs = [
            client.submit(pack_shard, corpus, begin, end, dtype, workers=worker, **options)
            for worker, (begin, end) in zip(workers, itertools.pairwise(cuts), strict=True)
        ]

    def search(self, queries: Array, count: int) -> nk.Neighbors:
        """Rows and their angular distances, nearest first. Dask runs each search where its pack is."""
        searches = [self.client.submit(search_shard, pack, queries, count, pure=False) for pack in self.packs]
        found: list[nk.Neighbors] = self.client.gather(searches)
        return nk.merge_top_k(found, metric="angulars", offsets=self.first_rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .npy file for the rows that are found")
    parser.add_argument("--top-k", type=int, default=10)
    parser.add_argument("--dtype", default="bf16", help="what the packs hold, such as bf16, e4m3 or mxfp4")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    if min(options.top_k, options.workers) < 1:
        parser.error("--top-k and --workers must be at least 1")
    try:  # One row of each shows what is wrong with the files or the dtype, before a cluster has started.
        queries = np.load(options.queries)
        search_shard(pack_shard(options.corpus, 0, 1, options.dtype), queries[:1], 1)
    except (OSError, EOFError, IndexError, TypeError, ValueError) as error:
        parser.error(f"cannot search {options.corpus} for {options.queries}: {error}")

    # Dask serves its health checks over HTTP even with no dashboard, so that gets a free port of loopback too.
    cluster = LocalCluster(  # type: ignore[no-untyped-call]
        n_workers=options.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:  # type: ignore[no-untyped-call]
        index = Index(client, options.corpus.resolve(), options.dtype)
        rows = index.search(queries, options.top_k).indices
    np.save(options.output, rows)


if __name__ == "__main__":
    main()
