"""Each capability's kernels, on the least processor that has it. Whatever is sampled goes by turns among them."""

import pytest
from emulate import DTYPES, FAMILIES, METRICS, lines_for, make_bundle, passes, serves
from processors import PROCESSORS

each_processor = pytest.mark.parametrize(
    "processor", PROCESSORS, ids=lambda processor: f"{processor.architecture}-{processor.capability}"
)
# x * c + r, which the runner checks.
EPILOGUE = "epilogue:2/dense.f32/dense.f32/multiply:0:1/repeated.f32/add:2:3"
PRODUCTS = [verb for metric in METRICS for verb in FAMILIES[metric]]


def by_turn(choices, turn):
    return choices[turn % len(choices)]


def served(verb, dtypes):
    return [dtype for dtype in dtypes if serves(verb, dtype)]


def one_product_each(dtypes, turn):
    verbs = [[verb for verb in PRODUCTS if serves(verb, dtype)] for dtype in dtypes]
    return [line for at, dtype in enumerate(dtypes) for line in lines_for(by_turn(verbs[at], turn + at), [dtype])]


def check(processor, folder, lines, lengths):
    bundle = make_bundle(folder / "kernels.bundle", processor.capability, lines)
    for bits in lengths:
        assert passes(processor, bits, bundle, ["verify", "edges"])


@each_processor
def test_its_own_instructions_at_each_length(processor, tmp_path):
    turn, own = PROCESSORS.index(processor), processor.dtypes.split(",")
    attended = served("attention_packed", own) or [by_turn(served("attention_packed", DTYPES), turn)]
    lines = [
        *lines_for("dots", own[:1], rows=[1]),
        *one_product_each([*own[1:], by_turn(DTYPES, turn)], turn),
        *lines_for("attention", attended[:1], rows=[1]),
        *lines_for("rope", [by_turn(served("attention_rope", DTYPES), turn)]),
        f"verb=cast dtype=f32 to={by_turn(DTYPES, turn)}",
    ]
    check(processor, tmp_path, lines, processor.lengths)


@each_processor
def test_searches_and_formulas(processor, tmp_path):
    turn, own = PROCESSORS.index(processor), processor.dtypes.split(",")
    narrow, keys = by_turn(DTYPES[4:-1], turn), by_turn(("e4m3", "mxfp8e4m3", "mxfp4", "nvfp4"), turn)
    lines = [
        *lines_for("dots_packed", own[:1]),
        f"verb=dots_top_k dtype={own[0]}",
        f"verb=dots_packed dtype={own[0]} program={EPILOGUE}",
        f"verb=dots_pack dtype={narrow},f32,mxfp4",
        f"verb=dots_top_k dtype={narrow},f32,mxfp4 shape=1x64x32",
        f"verb=angulars_top_k dtype={narrow} a={by_turn(('bf16', 'f32'), turn)}",
        "verb=dots_packed dtype=mxfp4 a=bf16 rows=1",
        f"verb=euclideans_packed dtype=f32 sum=f32 result={by_turn(('bf16', 'f16'), turn)}",
        *lines_for("attention_packed", [keys]),
        f"verb=attention_packed dtype={keys} a=bf16",
    ]
    check(processor, tmp_path, lines, [by_turn(processor.lengths, turn)])


@pytest.mark.full
@each_processor
def test_every_dtype(processor, tmp_path):
    turn, own = PROCESSORS.index(processor), processor.dtypes.split(",")
    lines = [
        *one_product_each(DTYPES, turn + 3),
        *lines_for("dots_packed", own[:1], rows=[5], shapes=["6x64x200"]),
        *lines_for("attention", [by_turn(served("attention_packed_gradients", DTYPES), turn)]),
        *lines_for("casts", [by_turn(DTYPES, turn + 10)]),
    ]
    check(processor, tmp_path, lines, [by_turn(processor.lengths, turn)])
