"""The cache that grows, against fresh packs of the same keys."""

from dataclasses import replace

import numpy as np
import pytest
from batches import CAUSAL, DTYPES, GRADIENT_DTYPES, Keys, poisoned, random_matrix, random_queries, rows_of, usual_depth
from calls import Cache
from checks import assert_same_bits, check_forward, check_gradients, gradient_inputs
from documented_pack import documented_pack
from formats import NVFP4

pytestmark = pytest.mark.dtypes(DTYPES)

HEADS, SEGMENTS, SEGMENT_TOKENS, TOKENS = 2, 4, 300, 400


class Mirror:
    """A cache, and the keys that it should hold. Each append to nvfp4 may bring other tensor scales."""

    def __init__(self, device, format, rng, has_one_tensor_scale=True):
        self.device, self.format, self.rng, self.columns = device, format, rng, HEADS * usual_depth(format)
        self.cache = Cache.reserve(device, format, HEADS, usual_depth(format), TOKENS, SEGMENTS, SEGMENT_TOKENS)
        rows = SEGMENTS * SEGMENT_TOKENS
        k, v = (rows_of(poisoned(random_matrix(rng, format, 1, self.columns), 0), [0] * rows) for _ in "kv")
        if not has_one_tensor_scale:
            k.tensor_scale, v.tensor_scale = np.ones((2, rows, 1), np.float32)
        self.keys = Keys(HEADS, np.arange(SEGMENTS + 1) * SEGMENT_TOKENS, np.zeros(SEGMENTS, np.int64), k, v)
        self.has_one_tensor_scale = has_one_tensor_scale

    def append(self, segment, tokens, is_nan=False):
        rows = self.keys.slots[segment].stop + np.arange(tokens)
        matrices = []
        for kept in self.keys.k, self.keys.v:
            new = poisoned(random_matrix(self.rng, self.format, tokens, self.columns), slice(tokens * is_nan))
            kept.codes[rows] = new.codes
            if self.format.block:
                kept.scales[rows] = new.scales
            if self.has_one_tensor_scale:
                new.tensor_scale = kept.tensor_scale
            elif tokens:
                new.tensor_scale = np.nan if is_nan else new.tensor_scale * self.rng.uniform(0.2, 2)
                kept.tensor_scale[rows] = new.tensor_scale
            matrices.append(new)
        self.cache.append(segment, *matrices, padding=self.rng.integers(3))
        self.keys.lengths[segment] += tokens

    def truncate(self, segment, length):
        self.cache.truncate(segment, length)
        self.keys.lengths[segment] = length

    def reopen(self):
        self.cache = Cache.open(self.device, self.format, self.cache.close())

    def random_step(self):
        segment = self.rng.integers(SEGMENTS)
        length, room = self.keys.lengths[segment], self.cache.room(segment)
        assert room >= min(SEGMENT_TOKENS - length, TOKENS - self.keys.lengths.sum())
        tokens = min(room, self.rng.choice([0, 1, 1, 2, 3, 7, 63, 64, 65, 130, -length % 64]))
        match self.rng.choice(["append", "draft", "truncate", "free", "reopen"], p=[0.55, 0.15, 0.15, 0.08, 0.07]):
            case "append":
                self.append(segment, tokens)
            case "draft":
                self.append(segment, tokens, is_nan=True)
                self.truncate(segment, length)
            case "truncate":
                self.truncate(segment, self.rng.integers(length + 1))
            case "free":
                self.truncate(segment, 0)
            case "reopen":
                self.reopen()

    def fresh_pack(self):
        if self.has_one_tensor_scale:
            return self.device.pack(self.keys)
        return self.device.bytes(documented_pack(self.keys, self.device.mask))

    def check(self):
        device, memory, fresh = self.device, self.cache.memory, self.fresh_pack()
        assert [self.cache.length(segment) for segment in range(SEGMENTS)] == self.keys.lengths.tolist()
        assert device.shape_of(self.format, memory) == (HEADS, self.keys.depth, SEGMENTS)
        assert device.directory_of(memory, SEGMENTS) == [self.keys.offsets.tolist(), self.keys.lengths.tolist()]
        for queries in 1, 25:
            batch = random_queries(self.rng, self.keys, [queries] * SEGMENTS)
            for each in batch, replace(batch, band=CAUSAL):
                assert_same_bits(check_forward(device, each, pack=memory), device.forward(each, fresh))
        if self.format.name in GRADIENT_DTYPES:
            inputs = gradient_inputs(self.rng, batch)
            results = check_gradients(device, batch, *inputs, pack=memory)
            assert_same_bits(results, device.gradients(batch, *inputs, fresh))


def check_random_steps(mirror, rounds):
    for _ in range(rounds):
        for _ in range(15):
            mirror.random_step()
        mirror.check()
    mirror.cache.close()


@pytest.mark.core
def test_random_steps(device, format, rng):
    check_random_steps(Mirror(device, format, rng), 4)


@pytest.mark.dtypes([NVFP4.name])
def test_appends_under_different_tensor_scales(device, format, rng):
    check_random_steps(Mirror(device, format, rng, has_one_tensor_scale=False), 3)


def test_one_token_at_a_time_over_truncated_nan(device, format, rng):
    """The values of neighbouring keys share words, so each place in a word is cut at and appended to."""
    mirror = Mirror(device, format, rng)
    for segment in range(SEGMENTS):
        mirror.append(segment, 57 + segment)
        mirror.append(segment, 20, is_nan=True)
        mirror.truncate(segment, 57 + segment)
    mirror.check()
    for _ in range(2):
        for segment in [*range(SEGMENTS)] * 4:
            mirror.append(segment, 1)
        mirror.check()
    mirror.cache.close()


def test_freed_pages_serve_other_segments(device, format, rng):
    mirror = Mirror(device, format, rng)
    for segment in range(SEGMENTS):
        mirror.append(segment, mirror.cache.room(segment), is_nan=True)
    assert mirror.keys.lengths.sum() >= TOKENS
    for segment in range(SEGMENTS):
        mirror.truncate(segment, 0)
    mirror.check()
    mirror.reopen()
    for segment, tokens in (3, 70), (2, 1), (3, 130), (1, 129), (2, 70):
        mirror.append(segment, tokens)
    mirror.check()
    mirror.cache.close()
