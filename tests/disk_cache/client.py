"""A user's program. Its arguments are steps to take. It imports little, since the tests start hundreds of it."""

import ctypes
import os
import sys
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p

MASKS = {"serial": 1, "vulkan": 1 << 63}
CACHE_SETTING, DISK_LOADS, COMPILES = 1, 2, 3
ROWS = 3

library = ctypes.CDLL(os.environ["NKJIT_TEST_LIBRARY"])
library.nk_jit_last_error.restype = ctypes.c_char_p
mask = c_uint64()


def succeed(status):
    if status != 0:
        sys.exit(f"status {status}: {library.nk_jit_last_error().decode()}")


def target(name):
    succeed(library.nk_cpu_capabilities_enabled(byref(mask)))
    mask.value = MASKS.get(name, mask.value)


def allocate(cell, count):
    pointer = c_void_p()
    succeed(library.nk_memory_allocate_unified_best(c_size_t(count * ctypes.sizeof(cell)), byref(pointer), mask, None))
    return (cell * count).from_address(pointer.value)


def dots(text):
    """Checks a product. Each depth has one kernel of its own."""
    depth = int(text)
    stride = -(-depth // 16) * 16
    vectors, result = allocate(ctypes.c_int8, ROWS * stride), allocate(ctypes.c_int32, ROWS * 4)
    vectors[:] = [index * 37 % 251 - 125 for index in range(len(vectors))]
    shape, window = map(c_size_t, (ROWS, depth, stride)), map(c_size_t, (16, 0, ROWS))
    succeed(library.nk_dots_symmetric_i8_best(vectors, *shape, result, *window, None, c_size_t(0), mask, None))
    succeed(library.nk_stream_synchronize_best(mask, None))
    rows = [vectors[row * stride :][:depth] for row in range(ROWS)]
    for row in range(ROWS):
        for column in range(row, ROWS):
            assert result[row * 4 + column] == sum(a * b for a, b in zip(rows[row], rows[column], strict=True))


def become(user):
    """Gives up root's right to write everywhere. It may still read everything, wherever the build is."""
    version_3, read_and_search = 0x20080522, 1 << 2
    header, sets = (c_uint32 * 2)(version_3, 0), (c_uint32 * 6)()
    system = ctypes.CDLL(None)
    os.seteuid(int(user))
    assert system.capget(header, sets) == 0
    sets[0], sets[3] = sets[1] & read_and_search, 0
    assert system.capset(header, sets) == 0


def limit_files(size):
    import resource
    import signal

    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Python ignores it, unlike a C program.
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(size), int(size)))


def wait(_):
    print("waiting", flush=True)
    sys.stdin.readline()


def count(counter):
    value = c_uint64()
    succeed(library.nk_jit_count(counter, byref(value)))
    return value.value


STEPS = {step.__name__: step for step in (target, dots, become, limit_files, wait, os.chdir)} | {
    "umask": lambda bits: os.umask(int(bits, 8)),
    "set_cache": lambda value: succeed(library.nk_jit_set(CACHE_SETTING, os.fsencode(value))),
}

for argument in sys.argv[1:]:
    name, _, value = argument.partition("=")
    STEPS[name](value)
with open("/proc/self/maps") as maps:  # noqa: PTH123
    mapped = {line.rpartition("/")[2].strip() for line in maps}
print(count(COMPILES), count(DISK_LOADS), *mapped)
