"""What the CUDA and HIP devices do alike, with a caller's own streams, memory and graphs."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

import cards
import checks
import numpy as np
import pytest
from calls import Cache
from device import succeed
from formats import FORMATS
from host import (
    IS_HIP,
    LEGACY,
    NON_BLOCKING,
    PER_THREAD,
    PORTABLE,
    Capture,
    Dots,
    cu,
    current,
    download,
    free_bytes,
    made_by,
    on_device,
    reset,
    upload,
    with_no_kernels,
)
from multiplier import Multiplier
from program import (
    BAD_ALLOC,
    CODE_MISMATCH,
    MEMORY_MISMATCH,
    MISSING_GPU,
    call,
    expect_a_forked_child_to_be_refused,
    free,
    in_new_process,
    refused,
    synchronize,
    unified,
)
from trials import batch_of, check_gradients

pytestmark = pytest.mark.skipif(not cards.IS_SIMULATED, reason="they call the stand-in")
FIRST = cards.CAPABILITIES[0]
TUNED, LACKS = ("cdna3", "NKJIT_HIP_LACKS") if IS_HIP else ("hopper", "NKJIT_CUDA_LACKS")
ORDINAL, GRANULE = 1, 2 << 20
OWN_MEMORY = (c_int * 22)(1, 0, 1, ORDINAL)  # The properties of a pool, and of physical memory.


@pytest.fixture
def stream():
    """The caller's, on a device other than the first, which is current."""
    with on_device(ORDINAL):
        yield made_by("cuStreamCreate", NON_BLOCKING)


def kind_of(pointer):
    """None for memory that the driver does not know."""
    is_managed, place = c_int(), c_int()
    answers = (c_void_p * 2)(ctypes.addressof(is_managed), ctypes.addressof(place))
    cu("cuPointerGetAttributes", 2, (c_int * 2)(8, 2), answers, pointer)
    return "managed" if is_managed.value else {0: None, 1: "pinned", 2: "device"}[place.value]


def reserve(granules, mapped):
    """Addresses with a mapping for each of the first granules, as PyTorch's expandable segments have."""
    start = made_by("cuMemAddressReserve", granules * GRANULE, 0, 0, 0)
    for index in range(mapped):
        cu("cuMemMap", start + index * GRANULE, GRANULE, 0, made_by("cuMemCreate", GRANULE, OWN_MEMORY, 0), 0)
    cu("cuMemSetAccess", start, mapped * GRANULE, (c_int * 3)(1, ORDINAL, 3), 1)
    return start


def test_a_stream_whose_device_lacks_the_capability_is_refused(stream):
    product = Dots(cards.MASKS[TUNED])
    before = download(product.pack, 16)
    chip = cards.CHIPS[cards.CAPABILITIES[ORDINAL]]
    refused(product.queue(stream), CODE_MISMATCH, f"for {TUNED}, but the stream's device, Simulated {chip}, runs only")
    cu("cuCtxSynchronize")
    assert (download(product.pack, 16) == before).all()


@pytest.mark.parametrize("handle", [0, LEGACY, PER_THREAD])
def test_a_default_stream_is_that_of_the_threads_device(stream, handle):
    Dots(PORTABLE).run(handle)


def test_a_stream_brings_its_device_and_the_threads_state_is_kept(stream):
    product, mode = Dots(PORTABLE), c_int(1)
    with on_device(2) as other:
        cu("cuThreadExchangeStreamCaptureMode", byref(mode))
        succeed(product.queue(stream))
        assert product.read_shape(stream) == (5, 32)
        refused(product.queue(0), MEMORY_MISMATCH, "b_packed is at 0x")
        cu("cuThreadExchangeStreamCaptureMode", byref(mode))
        assert (current(), mode.value) == (other, 1)
    product.check()


def test_threads_that_start_cold_together():
    with with_no_kernels(cards.CAPABILITIES[2 if IS_HIP else 1]):
        calls = [(Dots(PORTABLE), made_by("cuStreamCreate", NON_BLOCKING)) for _ in range(4)]
        with ThreadPoolExecutor(len(calls)) as pool:
            assert set(pool.map(lambda each: each[0].queue(each[1]), calls)) == {0}
        cu("cuCtxSynchronize")
        for product, _ in calls:
            product.check()


def test_a_fault_is_reported_until_the_device_is_reset():
    ordinal, made = cards.ordinal_of(FIRST, is_small=True), c_void_p()
    error = "hipErrorIllegalAddress" if IS_HIP else "CUDA_ERROR_ILLEGAL_ADDRESS"
    succeed(call(f"nk_{cards.GROUP}_stream_init", ordinal, byref(made)))
    with on_device(ordinal):
        product = Dots(PORTABLE)
        succeed(product.queue(made))
        cu("cuMemFree_v2", product.c)
        refused(synchronize(made), MISSING_GPU, error)
        refused(product.queue(0), MISSING_GPU, error)
        reset(ordinal)
        Dots(PORTABLE, allocate=lambda size: unified(size, 0)).run()


