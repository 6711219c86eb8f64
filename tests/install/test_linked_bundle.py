"""numkong_jit_link_bundle(). The prefix has no compiler, so a program that prints its result used a bundle."""

import re
import shutil
from pathlib import Path

import pytest
from user import PROGRAM_PRINTS, SOURCE, WHOLE_COMMAND, User

ODD_NAME = """a "b" 'c' $HOME @name@ #%é.bundle"""

# It takes its turn before main(), and needs the second bundle.
EARLY = """
#include <numkong/numkong.h>
#include <stdio.h>
__attribute__((constructor)) static void early(void) {
    nk_i8_t const points[2][2] = {{3, 0}, {0, 4}};
    nk_f32_t apart[2][2] = {{0}};
    nk_euclideans_symmetric_i8_best(points[0], 2, 2, 2, apart[0], 8, 0, 2, NULL, 0, nk_cap_any_k, NULL);
    printf("%g\\n", apart[0][1]);
}
"""

CLOSING = """
#include <dlfcn.h>
__attribute__((constructor)) static void open_and_close(void) { dlclose(dlopen("build/libmodule.so", RTLD_NOW)); }
"""

TARGETS = f"""
file(WRITE ${{CMAKE_BINARY_DIR}}/empty.c "")
foreach(kind shared module static)
    string(TOUPPER ${{kind}} type)
    add_library(${{kind}} ${{type}} ${{CMAKE_BINARY_DIR}}/empty.c)
    numkong_jit_link_bundle(${{kind}} f32.bundle)
endforeach()

add_library(main OBJECT main.c)
target_link_libraries(main numkong::jit)
function(add_program name)
    add_executable(${{name}} ${{ARGN}} $<TARGET_OBJECTS:main>)
    target_link_libraries(${{name}} numkong::jit)
endfunction()

add_program(unlinked)
add_program(with_shared)
target_link_libraries(with_shared -Wl,--no-as-needed shared)
add_program(with_module closing.c)
add_program(with_static)
target_link_libraries(with_static static -Wl,--gc-sections)
add_program(with_two early.c)
numkong_jit_link_bundle(with_two f32.bundle)
numkong_jit_link_bundle(with_two f32.bundle)
add_subdirectory(generating)
add_program(with_odd_name)
numkong_jit_link_bundle(with_odd_name [[{ODD_NAME}]])
add_program(with_changing)
numkong_jit_link_bundle(with_changing changing.bundle)
add_executable(forbid_code [[{Path(__file__).with_name("forbid_code.c")}]])
"""

GENERATING = """
add_custom_command(OUTPUT made.bundle COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/i8.bundle made.bundle)
numkong_jit_link_bundle(with_two made.bundle)
"""


def write_project(user, body, language="C", finding="find_package(numkong_jit REQUIRED)"):
    head = f"cmake_minimum_required(VERSION 3.25)\nproject(example {language})\n{finding}\n"
    (user.folder / "CMakeLists.txt").write_text(head + body)


@pytest.fixture(scope="module")
def linker(tmp_path_factory, deployer, bundles):
    """Has followed the page, and built the targets above beside its example."""
    linker = User(tmp_path_factory.mktemp("linker") / "my home", {"CMAKE_GENERATOR": "Ninja"})
    linker.environment["PATH"] = f"{WHOLE_COMMAND.parent}:{linker.environment['PATH']}"
    linker.prefix.symlink_to(deployer.prefix)
    linker.follow("A program")
    assert linker.follow("Linking a bundle").endswith(PROGRAM_PRINTS)

    (linker.folder / "generating").mkdir()
    project = (linker.folder / "CMakeLists.txt").read_text() + TARGETS
    texts = {"CMakeLists.txt": project, "generating/CMakeLists.txt": GENERATING, "early.c": EARLY, "closing.c": CLOSING}
    for name, text in texts.items():
        (linker.folder / name).write_text(text)
    for name in ("f32.bundle", "changing.bundle", ODD_NAME):
        shutil.copy(bundles / "f32.bundle", linker.folder / name)
    shutil.copy(bundles / "i8.bundle", linker.folder)
    linker.run("cmake", "--build", "build")
    return linker


