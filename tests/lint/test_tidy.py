"""tools/tidy.py joins sources, which must neither hide a finding nor make one. tools/lint runs these."""

import subprocess
import sys
from pathlib import Path

import pytest

TIDY = Path(__file__).resolve().parents[2] / "tools/tidy.py"
SOURCES = ["a.cpp", "b.cpp", "c.cpp"]
FAULT = "int *pointer = 0;\n"
PROJECT = {
    ".clang-tidy": "{Checks: '-*,modernize-use-nullptr,misc-unused-using-decls,readability-redundant-declaration',"
    " WarningsAsErrors: '*', HeaderFilterRegex: '.*'}",
    "CMakeLists.txt": f"cmake_minimum_required(VERSION 3.25)\nproject(p CXX)\nadd_library(p {' '.join(SOURCES)})",
    "b.hpp": "namespace b { struct Unused; }\n",
    "a.cpp": "int a();\n",
    "b.cpp": '#include "b.hpp"\n',
    "c.cpp": "int c();\n",
}


@pytest.fixture
def tidy(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    def check(additions):
        for name, text in PROJECT.items():
            (tmp_path / name).write_text(text + additions.get(name, ""))
        options = ["-DCMAKE_CXX_COMPILER=clang++-22", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        run("cmake", "-GNinja", "-Bbuild", *options).check_returncode()
        run("ninja", "-Cbuild").check_returncode()
        return run(sys.executable, TIDY, "build", *SOURCES)

    return check


def test_sources_are_joined_and_then_remembered(tidy):
    assert "a.cpp and 2 more" in tidy({}).stdout
    assert tidy({}).stdout == "All 3 sources pass\n"


@pytest.mark.parametrize(
    ("name", "fault"),
    [("a.cpp", FAULT), ("c.cpp", FAULT), ("b.hpp", FAULT), ("b.cpp", "using b::Unused;\n")],
    ids=["first", "last", "header", "main file only"],
)
def test_a_finding_is_given_its_own_file_and_line_every_time(tidy, name, fault):
    for _ in range(2):
        result = tidy({name: fault})
        assert result.returncode == 1
        assert result.stdout.count("error:") == 1
        assert f"/{name}:2:" in result.stdout


@pytest.mark.parametrize("shared", ["int twice();\n", "static int twice = 0;\n"])
@pytest.mark.parametrize(("last", "status"), [("", 0), (FAULT, 1)])
def test_what_only_joining_causes_neither_fails_nor_hides(tidy, shared, last, status):
    assert tidy({"a.cpp": shared, "b.cpp": shared, "c.cpp": last}).returncode == status
