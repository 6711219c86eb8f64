"""A page that is wrong must fail, or the manual's passing would mean nothing."""

import faults
import pytest
from pages import ROOT, Page
from runner import apply_diffs, run_page
from test_manual import BUILD


def fenced(language, text, mark=""):
    return f"<!-- {mark} -->\n" * bool(mark) + f"```{language}\n{text}\n```\n\n"


@pytest.fixture
def page_of(tmp_path):
    def write(text):
        (tmp_path / "page.md").write_text(text)
        return Page(tmp_path / "page.md")

    return write


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[a](absent.md)", "leads to no file"),
        ("![a](absent.svg)", "leads to no file"),
        ("# One\n[a](#two)", "leads to no heading"),
        ("[a](page.md#comment)\n" + fenced("sh", "# comment"), "leads to no heading"),
        (fenced("bash", "true"), "nothing runs a block of 'bash'"),
        ("- An item\n  ```mlir\n  module {}\n  ```\n", "nothing runs a block of 'mlir'"),
        ("```sh\ntrue\n", "not closed"),
        (fenced("sh", "true", "skip"), "is not a mark"),
        (fenced("text", "3", "printed"), "on a page with a program"),
        (fenced("mlir", "module {}", "saved as a.mlir"), "no block of the page uses a.mlir"),
        (fenced("sh", "true", "run by tools/absent"), "there is no file"),
        (fenced("sh", "tools/setup tes", "run by tools/test"), "nor holds the line 'tools/setup tes'"),
        (fenced("sh", "tools/absent"), "calls no script"),
        (fenced("sh", "bench/run --second 1"), "has no option --second"),
    ],
)
def test_a_fault_is_found(page_of, text, fault):
    page = page_of(text)
    (found,) = [*faults.of_links(page), *faults.of_blocks(page)]
    assert fault in found


def test_anchors_are_githubs(page_of):
    page = page_of("# The `numkong-jit` command\n## Format, version 1\n## C++\n## C\n")
    assert page.anchors() == {"the-numkong-jit-command", "format-version-1", "c", "c-1"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (fenced("python", "a = 1") + fenced("python", "assert a == 2"), 'page.md.python", line 6'),
        (fenced("sh", "false | true") + fenced("sh", "true"), "gave 1"),
        (fenced("c", "int main(void) { return 3; }"), "page-line-2 gave 3"),
        (fenced("cpp", "int main() { undeclared(); }"), "page.md.cpp:2"),
        (fenced("sh", "echo 13") + fenced("text", "3", "printed"), "printed this instead"),
    ],
)
def test_a_wrong_program_fails(page_of, tmp_path, text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run_page(page_of(text), ROOT, BUILD, tmp_path)


def test_a_stale_diff_fails(page_of, tmp_path):
    (tmp_path / "file").write_text("today\n")
    page = page_of(fenced("diff", "--- a/file\n+++ b/file\n@@ -1 +1 @@\n-yesterday\n+tomorrow"))
    with pytest.raises(AssertionError, match="FAILED"):
        apply_diffs(page, tmp_path, tmp_path, "--dry-run")
