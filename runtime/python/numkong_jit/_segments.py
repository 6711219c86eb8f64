"""The offsets and lengths of a ragged batch. They are checked here because a GPU takes them on trust."""

import struct

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array
from ._inputs import check_shape
from ._scalars import as_count

_MOST = 2**32 - 1
_HEADER = struct.Struct("<40xH6xQQQ56x")  # Of docs/packs.md: the keys in a page, segments, pages and table entries.


def _read_counts(name: str, given: ArrayLike) -> Array:
    """A copy, so that it cannot change once it is checked."""
    counts = np.asarray(given)
    if counts.dtype.kind not in "iu" and counts.size:
        raise TypeError(f"{name} holds {counts.dtype}, but must hold whole numbers")
    if counts.ndim != 1:
        raise ValueError(f"{name} has shape {counts.shape}, but must have one axis")
    if counts.size and not 0 <= counts.min() <= counts.max() <= _MOST:
        raise ValueError(f"{name} runs from {counts.min()} to {counts.max()}, but must keep within 0 and {_MOST}")
    return counts.astype(np.uint32)


def _read_offsets(name: str, given: ArrayLike) -> Array:
    offsets = _read_counts(name, given)
    if not len(offsets):
        raise ValueError(f"{name} is empty, but must have one entry more than there are segments")
    if len(falls := np.flatnonzero(offsets[1:] < offsets[:-1])):
        at = falls[0]
        raise ValueError(f"{name}[{at + 1}] is {offsets[at + 1]}, but must be at least the {offsets[at]} before it")
    return offsets


def read_key_segments(key_offsets: ArrayLike | None, key_lengths: ArrayLike | None, tokens: int) -> tuple[Array, Array]:
    offsets = _read_offsets("key_offsets", [0, tokens] if key_offsets is None else key_offsets)
    if offsets[-1] > tokens:
        raise ValueError(f"key_offsets ends at {offsets[-1]}, but keys has only {tokens} tokens")
    slots = np.diff(offsets)
    if key_lengths is None:
        return offsets, slots
    lengths = _read_counts("key_lengths", key_lengths)
    check_shape("key_lengths", lengths.shape, slots.shape)
    if len(excesses := np.flatnonzero(lengths > slots)):
        at = excesses[0]
        raise ValueError(f"key_lengths[{at}] is {lengths[at]}, but key_offsets gives that segment {slots[at]} rows")
    return offsets, lengths


def read_query_offsets(given: ArrayLike | None, tokens: int, key_lengths: Array) -> Array:
    """By default a lone segment gets all the queries, and several get one for each key."""
    if given is None and len(key_lengths) == 1:
        return np.array([0, as_count("the count of queries", tokens, _MOST)], np.uint32)
    if given is None:
        if tokens != (keys := int(key_lengths.sum())):
            raise ValueError(f"query_offsets is needed, to share {tokens} queries among segments with {keys} keys")
        given = [0, *np.cumsum(key_lengths).tolist()]
    offsets = _read_offsets("query_offsets", given)
    check_shape("query_offsets", offsets.shape, (len(key_lengths) + 1,))
    if offsets[0] != 0 or offsets[-1] != tokens:
        raise ValueError(f"query_offsets runs from {offsets[0]} to {offsets[-1]}, but must run from 0 to {tokens}")
    return offsets


def keys_seen(query_offsets: Array, key_lengths: Array, before: int, after: int) -> Array:
    """How many keys each query has in its band."""
    queries = np.diff(query_offsets)
    keys = np.repeat(key_lengths.astype(np.int64), queries)
    position = np.arange(len(keys)) - np.repeat(query_offsets[1:], queries) + keys
    first, end = position - min(before, _MOST), position + min(after, _MOST) + 1
    seen: Array = np.clip(end, 0, keys) - np.clip(first, 0, keys)
    return seen


def check_directory(pack: Array) -> None:
    """The library checks each window's segments alone, by when another thread may have written its results."""
    page_keys, segments, pages, entries = _HEADER.unpack_from(pack.data)
    directory = np.frombuffer(pack, np.uint32, 3 * segments + 2 + entries, _HEADER.size).astype(np.int64)
    offsets, lengths, firsts, table = np.split(directory, np.cumsum([segments + 1, segments, segments + 1]))
    ends = firsts[:-1] + -(-lengths // page_keys)
    strays = np.concatenate([[0], np.cumsum(table >= pages)])  # Entries that no segment uses may hold anything.
    if (lengths > np.diff(offsets)).any() or (ends > entries).any() or (strays[ends] != strays[firsts[:-1]]).any():
        raise ValueError("the pack is damaged: its directory leads outside its keys or its pages")
