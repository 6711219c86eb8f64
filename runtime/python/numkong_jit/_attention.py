"""Attention over a ragged batch, and its gradients. Every array has the axes (tokens, heads, depth)."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arrays import Array, stride_of
from ._device_array import DeviceArray
from ._devices import device_for
from ._dtypes import F32, WIDER_QUERIES, Dtype
from ._inputs import TOKENS, Matrix, check_shape, read_floats, read_matrix
from ._outputs import prepare_output
from ._packs import ATTENTION_MAGIC, Pack
from ._scalars import as_count, word
from ._segments import check_directory, keys_seen, read_key_segments, read_query_offsets
from ._threads import Window, choose_threads, count_windows, run, split, windows_between
from ._workspaces import workspace_for

_UNBOUNDED = 2**64 - 1
_NO_WORKSPACE = None, 0
_QUERY_COST = 32  # What a query costs whatever it sees, in keys.
_AMPLE_TOKENS = 128  # A window decodes its keys for itself, which this many queries make up for.
_UNEVEN_WINDOWS = 16  # For each thread, where tasks are whole segments and so differ in cost.


class PackedAttention(Pack):
    """The keys and values of a batch of segments, from `attention_pack`."""

    _magic = ATTENTION_MAGIC

    def __init__(self, data: Any) -> None:
        """Checks the bytes of a pack, such as another's `data`, and uses them where they are."""
        super().__init__(data)
        check_directory(self._memory)

    def _read_shape(self) -> None:
        shape = word(), word(), word()
        self._device.find("attention_packed_shape", self._dtype)(self._memory, *shape, self._device.stream)
        self._heads, self._depth, self._segments = map(int, shape)

    @functools.cached_property
    def _directory(self) -> tuple[Array, Array]:
        """The key offsets and lengths, as views that follow a cache's changes. A pack out of reach is given copies."""
        offsets, lengths = word(), word()
        _native.nk_attention_packed_segments(self._memory, self._segments, offsets, lengths)
        start = _native.address_of(self._memory)
        return (
            np.frombuffer(self._memory, np.uint32, self._segments + 1, int(offsets) - start),
            np.frombuffer(self._memory, np.uint32, self._segments, int(lengths) - start),
        )

    @property
    def heads(self) -> int:
        """Of keys and values."""
        return self._heads

    @property
    def depth(self) -> int:
        return self._depth

    @property
    def segments(self) -> int:
        return self._segments

    @property
    def key_offsets(self) -> Array:
        """Each segment's first row in the gradients of the keys and values, and then the count of those rows."""
        return self._directory[0].copy()

    @property
    def key_lengths(self) -> Array:
        """The keys that each segment holds."""
        with self._lock:
            return self._directory[1].copy()

    def __repr__(self) -> str:
        return self._describe(f"heads={self.heads} depth={self.depth} segments={self.segments}")


def read_keys_and_values(keys: object, values: object, dtype: Dtype | DTypeLike | None) -> tuple[Matrix, Matrix]:
    key_rows = read_matrix("keys", keys, dtype, TOKENS)
    value_rows = read_matrix("values", values, key_rows.dtype, TOKENS)
    check_shape("values", value_rows.shape, key_rows.shape)
    return key_rows, value_rows


def attention_pack(
    keys: object,
    values: object,
    /,
    dtype: DTypeLike | None = None,
    *,
    key_offsets: ArrayLike | None = None,
    key_lengths: ArrayLike | None = None,
    device: str | None = None,
    threads: int = 1,
) -> PackedAttention:
    """Packs keys and values. By default they are one segment.

    Segment s has the tokens from `key_offsets[s]` up to the next offset, of which the first `key_lengths[s]` count.
    """
    key_rows, value_rows = read_keys_and_values(keys, values, dtype)
    where = device_for(device, key_rows.codes)
    tokens, heads, depth = key_rows.shape
    offsets, lengths = read_key_segments(key_offsets, key_lengths, tokens)
    threads = choose_threads(threads, 16 * tokens * heads * depth, where)
    size = word()
    where.find("attention_pack_size", key_rows.dtype)(heads, depth, int(lengths.sum()), len(lengths), size)
    memory = where.allocate_pack(int(size))

    pack, key_rows, value_rows = where.find("attention_pack", key_rows.dtype), key_rows.on(where), value_rows.on(where)
    batch = heads, depth, where.place_table(offsets), where.place_table(lengths), len(lengths)
    operands = key_rows.pointer(), key_rows.stride, value_rows.pointer(), value_rows.stride, memory
    windows = split(0, len(lengths) * heads, threads)
    run(lambda begin, end: pack(*batch, *operands, begin, end, where.stream), windows, threads)
    made = PackedAttention._made_on(where, memory, key_rows.dtype)
    if isinstance(memory, DeviceArray):
        made._directory = offsets, lengths
    return made


