"""Every release must open the caches in packs/, and attend to them."""

import numpy as np
import pytest
from batches import CAUSAL, DTYPES, random_queries
from calls import Attender, Cache
from checks import check_forward, check_gradients, gradient_inputs
from formats import NVFP4
from stored import GROWN_PATH, SERIAL, append_rows, fresh_keys, fresh_path, grown_keys


@pytest.fixture
def any_cpu():
    """The file's header picks the capability."""
    return Attender((1 << 48) - 1)


def check_stored(device, rng, keys, pack):
    assert device.shape_of(keys.format, pack) == (keys.heads, keys.depth, 2)
    assert device.directory_of(pack, 2) == [keys.offsets.tolist(), keys.lengths.tolist()]
    batch = random_queries(rng, keys, [6, 6], band=CAUSAL)
    check_forward(device, batch, pack=pack)
    return batch


@pytest.mark.dtypes(DTYPES)
def test_a_fresh_pack(any_cpu, format, rng):
    content = fresh_path(format).read_bytes()
    assert np.frombuffer(content, "<u8")[2] == SERIAL
    check_stored(any_cpu, rng, fresh_keys(format), any_cpu.bytes(content))


def test_a_grown_cache(any_cpu, rng):
    keys, pack = grown_keys(), any_cpu.bytes(GROWN_PATH.read_bytes())
    batch = check_stored(any_cpu, rng, keys, pack)
    check_gradients(any_cpu, batch, *gradient_inputs(rng, batch), pack=pack)


def test_a_grown_cache_grows_on(any_cpu, rng):
    keys, cache = grown_keys(), Cache.open(any_cpu, NVFP4, GROWN_PATH.read_bytes())
    assert [cache.length(0), cache.length(1)] == keys.lengths.tolist()
    cache.truncate(0, 31)
    for step in (1, 5, 30), (1, 30, 69):
        append_rows(cache, keys, *step)
    keys.lengths[:] = 31, 69
    check_stored(any_cpu, rng, keys, cache.memory)
    cache.close()
