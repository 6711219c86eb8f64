"""Continues a text with distilgpt2, whose products and growing attention cache are ours.

    python examples/greedy_decoding.py "The ferry left the island" --weights mxfp4 --compare

It needs huggingface_hub, safetensors and tokenizers 1.0, and for --compare PyTorch.
"""

import argparse
import time
from collections.abc import Sequence

import numpy as np
from layers import Array, Checkpoint, Linear

import numkong_jit as nk

_GELU = "y * (1 + tanh(0.7978845608 * (y + 0.044715 * y * y * y))) / 2"


class Decoder:
    """GPT-2 for one sequence. The head, which is the table of embeddings, stays in bf16."""

    def __init__(self, checkpoint: Checkpoint, dtype: str, cache_dtype: str) -> None:
        config, weights = checkpoint.config, checkpoint.weights
        self.checkpoint, self.length = checkpoint, 0
        self.table = np.asarray(nk.astype(weights["wte.weight"], "bf16"))
        self.head = nk.dots_pack(self.table)

        def linear(name: str, activation: str = "y", out_dtype: str = "f32") -> Linear:
            return Linear(weights[f"{name}.weight"].T, weights[f"{name}.bias"], dtype, activation, out_dtype)

        heads, capacity = config["n_head"], config["n_positions"]
        self.layers = [
            (
                name,
                nk.attention_cache(cache_dtype, heads=heads, depth=config["n_embd"] // heads, capacity=capacity),
                linear(f"{name}.attn.c_attn", out_dtype="bf16"),
                linear(f"{name}.attn.c_proj"),
                linear(f"{name}.mlp.c_fc", _GELU, "bf16"),
                linear(f"{name}.mlp.c_proj"),
            )
            for name in (f"h.{index}" for index in range(config["n_layer"]))
        ]

    def _normalise(self, name: str, x: Array) -> Array:
        return self.checkpoint.normalise(name, x, self.checkpoint.config["layer_norm_epsilon"])

    def feed(self, tokens: Sequence[int]) -> Array:
        """The logits of the token that follows these."""
        weights, count = self.checkpoint.weights, len(tokens)
        x = self.table[list(tokens)].astype(np.float32) + weights["wpe.weight"][self.length : self.length + count]
        self.length += count
        for name, cache, project, mix, widen, narrow in self.layers:
            projected = project(self._normalise(f"{name}.ln_1", x)).reshape(count, 3, cache.heads, cache.depth)
            cache.append(nk.astype(projected[:, 1], cache.dtype), nk.astype(projected[:, 2], cache.dtype))
            attended = nk.attention_packed(projected[:, 0], cache, query_offsets=[0, count], causal=True)
            x = x + mix(attended.reshape(x.shape))
            x = x + narrow(widen(self._normalise(f"{name}.ln_2", x)))
        return np.asarray(nk.dots_packed(self._normalise("ln_f", x[-1:]), self.head)[0])


def pytorch_logits(checkpoint: Checkpoint, dtype: str, tokens: Sequence[int], precision: str) -> Array:
    """After each token, with the weights that `dtype` holds, and with all arithmetic in `precision`."""
    import torch
    from torch.nn import functional

    def rounded(name: str, value: Array) -> Array:
        if value.ndim != 2 or name == "wpe.weight":
            return value
        return nk.astype(nk.astype(value, "bf16") if name == "wte.weight" else nk.astype(value.T, dtype), "f32")

    config = checkpoint.config
    weights = {
        name: torch.tensor(rounded(name, value), dtype=getattr(torch, precision))
        for name, value in checkpoint.weights.items()
    }

    def linear(name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def normalise(name: str, x: torch.Tensor) -> torch.Tensor:
        gain, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return functional.layer_norm(x, gain.shape, gain, bias, config["layer_norm_epsilon"])

    x = weights["wte.weight"][list(tokens)] + weights["wpe.weight"][: len(tokens)]
    for name in (f"h.{index}" for index in range(config["n_layer"])):
        projected = linear(f"{name}.attn.c_attn", normalise(f"{name}.ln_1", x)).view(len(x), 3, config["n_head"], -1)
        attended = functional.scaled_dot_product_attention(*projected.permute(1, 2, 0, 3), is_causal=True)
        x = x + linear(f"{name}.attn.c_proj", attended.transpose(0, 1).reshape(x.shape))
        hidden = functional.gelu(linear(f"{name}.mlp.c_fc", normalise(f"{name}.ln_2", x)), approximate="tanh")
        x = x + linear(f"{name}.mlp.c_proj", hidden)
    return np.asarray((normalise("ln_f", x) @ weights["wte.weight"].T).float().numpy())


def describe_gap(first: Array, second: Array) -> str:
    alike = np.count_nonzero(first.argmax(axis=1) == second.argmax(axis=1))
    return f"logits differ by at most {np.abs(first - second).max():.3f}, and {alike} of {len(first)} choices agree"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=32, help="how many to add")
    parser.add_argument("--weights", default="bf16", choices=["bf16", "mxfp8e4m3", "mxfp6e2m3", "nvfp4", "mxfp4"])
    parser.add_argument("--cache", default="bf16", choices=["bf16", "e4m3", "mxfp8e4m3", "mxfp4"])
    parser.add_argument("--compare", action="store_true", help="compare every step's logits with PyTorch's")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name, or a folder")
    options = parser.parse_args()
    try:
        checkpoint = Checkpoint(options.model)
    except OSError as error:
        parser.error(str(error))
    tokens, room = list(checkpoint.tokenizer.encode(options.prompt).ids), checkpoint.config["n_positions"]
    if not tokens or not 1 <= options.tokens <= room - len(tokens):
        parser.error(f"the prompt and --tokens must each have a token, and together at most {room}")

    decoder, logits, seconds = Decoder(checkpoint, options.weights, options.cache), [], []
    for _ in range(options.tokens):
        start = time.perf_counter()
        logits.append(decoder.feed(tokens[decoder.length :]))
        tokens.append(int(logits[-1].argmax()))
        seconds.append(time.perf_counter() - start)
    print(checkpoint.tokenizer.decode(tokens))
    print(f"The median token took {np.median(seconds) * 1e3:.1f} ms.")

    if options.compare:
        exact, short = (
            pytorch_logits(checkpoint, options.weights, tokens[:-1], precision)[-options.tokens :]
            for precision in ("float32", "bfloat16")
        )
        print(f"Ours and PyTorch's in f32: {describe_gap(np.array(logits), exact)}.")
        print(f"Ours and PyTorch's in bf16: {describe_gap(np.array(logits), short)}.")
        print(f"PyTorch's in bf16 and in f32: {describe_gap(short, exact)}.")


if __name__ == "__main__":
    main()
