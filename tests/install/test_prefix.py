"""A prefix from `cmake --install`, used after it has been moved."""

import re
import shlex
import shutil

import pytest
from command import check_command
from user import PROGRAM_PRINTS, SOURCE


@pytest.fixture
def owner(builder, user):
    """Has the builder's prefix. Meanwhile the builder's clone and build are out of reach too."""
    hidden = builder.home.rename(builder.home.with_name("hidden"))
    shutil.copytree(hidden / ".local", user.prefix, symlinks=True)
    yield user
    hidden.rename(builder.home)


@pytest.mark.parametrize("heading", ["With find_package", "With pkg-config"])
def test_a_program_builds_and_multiplies(owner, heading):
    assert owner.follow(heading).endswith(PROGRAM_PRINTS)


def test_the_command_multiplies_through_a_link(owner):
    (owner.folder / "link").symlink_to(owner.prefix / "bin/numkong-jit")
    check_command(owner, "./link")


def test_every_header_is_installed(owner):
    def files_under(folder):
        return {path.relative_to(folder) for path in folder.rglob("*") if path.suffix in (".h", ".hpp")}

    assert files_under(owner.prefix / "include") == files_under(SOURCE / "runtime/include") != set()


def test_no_file_names_the_place_where_it_was_made(builder):
    made = [path for path in builder.prefix.rglob("*") if path.is_file()]
    assert made
    assert [path for path in made if bytes(builder.home) in path.read_bytes()] == []


@pytest.mark.parametrize("file", ["bin/numkong-jit", "lib/libnumkong_jit_compiler.so"])
def test_libraries_are_never_sought_in_the_current_folder(builder, file):
    (search_path,) = re.findall(r"runpath: \[(.*)\]", builder.run("readelf", "--dynamic", builder.prefix / file))
    assert all(entry.startswith(("/", "$ORIGIN/")) for entry in search_path.split(":")), search_path


def test_missing_llvm_is_reported_with_its_packages(owner):
    owner.environment["NUMKONG_JIT_CACHE"] = "off"  # Or the first run would spare the later ones LLVM.
    owner.follow("With pkg-config")
    plug_in = owner.prefix / "lib/libnumkong_jit_compiler.so"
    whole = plug_in.read_bytes()
    for library in (b"libLLVM", b"libMLIR"):
        plug_in.write_bytes(re.sub(library + rb"\.so\.22", library + b".so.00", whole))
        for command in (["./a.out"], [owner.prefix / "bin/numkong-jit", "explain", "dots_packed", "--dtype", "i8"]):
            message = owner.fail(*command)
            assert f"{library.decode()}.so.00" in message
            assert "sudo apt-get install libllvm22 libmlir-22" in message

    plug_in.write_bytes(b"")
    message = owner.fail("./a.out")
    assert str(plug_in) in message
    assert "apt-get" not in message


@pytest.mark.full
def test_a_build_with_clang_may_have_deeper_libraries_and_spaces(user):
    user.get_source()
    user.environment |= {"CXX": "clang++-22", "CMAKE_GENERATOR": "Ninja"}  # So the plug-in is not built apart.
    user.run("cmake", "-B", "made", user.clone, "-DNUMKONG_JIT_BUILD_TESTS=OFF", "-DCMAKE_INSTALL_LIBDIR=lib/deep er")
    user.run("cmake", "--build", "made")
    user.run("cmake", "--install", "made", "--prefix", user.prefix)
    shutil.rmtree(user.folder / "made")
    prefix = user.prefix.rename(user.home / "my prefix")

    check_command(user, prefix / "bin/numkong-jit")
    libraries = prefix / "lib/deep er"
    flags = user.run("pkg-config", "--cflags", "--libs", "numkong_jit", PKG_CONFIG_PATH=str(libraries / "pkgconfig"))
    user.run("cc", "main.c", *shlex.split(flags), f"-Wl,-rpath,{libraries}")
    assert user.run("./a.out") == PROGRAM_PRINTS
