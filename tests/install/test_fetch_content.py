"""The project inside another, which is written in C and builds only its own target."""

import shutil

import pytest
from user import PROGRAM_PRINTS


@pytest.mark.full
def test_the_program_multiplies_and_the_parent_can_install_the_libraries(user):
    user.get_source()
    assert user.follow("With FetchContent").endswith(PROGRAM_PRINTS)

    user.run("cmake", "--install", "build", "--prefix", user.prefix)
    shutil.rmtree(user.folder / "build")
    assert user.follow("With pkg-config").endswith(PROGRAM_PRINTS)
