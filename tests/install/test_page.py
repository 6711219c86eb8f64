"""docs/installing.md says that these tests run its blocks."""

from pathlib import Path

from user import SECTIONS


def test_each_section_with_a_block_is_followed():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    assert [heading for heading, blocks in SECTIONS.items() if blocks and f'"{heading}"' not in tests] == []
