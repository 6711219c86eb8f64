"""Finds the lines of a text file that are nearest in meaning to each query, with all-MiniLM-L6-v2.

    python examples/semantic_search.py sentences.txt "how do I bake bread?" --dtype nvfp4

The model's products and attention are ours too. It needs huggingface_hub, safetensors and tokenizers 1.0.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from layers import Array, Checkpoint, Linear

import numkong_jit as nk

_BATCH, _MOST_TOKENS = 64, 256
_GELU = "y * (1 + erf(y * 0.70710678)) / 2"


class Encoder:
    """BERT over a ragged batch, so that no sentence is padded."""

    def __init__(self, model: str) -> None:
        self.checkpoint = checkpoint = Checkpoint(model, _MOST_TOKENS)

        def linear(name: str, activation: str = "y", out_dtype: str = "f32") -> Linear:
            weight, bias = checkpoint.weights[f"{name}.weight"], checkpoint.weights[f"{name}.bias"]
            return Linear(weight, bias, "bf16", activation, out_dtype)

        self.layers = [
            (
                name,
                [linear(f"{name}.attention.self.{part}", out_dtype="bf16") for part in ("query", "key", "value")],
                linear(f"{name}.attention.output.dense"),
                linear(f"{name}.intermediate.dense", _GELU, "bf16"),
                linear(f"{name}.output.dense"),
            )
            for name in (f"encoder.layer.{index}" for index in range(checkpoint.config["num_hidden_layers"]))
        ]

    def _normalise(self, name: str, x: Array) -> Array:
        return self.checkpoint.normalise(f"{name}.LayerNorm", x, self.checkpoint.config["layer_norm_eps"])

    def _embed_batch(self, texts: Sequence[str]) -> Array:
        tokens = [self.checkpoint.tokenizer.encode(text).ids for text in texts]
        offsets = np.cumsum([0, *map(len, tokens)])
        positions = np.concatenate([np.arange(len(each)) for each in tokens])
        lookups = {"word": np.concatenate(tokens), "position": positions, "token_type": np.zeros_like(positions)}
        tables = [self.checkpoint.weights[f"embeddings.{kind}_embeddings.weight"][at] for kind, at in lookups.items()]
        x = self._normalise("embeddings", np.sum(tables, axis=0))
        for name, projections, mix, widen, narrow in self.layers:
            heads = self.checkpoint.config["num_attention_heads"]
            queries, keys, values = (project(x).reshape(len(x), heads, -1) for project in projections)
            attended = nk.attention_packed(queries, nk.attention_pack(keys, values, key_offsets=offsets))
            x = self._normalise(f"{name}.attention.output", x + mix(attended.reshape(x.shape)))
            x = self._normalise(f"{name}.output", x + narrow(widen(x)))
        sums = np.add.reduceat(x, offsets[:-1])
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def embed(self, texts: Sequence[str]) -> Array:
        """Rows of unit length."""
        return np.vstack([self._embed_batch(texts[first : first + _BATCH]) for first in range(0, len(texts), _BATCH)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sentences", type=Path, help="a text file with one on each line")
    parser.add_argument("queries", nargs="+")
    parser.add_argument("--top-k", type=int, default=3)
    parser.add_argument("--dtype", default="nvfp4", choices=["bf16", "mxfp8e4m3", "mxfp6e2m3", "nvfp4", "mxfp4"])
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a name, or a folder")
    options = parser.parse_args()
    try:
        sentences = [line for line in options.sentences.read_text("utf-8-sig").splitlines() if line.strip()]
        encoder = Encoder(options.model)
    except (OSError, UnicodeError) as error:
        parser.error(str(error))
    if not sentences or options.top_k < 1:
        parser.error(f"{options.sentences} must have a sentence, and --top-k must be at least 1")

    # Only the corpus is quantised: the queries meet it in f32.
    corpus = nk.dots_pack(nk.astype(encoder.embed(sentences), options.dtype))
    found = nk.top_k(encoder.embed(options.queries), corpus, min(options.top_k, len(sentences)), metric="angulars")
    for query, indices, distances in zip(options.queries, *found, strict=True):
        print(query)
        for index, distance in zip(indices, distances, strict=True):
            print(f"  {1 - distance:.3f}  {sentences[index]}")


if __name__ == "__main__":
    main()
