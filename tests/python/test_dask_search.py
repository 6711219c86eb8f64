import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from operands import metric_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_search.py"


def test_the_shards_find_what_one_search_would(rng, tmp_path):
    queries, corpus = (rng.normal(size=(rows, 96)).astype(ml_dtypes.bfloat16).astype("f4") for rows in (7, 301))
    np.save(tmp_path / "queries.npy", queries)
    np.save(tmp_path / "corpus.npy", corpus)
    command = [sys.executable, EXAMPLE, "queries.npy", "corpus.npy", "--top-k", "5", "-o", "nearest.npy"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    wanted = metric_of("angulars", queries.astype(float), corpus.astype(float)).argsort(axis=1)[:, :5]
    assert np.load(tmp_path / "nearest.npy").tolist() == wanted.tolist()


def test_files_that_disagree_are_refused_in_a_sentence(tmp_path):
    np.save(tmp_path / "queries.npy", np.ones((2, 8)))
    np.save(tmp_path / "corpus.npy", np.ones((5, 96)))
    command = [sys.executable, EXAMPLE, "queries.npy", "corpus.npy", "-o", "nearest.npy"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 2 and "a depth of 8, but must have the 96" in done.stderr
    assert not (tmp_path / "nearest.npy").exists()
