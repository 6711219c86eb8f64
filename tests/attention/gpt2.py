"""distilgpt2 in PyTorch, far enough to see what passes through one layer's attention."""

import json
from pathlib import Path

import safetensors.numpy
import torch
from huggingface_hub import hf_hub_download
from torch.nn import functional

MODEL, LAYERS, HEADS, WIDTH = "distilbert/distilgpt2", 6, 12, 768


def tokens_of(text):
    """The longest entry of the vocabulary each time, which for plain English is close to the model's own merging."""
    vocabulary = json.loads(Path(hf_hub_download(MODEL, "vocab.json")).read_text())
    rest, tokens = " ".join(text.split()).replace(" ", "\N{LATIN CAPITAL LETTER G WITH DOT ABOVE}"), []
    while rest:
        piece = next(rest[:length] for length in range(20, 0, -1) if rest[:length] in vocabulary)
        tokens.append(vocabulary[piece])
        rest = rest.removeprefix(piece)
    return torch.tensor(tokens)


def attend(q, k, v):
    """Causal, over [tokens, WIDTH]."""
    heads = (each.view(len(each), HEADS, -1).transpose(0, 1) for each in (q, k, v))
    return functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(0, 1).reshape(q.shape)


def trace(text, layer):
    """That layer's queries, keys and values, the gradient of the loss at its attention's output, and the loss."""
    stored = safetensors.numpy.load_file(hf_hub_download(MODEL, "model.safetensors"))
    weights = {name.removeprefix("transformer."): torch.from_numpy(value) for name, value in stored.items()}

    def linear(name, x):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def normalised(name, x):
        return functional.layer_norm(x, [WIDTH], weights[f"{name}.weight"], weights[f"{name}.bias"])

    tokens = tokens_of(text)
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][: len(tokens)]
    for index in range(LAYERS):
        operands = linear(f"h.{index}.attn.c_attn", normalised(f"h.{index}.ln_1", x)).split(WIDTH, dim=1)
        output = attend(*operands)
        if index == layer:
            traced_operands, traced_output = operands, output.requires_grad_()
        x = x + linear(f"h.{index}.attn.c_proj", output)
        hidden = functional.gelu(linear(f"h.{index}.mlp.c_fc", normalised(f"h.{index}.ln_2", x)), approximate="tanh")
        x = x + linear(f"h.{index}.mlp.c_proj", hidden)
    loss = functional.cross_entropy(normalised("ln_f", x)[:-1] @ weights["wte.weight"].T, tokens[1:])
    loss.backward()
    return [each.numpy() for each in (*traced_operands, traced_output.grad)], loss.item()


def attention_and_gradients(q, k, v, d_output):
    """In f64, for one sequence."""
    operands = [torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in (q, k, v)]
    output = attend(*operands)
    output.backward(torch.tensor(d_output, dtype=torch.float64))
    return [each.numpy() for each in (output.detach(), *(operand.grad for operand in operands))]