@pytest.fixture(params=["mdwe", "seccomp"])
def forbidding(request, linker):
    """The start of a command that may not make memory executable."""
    launcher = ("build/forbid_code", request.param)
    if linker.attempt(*launcher, "/bin/true").returncode == 77:
        pytest.skip(f"this system has no {request.param}")
    return launcher


@pytest.mark.parametrize("program", ["example", "with_shared", "with_module", "with_static", "with_odd_name"])
def test_a_linked_bundle_runs_where_code_cannot_be_made(linker, forbidding, program):
    assert linker.run(*forbidding, f"build/{program}") == PROGRAM_PRINTS


def test_there_a_bundle_in_a_file_gives_a_status_and_the_remedy(linker, forbidding):
    assert linker.run("build/unlinked", NUMKONG_JIT_BUNDLES="f32.bundle") == PROGRAM_PRINTS
    message = linker.fail(*forbidding, "build/unlinked", NUMKONG_JIT_BUNDLES="f32.bundle")
    assert "cannot make memory executable, which only a bundle that is linked in does without" in message


def test_several_bundles_are_loaded_before_other_constructors_run(linker):
    assert linker.run("build/with_two") == "5\n" + PROGRAM_PRINTS


@pytest.mark.parametrize("file", ["with_two", "with_static", "libshared.so"])
def test_bundles_start_pages_of_code_and_nothing_is_both_writable_and_executable(linker, file):
    segments = linker.run("readelf", "--wide", "--segments", f"build/{file}")
    assert re.search(r"GNU_STACK .* RW ", segments)
    assert "RWE" not in segments
    starts = re.findall(r"(?m)^(\w+) [Tt] numkong_jit_bundle_[0-9a-f]+$", linker.run("nm", f"build/{file}"))
    assert {int(start, 16) % 4096 for start in starts} == {0}


def test_a_changed_file_is_linked_again_and_a_damaged_one_is_reported(linker):
    assert linker.run("build/with_changing") == PROGRAM_PRINTS
    changing = linker.folder / "changing.bundle"
    changing.write_bytes(changing.read_bytes()[:200])
    assert "with_odd_name" not in linker.run("cmake", "--build", "build")
    assert "the linked file 'changing.bundle' is ignored: bundle is truncated" in linker.fail("build/with_changing")


def test_a_project_in_cpp_alone_links_it_with_make_and_link_time_optimisation(user, deployer, bundles):
    (user.folder / "main.c").rename(user.folder / "main.cpp")
    shutil.copy(bundles / "f32.bundle", user.folder / "my kernels.bundle")
    write_project(user, 'add_executable(example main.cpp)\nnumkong_jit_link_bundle(example "my kernels.bundle")', "CXX")
    del user.environment["CMAKE_CXX_COMPILER_LAUNCHER"]
    flags = "-O2 -flto -Wall -Wextra -pedantic -Werror"
    user.run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={deployer.prefix}", CXXFLAGS=flags)
    user.run("cmake", "--build", "build")
    assert user.run("build/example") == PROGRAM_PRINTS


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("nothing k.bundle", "takes a target that exists and one file"),
        ("headers a.bundle b.bundle", "takes a target that exists and one file"),
        ('headers "a;b"', "no semicolon"),
        ("headers k.bundle", "is of type INTERFACE_LIBRARY"),
    ],
)
def test_mistakes_stop_the_configuring(user, arguments, expected):
    body = f"add_library(headers INTERFACE)\nnumkong_jit_link_bundle({arguments})"
    write_project(user, body, "NONE", f"include([[{SOURCE}/cmake/LinkBundle.cmake]])")
    assert expected in " ".join(user.fail("cmake", "-B", "build").split())


@pytest.mark.full
def test_fetch_content_brings_the_function(user, bundles):
    finding = f"""
set(NUMKONG_JIT_BUILD_COMPILER OFF)
include(FetchContent)
FetchContent_Declare(numkong_jit SOURCE_DIR [[{SOURCE}]])
FetchContent_MakeAvailable(numkong_jit)
"""
    body = f"add_executable(example main.c)\nnumkong_jit_link_bundle(example [[{bundles}/f32.bundle]])"
    write_project(user, body, "C", finding)
    user.run("cmake", "-B", "build")
    user.run("cmake", "--build", "build", "--target", "example")
    assert user.run("build/example") == PROGRAM_PRINTS
