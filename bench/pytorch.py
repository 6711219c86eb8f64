"""PyTorch's scaled_dot_product_attention as a peer, called in each way that may be its fastest."""

import ctypes
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from cases import PYTORCH, Batch, Shape
from native import Attention, AttentionMatch

TYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}

Job = Callable[[], Sequence[Tensor]]


class Variant(NamedTuple):
    dtype: str
    folded: bool  # The heads that share keys are rows of one head. Otherwise it is told of them with enable_gqa.
    block: int  # Queries in each call, which gets only the keys that they see. 0 for a single call.

    def describe(self, batch: Batch) -> str:
        grouping = ["groups as rows" if self.folded else "enable_gqa"] * (batch.heads != batch.key_heads)
        return ", ".join([self.dtype, *grouping, *[f"{self.block} queries a call"] * (self.block > 0)])


def variants(dtype: str, shape: Shape, batch: Batch) -> Iterator[Variant]:
    # It has no windows, and computes every pair that a mask hides.
    blocks = (64, 256) if batch.window else (0, 256) if shape.rows > 256 else (0,)
    foldings = (False, True) if batch.heads != batch.key_heads else (False,)
    return itertools.starmap(Variant, itertools.product((dtype, "f32"), foldings, blocks))


def view(address: int, tokens: int, heads: int, depth: int, dtype: str = "f32") -> Tensor:
    """Our matrix, with PyTorch's order of dimensions."""
    memory = (ctypes.c_char * (tokens * heads * depth * TYPES[dtype].itemsize)).from_address(address)
    return torch.frombuffer(memory, dtype=TYPES[dtype]).view(1, tokens, heads, depth).transpose(1, 2)


def call_for(operands: Sequence[Tensor], rows: range, variant: Variant, batch: Batch, scale: float) -> partial[Tensor]:
    """The call for some of the queries. Everything else is done beforehand, the mask included."""
    queries, keys, values = operands
    positions = torch.arange(rows.start, rows.stop) + keys.shape[2] - queries.shape[2]
    first = max(int(positions[0]) - batch.window + 1, 0) if batch.window else 0
    seen = slice(first, max(int(positions[-1]), 0) + 1)
    ages = positions[:, None] - torch.arange(seen.start, seen.stop)
    hidden = (ages < 0) | (ages >= (batch.window or keys.shape[2]))
    own = queries[:, :, rows.start : rows.stop]
    is_causal = not (variant.folded or batch.window) and int(positions[0]) == 0
    if variant.folded:
        own = own.reshape(1, batch.key_heads, -1, own.shape[3])
        hidden = hidden.repeat(batch.heads // batch.key_heads, 1)
    mask = None
    if hidden.any() and not is_causal:
        mask = torch.zeros(hidden.shape, dtype=own.dtype).masked_fill(hidden, -torch.inf)
    return partial(
        scaled_dot_product_attention,
        *(own, keys[:, :, seen], values[:, :, seen], mask),
        is_causal=is_causal,
        scale=scale,
        enable_gqa=own.shape[1] != batch.key_heads,
    )


def joined(parts: Sequence[Tensor], heads: int) -> Tensor:
    return torch.cat([part.reshape(1, heads, -1, part.shape[3]) for part in parts], dim=2)


def job_for(tensors: Sequence[Tensor], variant: Variant, batch: Batch, scale: float) -> Job:
    """Given the output's gradient after the operands, it is the backward pass alone."""
    tensors = [tensor.to(TYPES[variant.dtype], memory_format=torch.contiguous_format, copy=True) for tensor in tensors]
    operands = [tensor.requires_grad_(batch.gradients) for tensor in tensors[:3]]
    count = operands[0].shape[2]
    step = variant.block or count
    blocks = (range(first, min(first + step, count)) for first in range(0, count, step))
    calls = [call_for(operands, rows, variant, batch, scale) for rows in blocks]
    if not batch.gradients:
        return lambda: [call() for call in calls]
    outputs = [call() for call in calls]
    given = [part.reshape(output.shape) for part, output in zip(tensors[3].split(step, dim=2), outputs, strict=True)]
    return partial(torch.autograd.grad, outputs, operands, given, retain_graph=True)


def seconds_of(job: Job) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def finalists(candidates: list[Variant], tensors: Sequence[Tensor], batch: Batch, scale: float) -> list[Variant]:
    """Those of the type that is faster on a quarter of the tokens. One that the processor lacks can take minutes."""
    part = [tensor[:, :, : max(tensor.shape[2] // 4, 1)] for tensor in tensors]
    trials = {variant.dtype: variant for variant in candidates}
    jobs = {dtype: job_for(part, variant, batch, scale) for dtype, variant in trials.items()}
    seconds = {dtype: min(seconds_of(job), seconds_of(job)) for dtype, job in jobs.items()}
    return [variant for variant in candidates if seconds[variant.dtype] < 1.5 * min(seconds.values())]


def enter_pytorch(match: AttentionMatch, problem: Attention, dtype: str, shape: Shape) -> tuple[list[str], list[str]]:
    """Returns the names of the variants that it entered, and a note for each that gave wrong values."""
    if dtype not in TYPES:
        return [], []
    torch.set_num_threads(1)
    batch = match.batch
    of_queries, of_keys = (shape.rows, batch.heads, shape.depth), (shape.columns, batch.key_heads, shape.depth)
    sizes = (of_queries, of_keys, of_keys)
    tensors = [view(address, *size, dtype) for address, size in zip(problem.operands, sizes, strict=True)]
    if batch.gradients:
        tensors.append(view(problem.output_gradient, *of_queries))

    entered, notes = [], []
    for variant in finalists(list(variants(dtype, shape, batch)), tensors, batch, problem.scale):
        job, name = job_for(tensors, variant, batch, problem.scale), variant.describe(batch)
        if batch.gradients:
            for address, size, gradient in zip(problem.gradients, sizes, job(), strict=True):
                view(address, *size).copy_(gradient)
        else:
            view(problem.output, *of_queries).copy_(joined(job(), batch.heads))
        if mistake := match.first_mistake():
            notes.append(f"{PYTORCH} in {name} is left out: {mistake}")
        else:
            match.enter_checked(name, job)
            entered.append(name)
    return entered, notes