def test_a_forked_child_is_refused(stream):
    Dots(PORTABLE).run(stream)
    expect_a_forked_child_to_be_refused(stream)


def look_for_a_card_and_fork():
    count = c_size_t()
    assert call(f"nk_{cards.GROUP}_count_devices", byref(count)) == MISSING_GPU
    if (child := os.fork()) == 0:
        os._exit(call("nk_vulkan_count_devices", byref(count)))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == call("nk_vulkan_count_devices", byref(count)) % 256


def test_finding_no_card_leaves_a_child_other_gpus():
    in_new_process(look_for_a_card_and_fork, "")


@pytest.mark.parametrize("kind", ["middle", "managed", "pinned", "pool", "mappings"])
def test_the_callers_memory(stream, kind):
    allocators = {
        "middle": lambda size: made_by("cuMemAlloc_v2", size + 48) + 48,
        "managed": lambda size: made_by("cuMemAllocManaged", size, 1),
        "pinned": lambda size: made_by("cuMemHostAlloc", size, 0),
        "pool": lambda size: made_by("cuMemAllocFromPoolAsync", size, made_by("cuMemPoolCreate", OWN_MEMORY), stream),
        "mappings": lambda _: reserve(3, 2) + GRANULE - 16,
    }
    Dots(PORTABLE, allocate=allocators[kind]).run(stream)


def test_what_kernels_cannot_reach_is_refused(stream):
    product, heap, reserved = Dots(PORTABLE), np.zeros(256, np.uint8), reserve(16, 11)
    with on_device(0):
        elsewhere = made_by("cuMemAlloc_v2", 256)
    freed = made_by("cuMemAlloc_v2", 256)
    short = product.a + 16
    cu("cuMemFree_v2", freed)
    for product.a in heap.ctypes.data, elsewhere, freed, reserved + 11 * GRANULE:
        refused(product.queue(stream), MEMORY_MISMATCH, f"a is at {product.a:#x}, but must lie in memory")
    for product.a in short, reserved + 11 * GRANULE - 80:
        refused(product.queue(stream), MEMORY_MISMATCH, "a needs 96 bytes at 0x")
    product.a, product.shape = reserved + 16, (2**20, 5, 32)
    refused(product.queue(stream), MEMORY_MISMATCH, f"its allocation ends after {11 * GRANULE - 16}")


class Carver(Multiplier):
    """Cuts every operand from one large block, as a caching allocator does."""

    def __init__(self, mask):
        super().__init__(mask)
        self.block, self.used = super().allocate(1 << 30)[0], 0

    def allocate(self, size):
        start, self.used = self.used, self.used + size + 16 + -size % 16
        return self.block[start : self.used], 16


@pytest.mark.parametrize("name", [FIRST, TUNED])
def test_attention_inside_a_large_block(name, rng):
    with Carver(cards.MASKS[name]) as device:
        for queries in [1, 2], [50, 3]:
            batch = batch_of(rng, "i8", queries, [70, 5], 16)
            checks.check_forward(device, batch)


def test_memory_is_freed_behind_the_work_that_uses_it(stream):
    blocking = made_by("cuStreamCreate", 0)
    for used_on, freed_on in (stream, stream), (blocking, 0):
        product = Dots(PORTABLE, allocate=lambda size: unified(size, stream))
        succeed(product.queue(used_on))
        succeed(free(product.pack, freed_on))
        cu("cuCtxSynchronize")
        product.check()
        refused(free(product.pack, stream), MEMORY_MISMATCH, "must be the start of memory")
        refused(free(product.a + 16, stream), MEMORY_MISMATCH, "must be the start of memory")
    for size in 2**40, 2**64 - 1:
        refused(
            call("nk_memory_allocate_unified_best", size, byref(c_void_p()), PORTABLE, stream), BAD_ALLOC, "bytes is"
        )


@pytest.mark.parametrize("kind, expected", [("device", "device"), ("unified", "managed"), ("pinned", "pinned")])
def test_allocators(stream, kind, expected):
    allocator = (c_void_p * 3)()
    succeed(call(f"nk_allocator_init_{kind}_best", allocator, PORTABLE))
    allocate = ctypes.CFUNCTYPE(c_uint64, c_size_t, c_void_p, c_void_p)(allocator[0])
    pointer = allocate(100, allocator[2], stream)
    assert kind_of(pointer) == expected
    ctypes.CFUNCTYPE(None, c_uint64, c_size_t, c_void_p, c_void_p)(allocator[1])(pointer, 100, allocator[2], stream)
    refused(free(pointer, stream), MEMORY_MISMATCH, "has not freed")


