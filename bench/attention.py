"""Times the groups of attention."""

from dataclasses import replace

from bundled import bundled_finder
from cases import BUNDLED, CAUSAL, IN_BF16, OURS, PEAK, PREFILL, PYTORCH, READ, Batch, Group, Shape
from native import AttentionMatch
from peers import load_pytorch_libraries
from results import Result


def time_attention(group: Group, batch: Batch, dtype: str, shape: Shape, peers: set[str], seconds: float) -> Result:
    match = AttentionMatch(group.target, batch)
    problem = match.enter(OURS, dtype, shape, batch)
    for limit in {PEAK, READ}.intersection(group.contenders):
        match.enter_limit(limit)
    if BUNDLED in group.contenders:
        match.enter_bundled(BUNDLED, bundled_finder("attention", dtype))
    if IN_BF16 in group.contenders and dtype != "bf16":
        match.enter(IN_BF16, "bf16", shape, batch)
    causal = None
    if CAUSAL in group.contenders:
        causal = match.enter(CAUSAL, dtype, PREFILL._replace(depth=shape.depth), batch._replace(window=0))
    variants: list[str] = []
    notes: list[str] = []
    if PYTORCH in peers and PYTORCH in group.contenders:
        load_pytorch_libraries()
        from pytorch import enter_pytorch  # It is optional, and takes seconds to load.

        variants, notes = enter_pytorch(match, problem, dtype, shape)

    timings = match.play(seconds)
    if causal:
        as_many_pairs = timings[CAUSAL].seconds * problem.operations / causal.operations
        timings[CAUSAL] = replace(timings[CAUSAL], seconds=as_many_pairs)
    if variants:
        fastest = min(variants, key=lambda name: timings[name].seconds)
        timings[PYTORCH] = timings[fastest]
        notes.append(f"{PYTORCH}: {fastest}")
    return Result(group, dtype, shape, timings, problem.pack_bytes, "; ".join(notes), operations=problem.operations)
