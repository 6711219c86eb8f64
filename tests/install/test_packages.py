"""What cpack makes. The packages are unpacked, and never installed on the machine."""

import re
import shutil

import pytest
from command import check_command
from user import PROGRAM_PRINTS

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is missing")

RUNTIME, COMPILER, DEVELOPMENT, COMMAND = "libnumkong-jit0", "numkong-jit-compiler", "libnumkong-jit-dev", "numkong-jit"


@pytest.fixture(scope="module")
def packages(builder):
    assert "Warning" not in builder.follow("Archives and Debian packages")
    return builder.clone / "build-release/packages"


def only(paths):
    (path,) = paths
    return path


def unpack_archive(user, packages, component, _):
    user.run("tar", "-xf", only(packages.glob(f"*-{component}.tar.gz")), "-C", user.prefix, "--strip-components=1")


def unpack_debian_package(user, packages, _, name):
    user.run("dpkg-deb", "--extract", only(packages.glob(f"{name}_*.deb")), "root")
    shutil.copytree(user.folder / "root/usr", user.prefix, symlinks=True, dirs_exist_ok=True)
    shutil.rmtree(user.folder / "root")


@pytest.mark.parametrize("unpack", [unpack_archive, unpack_debian_package])
def test_the_runtime_asks_for_the_compiler_and_works_once_it_is_there(user, packages, unpack):
    user.prefix.mkdir()
    unpack(user, packages, "runtime", RUNTIME)
    unpack(user, packages, "development", DEVELOPMENT)
    with pytest.raises(AssertionError, match=f"there is no {user.prefix}/lib/.*Install the package {COMPILER}"):
        user.follow("With find_package")

    unpack(user, packages, "compiler", COMPILER)
    assert user.run("build/example") == PROGRAM_PRINTS
    unpack(user, packages, "command", COMMAND)
    check_command(user, user.prefix / "bin/numkong-jit")


def test_only_the_compiler_depends_on_llvm(user, packages):
    def field(name, field):
        return user.run("dpkg-deb", "--field", only(packages.glob(f"{name}_*.deb")), field).strip()

    def needs(name):
        return {entry for entry in field(name, "Depends").split(", ") if re.search("numkong|llvm|mlir", entry)}

    runtime, compiler = (f"{name} (= {field(RUNTIME, 'Version')})" for name in (RUNTIME, COMPILER))
    assert needs(RUNTIME) == set()
    assert "libstdc++6" in field(RUNTIME, "Depends")
    assert field(RUNTIME, "Recommends") == COMPILER
    assert needs(DEVELOPMENT) == {runtime}
    assert {entry.split()[0] for entry in needs(COMPILER) - {runtime}} == {"libllvm22", "libmlir-22"}
    assert runtime in needs(COMPILER)
    assert {runtime, compiler} <= needs(COMMAND)
    assert field(COMMAND, "Maintainer") == "A Test <test@example.invalid>"


def test_a_debian_package_needs_a_maintainer(builder, user):
    config = builder.clone / "build-release/CPackConfig.cmake"
    assert "-D CPACK_PACKAGE_CONTACT=" in user.fail("cpack", "--config", config, "-G", "DEB", GIT_CONFIG_NOSYSTEM="1")
    assert not list(user.folder.glob("*.deb"))