@pytest.mark.parametrize("name", ["gfx1100", TUNED] if IS_HIP else [FIRST, "ampere", TUNED])
def test_a_graph_holds_cold_calls_and_warm_ones(name):
    with with_no_kernels(name):
        stream, product = made_by("cuStreamCreate", 0), Dots(cards.MASKS[name], (50, 40, 64))
        for _ in "cold", "warm":
            with Capture(stream) as capture:
                succeed(product.queue(stream))
            for _ in range(2):
                product.refill()
                upload(np.zeros(16, np.int32), product.pack)
                capture.replay()
                product.check()
                assert product.read_shape(stream) == (40, 64)


def test_a_graph_may_allocate_the_operands(stream):
    product, pool = Dots(PORTABLE), made_by("cuMemPoolCreate", OWN_MEMORY)
    with Capture(stream) as capture:
        product.pack = made_by("cuMemAllocFromPoolAsync", 1 << 16, pool, stream)
        succeed(product.queue(stream))
    capture.replay()
    product.check()


class Recorder(Multiplier):
    """Captures each call, and then runs it twice."""

    def run(self, name, *arguments):
        with Capture(self.stream.value) as capture:
            succeed(call(name, *(int(a) if isinstance(a, np.integer) else a for a in arguments), self.stream))
        capture.replay(), capture.replay()


def test_a_graph_holds_borrowed_memory_and_long_writes(rng):
    with on_device(0), Recorder(PORTABLE) as device, Multiplier(PORTABLE) as plain:
        batch = batch_of(rng, "bf16", [3, 9], [70, 5], 16)
        checks.check_gradients(device, batch, *checks.gradient_inputs(rng, batch))
        shape = FORMATS["bf16"], 1, 16, 64, 300, 64  # Its directory takes several launches to write.
        assert Cache.reserve(device, *shape).close() == Cache.reserve(plain, *shape).close()


def test_borrowed_memory_is_returned():
    with on_device(0):
        before = free_bytes()
        check_gradients("bf16", FIRST, [3, 9], [70, 5], 16)
        assert free_bytes() == before


def use_a_lesser_device():
    with on_device(0):
        assert kind_of(unified(16, 0)) == "pinned"
        before = free_bytes()
        check_gradients("bf16", FIRST, [3, 9], [70, 5], 16)
        assert free_bytes() == before
        Dots(PORTABLE, (700, 5, 32)).run()


def test_a_device_without_pools_concurrent_managed_memory_or_tall_grids():
    in_new_process(use_a_lesser_device, cards.CHIPS[FIRST], **{LACKS: "pools,concurrent,height"})


def test_memory_freed_during_a_capture_is_freed_once_and_outlives_its_stream(stream):
    captured, other, product = made_by("cuStreamCreate", 0), stream, Dots(PORTABLE)
    product.run(captured)
    pointers = [unified(16, other) for _ in range(2)]
    with Capture(captured):
        succeed(product.queue(captured) or free(pointers[0], other))
        refused(free(pointers[0], captured), MEMORY_MISMATCH, "has not freed")
        succeed(free(pointers[1], other) or call(f"nk_{cards.GROUP}_stream_free", other))
    assert all(map(kind_of, pointers))
    succeed(call(f"nk_{cards.GROUP}_stream_free", captured))
    assert not any(map(kind_of, pointers))


def test_what_would_void_a_capture_is_refused_or_put_off(stream):
    stream, product = made_by("cuStreamCreate", 0), Dots(PORTABLE)
    product.run(stream)
    with Capture(stream) as capture:
        refused(product.read_shape(stream), CODE_MISMATCH, "would void the capture")
        refused(product.read_shape(0), CODE_MISMATCH, "would void the capture")
        refused(synchronize(stream), CODE_MISMATCH, "would void the capture")
        refused(call(f"nk_{cards.GROUP}_stream_free", stream), CODE_MISMATCH, "would void the capture")
        refused(product.queue(0), CODE_MISMATCH, "would void the capture")
        pointers = [unified(16, stream) for _ in range(2)]
        succeed(free(pointers[0], stream) or free(pointers[1], 0))
        succeed(product.queue(stream))
    product.refill()
    capture.replay()
    product.check()
    succeed(call(f"nk_{cards.GROUP}_stream_free", stream) or synchronize(0))
    for pointer in pointers:
        refused(free(pointer, 0), MEMORY_MISMATCH, "has not freed")
