"""Every verb, dtype and target gives code or a message, and never ends the process. Nothing here is run.

The long tests share the kernels out among the CPU's targets. With --exhaustive each target takes them all.
"""

import itertools
from pathlib import Path

import pytest
from bundles import bundle, refuse_bundle, table
from driver import cpu_targets
from formats import DTYPES, PAIRS
from tensors import ATTENTION_DTYPES, GRADIENT_DTYPES
from test_spirv import DEVICES

WORKING, NIBBLES = ["f32", "bf16"], ["e2m1", "i4", "u4", "nvfp4", "mxfp4"]
CASTS = [pair for pair in itertools.product(DTYPES, DTYPES) if {*pair} & {*WORKING}] + [
    (each, each) for each in NIBBLES
]

# Each is a verb, a dtype and, for a cast, the dtype that it writes.
KERNELS = [
    *(("dots_pack", dtype) for dtype in DTYPES),
    *((f"{metric}_{form}", dtype) for metric, dtype in PAIRS for form in ("packed", "symmetric", "top_k")),
    *itertools.product(["attention_pack", "attention_append", "attention_packed"], ATTENTION_DTYPES),
    *(("attention_packed_gradients", dtype) for dtype in GRADIENT_DTYPES),
    *(("attention_rope", dtype) for dtype in ("f32", "bf16", "e4m3")),
    *(("cast", *pair) for pair in CASTS),
    *(("swapped_cast", *pair) for pair in CASTS if {*pair} & {*NIBBLES}),
    *(("tensor_scale", dtype, "nvfp4") for dtype in WORKING),
]
ROWS = [*(f"rows={count}" for count in range(1, 7)), ""]
VERBS = sorted({verb for verb, *_ in KERNELS})
PLACES = {target: f"target={target}" for target in cpu_targets()} | {
    device: f"target=vulkan device={','.join(DEVICES[device])}" for device in ("least with f64", "like NVIDIA")
}


def line_of(verb, dtype, to=None):
    return f"verb={verb} dtype={dtype}" + (f" to={to}" if to else "")


def check(place, kernels):
    """A packed verb has seven kernels, so its classes of rows take turns."""
    turns = itertools.islice(itertools.cycle(ROWS), list(PLACES).index(place), None)
    lines = (
        f"{line_of(*each)} {PLACES[place]} {next(turns) if each[0].endswith(('_packed', '_k')) else ''}"
        for each in kernels
    )
    Path("m.txt").write_text("\n".join(lines))
    made = bundle("--manifest m.txt")
    assert table(made, "verb", "dtype", "to") == {" ".join(kernel) for kernel in kernels}
    assert all(kernel.code and kernel.launches for kernel in made)


def share_of(place, things, sharers):
    """The CPU's targets have one lowering between them, so they take turns. Vulkan has its own."""
    return things if "vulkan" in PLACES[place] else things[list(PLACES).index(place) % sharers :: sharers]


@pytest.mark.parametrize("place", PLACES)
def test_some_verbs_on_each_target(place):
    """Dtypes take turns too."""
    turn = list(PLACES).index(place)
    choices = ([kernel for kernel in KERNELS if kernel[0] == verb] for verb in share_of(place, VERBS, 7))
    check(place, [kernels[(5 * turn + 3 * index) % len(kernels)] for index, kernels in enumerate(choices)])


@pytest.mark.full
@pytest.mark.parametrize("place", PLACES)
def test_each_verb_and_dtype(place, request):
    check(place, KERNELS if request.config.getoption("exhaustive") else share_of(place, KERNELS, 13))


def test_all_stands_for_each_verb_or_dtype():
    made = bundle("--verb all --dtype u1 --shape 1x1x8")
    inputs = {f"cast {held} f32" for held in ("f64", "f16", "bf16", "i8", "u8")}
    assert table(made, "verb", "dtype", "to") - inputs == {" ".join(kernel) for kernel in KERNELS if "u1" in kernel}
    assert table(bundle("--verb dots_pack --dtype all"), "dtype") == set(DTYPES)


def test_all_others_get_a_message():
    every = [(verb, dtype) for verb in VERBS for dtype in DTYPES if "cast" not in verb and verb != "tensor_scale"]
    every += itertools.product(["cast", "swapped_cast", "tensor_scale"], DTYPES, DTYPES)
    lines = [f"{line_of(*kernel)} target=all" for kernel in sorted({*every} - {*KERNELS})]
    for first in range(0, len(lines), 10):
        Path("m.txt").write_text("\n".join(some := lines[first : first + 10]))
        assert refuse_bundle("--manifest m.txt").count("numkong-jit: m.txt:") == len(some)
