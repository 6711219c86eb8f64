import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
ANSWERS = {
    "How do I make a loaf?": "Knead the dough, let it rise, and bake it in a hot oven.",
    "my laptop will not start": "The computer shows a black screen when I press the power button.",
    "travelling across water": "The ferry leaves the island at six every morning.",
    "feline habits": "Cats sleep for most of the day and hunt at dusk.",
}
OTHERS = ["Interest rates rose again this quarter.", "She tuned the violin before the concert.", "It rained all week."]


def run(example, *arguments):
    command = [sys.executable, "-B", EXAMPLES / example, *arguments]
    return subprocess.run(command, check=True, timeout=600, stdout=subprocess.PIPE, text=True).stdout


def test_each_query_finds_the_sentence_that_answers_it(tmp_path):
    (tmp_path / "sentences.txt").write_text("\r\n".join([*OTHERS * 30, "", *ANSWERS.values()]), "utf-8-sig")
    printed = run("semantic_search.py", tmp_path / "sentences.txt", *ANSWERS, "--top-k", "1")
    assert dict(re.findall(r"(.+)\n +[\d.]+ +(.+)\n", printed)) == ANSWERS


@pytest.mark.parametrize("options", [[], ["--weights", "mxfp4", "--cache", "mxfp8e4m3"]])
def test_the_decoder_goes_on_counting(options):
    assert run("greedy_decoding.py", "1, 2, 3, 4, 5,", "--tokens", "5", *options).startswith("1, 2, 3, 4, 5, 6, 7, 8\n")


@pytest.mark.full
@pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is missing: run tools/setup torch")
@pytest.mark.parametrize("weights", ["bf16", "mxfp4"])
def test_its_logits_are_nearer_to_pytorchs_in_f32_than_pytorchs_in_bf16_are(weights):
    printed = run("greedy_decoding.py", "The ferry left the island", "--weights", weights, "--compare")
    ours, _, theirs = map(float, re.findall(r"at most ([\d.]+),", printed))
    assert ours < min(theirs, 1)
