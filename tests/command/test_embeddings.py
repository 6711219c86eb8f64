"""Each token's ten nearest in a real table of word embeddings, against NumPy in float64."""

import numpy as np
import pytest
import safetensors.numpy
from driver import OPERANDS, top_k
from huggingface_hub import hf_hub_download
from numpy.testing import assert_array_equal

MODEL, TENSOR = "sentence-transformers/all-MiniLM-L6-v2", "embeddings.word_embeddings.weight"
PLACES, BLOCK = 10, 1024


def best_columns(scores):
    """Best first, with ties to the lower index."""
    bars = np.partition(scores, -PLACES, axis=1)[:, -PLACES]
    candidates = (np.flatnonzero(row >= bar) for row, bar in zip(scores, bars, strict=True))
    return np.array([c[np.argsort(-row[c], kind="stable")[:PLACES]] for row, c in zip(scores, candidates, strict=True)])


# Sums of f32 are in f64, and must give the same indices. Those of bf16 are in f32, whose rounding may swap a near tie.
@pytest.mark.parametrize(("dtype", "tolerance", "swaps_allowed"), [("f32", 1e-12, 0), ("bf16", 1e-5, 100)])
def test_ten_nearest_tokens(dtype, tolerance, swaps_allowed):
    path = hf_hub_download(MODEL, "model.safetensors")
    table = safetensors.numpy.load_file(path)[TENSOR].astype(OPERANDS[dtype]).astype(np.float64)
    assert table.shape == (30522, 384)
    indices, values = top_k(f"{path}:{TENSOR}", "--dtype", dtype, "--exclude-self", k=PLACES)
    assert_array_equal(np.diff(np.sort(indices)) > 0, True)

    swaps = 0
    for first in range(0, len(table), BLOCK):
        rows = slice(first, first + BLOCK)
        scores = table[rows] @ table.T
        np.fill_diagonal(scores[:, first:], -np.inf)
        best, chosen = (np.take_along_axis(scores, each, axis=1) for each in (best_columns(scores), indices[rows]))
        np.testing.assert_allclose(values[rows], chosen, rtol=0, atol=tolerance)
        np.testing.assert_allclose(chosen, best, rtol=0, atol=tolerance)
        swaps += np.count_nonzero(chosen != best)
    assert swaps <= swaps_allowed
