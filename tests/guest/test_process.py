"""What the library needs from a process, and what it leaves in one."""

import json
import signal

import pytest
from driver import listing, unavailable
from hosts import BUILT, attempt, host, write_bundle


@pytest.fixture
def group(request):
    if request.param == "vulkan" and host("devices").stdout == "0\n":
        unavailable("there is no Vulkan device")
    return {"NKJIT_TEST_GROUP": request.param}


@pytest.mark.parametrize("variables", [{}, {"PATH": "", "HOME": ""}, {"HOME": "/dev/null", "TMPDIR": "/dev/null"}])
def test_no_path_and_no_home(variables):
    result = host("multiply", 1, inherit=False, **variables)
    assert (result.stdout, result.stderr, listing()) == ("2 compiled\n", "", [])


def test_no_system_call_maps_writable_code_leaks_a_descriptor_or_takes_a_signal():
    host("multiply", 1)
    write_bundle("k.bundle", [2])
    host("watch", NUMKONG_JIT_BUNDLES="k.bundle", NUMKONG_JIT_MANIFEST="used.manifest", NUMKONG_JIT_SYMBOLS="gdb")


@pytest.mark.parametrize("offence", ["mmap", "mprotect", "open", "signal"])
def test_the_watch_on_system_calls_works(offence):
    assert attempt(BUILT / "guest_host", "watch", offence).returncode == -signal.SIGSYS


def test_the_process_is_left_as_it_was():
    for _ in ("compiling", "from the disk cache"):
        result = host("state")
        before, after = result.stdout.splitlines()
        assert after.split() == before.split()
        assert result.stderr == ""


@pytest.mark.parametrize("group", ["cpu", pytest.param("vulkan", marks=pytest.mark.full)], indirect=True)
def test_memory_and_descriptors_level_off_over_10000_shapes(group):
    first, *later = map(json.loads, host("shapes", seconds=1200, **group).stdout.splitlines())
    assert len(later) == 9
    assert first["compiles"] < 64
    for use in later:
        assert all(use[name] <= first[name] for name in ("code", "descriptors", "compiles")), (first, use)
        assert use["mappings"] <= first["mappings"] + 4  # The system joins and splits them.
        assert use["heap"] - first["heap"] < 64 << 10  # The smallest block, lost on each call, would make 281 KiB.


def test_a_child_forked_during_a_compile_can_call_compile_and_exit():
    host("fork")


@pytest.mark.parametrize("group", ["cpu", "vulkan"], indirect=True)
def test_no_call_is_a_cancellation_point_or_traps(group):
    assert "error" in host("cancel", NUMKONG_JIT_LOG="1", **group).stderr


@pytest.mark.parametrize("milliseconds", [0, 5, 20, 40, 60, 90, 150])
def test_exit_during_a_compile_is_clean(milliseconds):
    assert host("exit", milliseconds).stderr == ""


def test_a_thread_can_compile_after_the_main_one_has_ended():
    assert host("outlive").stdout == "finished\n"
