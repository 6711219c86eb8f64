"""Both passes against PyTorch, on the queries, keys, values and output gradient of a layer of distilgpt2."""

import os
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
import reference
from batches import CAUSAL, DTYPES, GRADIENT_DTYPES, I8, Batch, Keys, offsets_of
from calls import Attender
from checks import assert_within
from device import VULKAN
from formats import NVFP4, encode, exact_values_of, tensor_scale_of

pytestmark = pytest.mark.model

LAYER, HEADS, DEPTH = 3, 12, 64
TEXTS = [
    """The ferry left the island at six every morning, and for thirty years the same woman sold the tickets. She knew
    which passengers would be late, which would ask about the weather, and which had forgotten their money again. In
    winter there were days when nobody came at all, and she sat by the stove and read the newspaper from the day before.
    When the council voted to build a bridge, most people in the village were glad. The school would get more teachers,
    the doctor could come at night, and the fish would reach the market while it was still fresh. The woman who sold the
    tickets said nothing. On the day that the bridge opened, she put on her best coat, walked across it to the mainland,
    bought a cup of coffee, and walked back. Then she went down to the harbour, unlocked the office, and waited for the
    six o'clock ferry, because there was one old man who had said that he would never trust a road over water.""",
    """To make the soup, cut two onions and a carrot into small pieces and cook them slowly in butter. Add the beans,
    cover them with water, and leave the pot on a low heat for an hour. Add the salt at the end, and serve the soup with
    bread.""",
]


@pytest.fixture(scope="module")
def gpt2():
    if not find_spec("torch"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PyTorch is missing: run tools/setup torch")
    import gpt2

    return gpt2


@pytest.fixture(scope="module")
def traces(gpt2):
    """The offsets of the texts, and the four matrices."""
    matrices, losses = zip(*(gpt2.trace(text, LAYER) for text in TEXTS), strict=True)
    assert max(losses) < 4.5, "the model does not predict English, so it is wired wrongly"
    return offsets_of([len(each[0]) for each in matrices]), *map(np.vstack, zip(*matrices, strict=True))


def quantised(format, values):
    """The matrix, and the factor that the caller has to keep."""
    factor = float(np.abs(values).max()) / 127 if format is I8 else 1
    return encode(format, values / factor, tensor_scale_of(values) if format is NVFP4 else None), factor


@pytest.mark.dtypes(DTYPES)
def test_a_layer_of_distilgpt2(gpt2, traces, format):
    offsets, *operands, d_output = traces
    (q, q_factor), (k, k_factor), (v, _) = (quantised(format, each) for each in operands)
    batch = Batch(Keys(HEADS, offsets, None, k, v), HEADS, offsets, q, q_factor * k_factor / DEPTH**0.5, CAUSAL)

    inputs = exact_values_of(q) * q_factor, exact_values_of(k) * k_factor, exact_values_of(v), d_output
    by_text = [gpt2.attention_and_gradients(*(each[rows] for each in inputs)) for rows in batch.keys.slots]
    wanted = [np.vstack(each).reshape(-1, HEADS, DEPTH) for each in zip(*by_text, strict=True)]

    device, d_output = (
        Attender(VULKAN if os.environ["NKJIT_TEST_GROUP"] == "vulkan" else 2**48 - 1),
        d_output.reshape(-1, HEADS, DEPTH),
    )
    forward = device.forward(batch)
    results, truths = [forward[0]], [reference.forward(batch)[0]]
    if format.name in GRADIENT_DTYPES:
        results += device.gradients(batch, forward, d_output)
        truths += reference.gradients(batch, d_output)

    print(f"\n{format}, {batch.tokens} tokens; the largest error over the largest magnitude:", end="")
    for name, cells, truth, values in zip(["output", "dQ", "dK", "dV"], results, truths, wanted, strict=False):
        print(f" {name} {np.abs(cells - values).max() / np.abs(values).max():.1e}", end="")
        assert_within(name, cells, replace(truth, values=values))
        np.testing.assert_allclose(truth.values, values, rtol=0, atol=1e-6 * np.abs(values).max())
    device.free_all()
