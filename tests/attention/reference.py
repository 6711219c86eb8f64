"""Attention and its gradients in f64, with the error that each cell is allowed."""

from dataclasses import dataclass

import numpy as np
from formats import exact_values_of

UNIT = 2.0**-22
LARGEST = float(np.finfo(np.float32).max)


@dataclass
class Truth:
    """`values` is NaN wherever nothing may be written."""

    values: np.ndarray
    bounds: np.ndarray

    @classmethod
    def unwritten(cls, *shape):
        return cls(np.full(shape, np.nan), np.zeros(shape))

    def put(self, rows, values, bounds):
        """From arrays that have heads first."""
        self.values[rows], self.bounds[rows] = values.swapaxes(0, 1), bounds.swapaxes(0, 1)


def visible(queries, keys, band):
    ahead = np.arange(keys) - (np.arange(queries)[:, None] + keys - queries)
    before, after = (min(reach, queries + keys) for reach in band)
    return (-before <= ahead) & (ahead <= after)


class Segment:
    """Arrays are [query heads, tokens, ...]."""

    def __init__(self, batch, rows, slots, q, k, v):
        self.rows, self.slots, self.scale = rows, slots, float(np.float32(batch.scale))
        group = batch.heads // batch.keys.heads
        self.q = q[rows].swapaxes(0, 1)
        self.k, self.v = (each[slots].swapaxes(0, 1).repeat(group, axis=0) for each in (k, v))
        self.seen = visible(self.q.shape[1], self.k.shape[1], batch.band)
        self.scores = np.where(self.seen, self.q @ self.k.mT * self.scale, -np.inf)
        top = self.scores.max(axis=2, keepdims=True, initial=-np.inf)
        powers = np.where(self.seen, np.exp(self.scores - top), 0)
        total = powers.sum(axis=2, keepdims=True)
        self.weights = np.where(self.seen, powers / total, 0)
        self.log_sum_exp = (top + np.log(total))[..., 0]

    def largest_seen(self, cells):
        return np.where(self.seen, cells, 0).max(axis=2, initial=0)

    def score_rounding(self):
        """The most that f32 may move a row's scores."""
        terms = self.largest_seen(np.abs(self.q) @ np.abs(self.k).mT)
        return (self.q.shape[2] + 1) * UNIT * abs(self.scale) * terms


def segments(batch):
    keys = batch.keys
    q = exact_values_of(batch.q).reshape(-1, batch.heads, keys.depth)
    k, v = (exact_values_of(each).reshape(-1, keys.heads, keys.depth) for each in (keys.k, keys.v))
    for first, end, slots in zip(batch.offsets[:-1], batch.offsets[1:], keys.slots, strict=True):
        yield Segment(batch, slice(first, end), slots, q, k, v)


def forward(batch, exact_dots=False):
    """The output and the log-sum-exp. With `exact_dots`, nothing is allowed for the rounding of the scores."""
    precision = 2.0**-5 if batch.keys.format.name in ("i8", "e4m3") else 2.0**-7
    output = Truth.unwritten(batch.tokens, batch.heads, batch.keys.depth)
    logs = Truth.unwritten(batch.tokens, batch.heads)
    for each in segments(batch):
        rounding = each.score_rounding() * (not exact_dots)
        largest = each.largest_seen(np.abs(each.v).max(axis=2)[:, None])
        magnitudes = each.weights @ np.abs(each.v)
        bounds = precision * (magnitudes + largest[..., None] / 8) + np.expm1(2 * rounding)[..., None] * magnitudes
        output.put(each.rows, each.weights @ each.v, bounds)
        is_flat = each.largest_seen(np.abs(each.scores)) == 0
        bounds = np.where(is_flat, 1e-4, precision) + rounding + UNIT * np.abs(each.log_sum_exp)
        bounds[:, ~each.seen.any(axis=1)] = 0
        overflows = np.abs(each.log_sum_exp) > LARGEST
        logs.put(each.rows, np.where(overflows, each.log_sum_exp * np.inf, each.log_sum_exp), bounds * ~overflows)
    return output, logs


def gradients(batch, d_output):
    """Of the queries, the keys and the values."""
    keys = batch.keys
    d_q = Truth.unwritten(batch.tokens, batch.heads, keys.depth)
    d_k, d_v = (Truth.unwritten(keys.offsets[-1], keys.heads, keys.depth) for _ in "kv")

    def formulas(each, q, k, v, output, d_output, sign):
        means = (d_output * output).sum(axis=2, keepdims=True)
        d_scores = each.weights * (d_output @ v.mT + sign * means)
        by_key_head = keys.heads, batch.heads // keys.heads, *k.shape[1:]
        shared = d_scores.mT @ q, each.weights.mT @ d_output
        return d_scores @ k, *(cells.reshape(by_key_head).sum(axis=1) for cells in shared)

    for each in segments(batch):
        operands = each.q, each.k, each.v, each.weights @ each.v, d_output[each.rows].swapaxes(0, 1).astype(np.float64)
        results = zip(formulas(each, *operands, -1), formulas(each, *map(np.abs, operands), 1), strict=True)
        places = (d_q, each.rows, each.scale), (d_k, each.slots, each.scale), (d_v, each.slots, 1)
        for (truth, rows, factor), (values, magnitudes) in zip(places, results, strict=True):
            # A weight that is too small for f32 may flush to zero.
            truth.put(rows, factor * values, abs(factor) * 2.0**-6 * magnitudes + 2.0**-120 * (magnitudes > 0))
    return d_q, d_k, d_v
