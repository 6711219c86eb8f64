"""What the examples of language models share: a model's files, and its two kinds of layer."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

import numkong_jit as nk

Array = NDArray[Any]


class Checkpoint:
    def __init__(self, model: str, most_tokens: int | None = None) -> None:
        """`model` is a folder, or a name on Hugging Face. Texts are cut to `most_tokens`."""

        def find(name: str) -> str:
            return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)

        self.config = json.loads(Path(find("config.json")).read_text())
        tokenizer = Tokenizer.from_file(find("tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(most_tokens) if most_tokens else None
        self.tokenizer = tokenizer.compile()
        stored = load_file(find("model.safetensors"))
        self.weights = {name.removeprefix("transformer."): value for name, value in stored.items()}

    def normalise(self, name: str, x: Array, epsilon: float) -> Array:
        centred = x - x.mean(axis=1, keepdims=True)
        scaled = centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + epsilon)
        return np.asarray(scaled * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"])


class Linear:
    """bf16 rows against weights of `dtype`, with the bias and any activation fused into the product."""

    def __init__(self, weight: Array, bias: Array, dtype: str, activation: str = "y", out_dtype: str = "f32") -> None:
        self.pack, self.out_dtype = nk.dots_pack(nk.astype(weight, dtype)), out_dtype
        self.epilogue = nk.Epilogue(f"y = x + bias; {activation}", {"bias": bias})

    def __call__(self, x: Array) -> Array:
        return nk.dots_packed(nk.astype(x, "bf16"), self.pack, epilogue=self.epilogue, out_dtype=self.out_dtype)