class _Batch:
    """The arguments that both passes begin with."""

    def __init__(
        self,
        queries: object,
        pack: PackedAttention,
        query_offsets: ArrayLike | None,
        scale: float | None,
        causal: bool,
        keys_before: int | None,
        keys_after: int | None,
        wider: Sequence[Dtype] = (),
    ) -> None:
        matrix = read_matrix("queries", queries, pack._dtype, TOKENS, wider)
        self.shape = tokens, heads, depth = matrix.shape
        if depth != pack.depth:
            raise ValueError(f"queries has a depth of {depth}, but must have the {pack.depth} of the pack")
        if heads == 0 or heads % pack.heads:
            raise ValueError(f"queries has {heads} heads, but must have a multiple of the pack's {pack.heads}")
        if causal and keys_after:
            raise ValueError(f"keys_after is {keys_after}, but a causal query sees no key after its own")
        self.before = _UNBOUNDED if keys_before is None else as_count("keys_before", keys_before)
        self.after = 0 if causal else _UNBOUNDED if keys_after is None else as_count("keys_after", keys_after)
        self.key_offsets, self.key_lengths = pack._directory
        self.offsets = read_query_offsets(query_offsets, tokens, self.key_lengths)
        self.queries, self.dtype = matrix.codes, matrix.dtype
        self.inputs = [*matrix.arrays, pack._device.use(pack._memory)]

        self.device, self.key_heads = pack._device, pack.heads
        placed, offsets = matrix.on(self.device), self.device.place_table(self.offsets)
        scoring = 1 / math.sqrt(depth) if scale is None else float(scale), self.before, self.after
        operands = placed.pointer(), placed.stride, pack._memory
        self.arguments = heads, pack.heads, depth, offsets, tokens, *scoring, *operands

    def forward_workspace(self, dtype: Dtype) -> tuple[Array | None, int]:
        """Only a GPU asks for one, and so threads never share it."""
        if not self.device.is_gpu:
            return _NO_WORKSPACE
        tokens, heads, depth = self.shape
        shape = heads, self.key_heads, depth, tokens, self.before, self.after
        return workspace_for(self.device, "attention_packed", dtype, *shape)

    def share(self, threads: int) -> tuple[int, list[Window]]:
        """The threads that are worth using, and the windows of the forward pass."""
        tokens, heads, depth = self.shape
        whole = [(0, tokens * heads)]
        if choose_threads(threads, _UNBOUNDED, self.device) == 1:
            return 1, whole
        costs = keys_seen(self.offsets, self.key_lengths, self.before, self.after) + _QUERY_COST
        spent = np.concatenate([[0], np.cumsum(costs)])
        threads = choose_threads(threads, 2 * int(spent[-1]) * heads * depth, self.device)
        if threads == 1:
            return 1, whole
        count = count_windows(tokens, _AMPLE_TOKENS, threads)
        # Where each thread takes several, they get ever cheaper, so that the threads end together.
        shares = np.linspace(0, 1, count + 1) ** (1 if count == threads else 2)
        # Cuts fall between groups of heads, each of which shares its reads of the keys.
        groups = np.interp(shares * spent[-1], spent, np.arange(tokens + 1) * self.key_heads)
        return threads, windows_between(round(cut) * (heads // self.key_heads) for cut in groups.tolist())[::-1]


def _check_pack(pack: object) -> None:
    if not isinstance(pack, PackedAttention):
        raise TypeError(f"pack is a {type(pack).__name__}, but must come from attention_pack or attention_cache")


def attention_packed(
    queries: object,
    pack: PackedAttention,
    /,
    *,
    query_offsets: ArrayLike | None = None,
    scale: float | None = None,
    causal: bool = False,
    keys_before: int | None = None,
    keys_after: int | None = None,
    out: object = None,
    log_sum_exp: object = None,
    threads: int = 1,
) -> Array:
    """softmax(queries x keys x scale) x values, in f32. The scale is 1 / sqrt(depth) by default.

    A segment's last query stands at its last key. Each sees `keys_before` and `keys_after` keys around its own, and by
    default all. `log_sum_exp`, which the gradients need, is an f32 array of (tokens, heads) to fill.
    The queries have the pack's dtype, or are bf16 over e4m3 or a block-scaled dtype.
    """
    _check_pack(pack)
    with pack._lock:
        device, dtype = pack._device, pack._dtype
        batch = _Batch(queries, pack, query_offsets, scale, causal, keys_before, keys_after, WIDER_QUERIES[dtype])
        threads, windows = batch.share(threads)
        result, cells = prepare_output("out", out, device, batch.queries, batch.shape, F32, batch.inputs)
        target, logs = device.place(cells, keep=False), None
        results = [(target, cells)]
        if log_sum_exp is not None:
            others = [*batch.inputs, cells]
            _, given = prepare_output("log_sum_exp", log_sum_exp, device, cells, batch.shape[:2], F32, others)
            if not given.flags.c_contiguous:
                raise ValueError(f"log_sum_exp has strides {given.strides}, but must be contiguous")
            logs = device.place(given, stride_of(given), keep=False)
            results.append((logs, given))

        arguments = batch.dtype.code, dtype.code, *batch.arguments, target, stride_of(target), logs
        context = *batch.forward_workspace(dtype), device.mask, device.stream
        run(lambda begin, end: _native.nk_jit_attention_mixed(*arguments, begin, end, *context), windows, threads)
        device.finish(*results)
        return result


def attention_packed_gradients(
    queries: object,
    pack: PackedAttention,
    output: object,
    output_gradient: object,
    log_sum_exp: object,
    /,
    *,
    query_offsets: ArrayLike | None = None,
    scale: float | None = None,
    causal: bool = False,
    keys_before: int | None = None,
    keys_after: int | None = None,
    out: tuple[object, object, object] | None = None,
    threads: int = 1,
) -> tuple[Array, Array, Array]:
    """The f32 gradients of the queries, keys and values, from the arguments and both results of `attention_packed`.

    Those of the keys and values have `pack.key_offsets[-1]` tokens. Only the ones that count are written, and a new
    result is 0 elsewhere.
    """
    _check_pack(pack)
    if out is not None and not (isinstance(out, tuple) and len(out) == 3):
        raise TypeError("out must be a tuple of three arrays: the gradients of the queries, the keys and the values")
    with pack._lock:
        kernel, device = pack._device.find("attention_packed_gradients", pack._dtype), pack._device
        batch = _Batch(queries, pack, query_offsets, scale, causal, keys_before, keys_after)
        threads, _ = batch.share(threads)
        forward = [
            read_floats("output", output, batch.shape),
            read_floats("output_gradient", output_gradient, batch.shape),
            read_floats("log_sum_exp", log_sum_exp, batch.shape[:2]),
        ]
        key_shape = int(batch.key_offsets[-1]), pack.heads, pack.depth
        results: list[Array] = []
        cells: list[Array] = []
        for index, shape in enumerate([batch.shape, key_shape, key_shape]):
            given, others = out[index] if out else None, [*batch.inputs, *forward, *cells]
            result, rows = prepare_output(
                f"out[{index}]", given, device, batch.queries, shape, F32, others, zeroed=index > 0
            )
            results.append(result)
            cells.append(rows)
        if len(cells[1]) > 1 and stride_of(cells[1]) != stride_of(cells[2]):
            raise ValueError("out[1] and out[2] have different strides, but must have the same")

        outputs, d_outputs, logs = (device.place(rows, rows.shape[1] * F32.itemsize) for rows in forward)
        d_queries, d_keys = device.place(cells[0]), device.place(cells[1])
        d_values = device.place(cells[2], stride_of(d_keys))
        arguments = (
            *(*batch.arguments, outputs, d_outputs, stride_of(outputs), logs),
            *(d_queries, stride_of(d_queries), d_keys, d_values, stride_of(d_keys)),
        )
        windows = split(0, pack.segments * pack.heads, 1 if threads == 1 else threads * _UNEVEN_WINDOWS)
        run(lambda begin, end: kernel(*arguments, begin, end, *_NO_WORKSPACE, device.stream), windows, threads)
        device.finish(*zip((d_queries, d_keys, d_values), cells, strict=True))
        return results[0], results[1], results[2]
