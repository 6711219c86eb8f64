"""Runs attention and RoPE, and computes both plainly in float64. Arrays here are (tokens, heads, depth)."""

import numpy as np
from driver import refuse, succeed
from formats import MX_ELEMENTS, quantised, sample

GRADIENT_DTYPES = ["bf16", "nvfp4", *MX_ELEMENTS]
ATTENTION_DTYPES = [*GRADIENT_DTYPES, "f16", "e4m3", "i8"]
GRADIENTS = ["--query-gradient", "dq.npy", "--key-gradient", "dk.npy", "--value-gradient", "dv.npy"]


def save(**arrays):
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    return [f"{name}.npy" for name in arrays]


def attend(q, k, v, *options):
    succeed("run", "attention", *save(q=q, k=k, v=v), "-o", "out.npy", "--log-sum-exp", "lse.npy", *options)
    return np.load("out.npy"), np.load("lse.npy")


def refuse_attention(q, k, v, *options):
    return refuse("run", "attention", *save(q=q, k=k, v=v), "-o", "out.npy", *options)


def differentiate(q, k, v, output_gradient, *options):
    attend(q, k, v, "--output-gradient", *save(do=output_gradient), *GRADIENTS, *options)
    return [np.load(name) for name in GRADIENTS[1::2]]


def rope(x, *options):
    succeed("run", "rope", *save(x=x), "-o", "out.npy", *options)
    return np.load("out.npy")


def operands(rng, queries=70, keys=90, heads=4, key_heads=2, depth=24, dtype="bf16"):
    return [sample(rng, (*sizes, depth), dtype) for sizes in [(queries, heads), (keys, key_heads), (keys, key_heads)]]


def visible(queries, keys, before=np.inf, after=np.inf):
    ages = np.arange(keys - queries, keys)[:, None] - np.arange(keys)
    return (ages <= before) & (-ages <= after)


def converted(tensor, dtype):
    return quantised(tensor.reshape(-1, tensor.shape[-1]), dtype).reshape(tensor.shape)


def assert_within(found, expected, bounds):
    assert (found.dtype, found.shape) == (np.float32, expected.shape)
    np.testing.assert_array_equal(np.argwhere(~(np.abs(found - expected) <= bounds))[:5], np.empty((0, found.ndim)))


class Reference:
    """`mask` says which keys each query sees. The bounds are those that the library promises."""

    def __init__(self, q, k, v, mask, dtype="bf16", scale=None):
        self.group = q.shape[1] // k.shape[1]
        self.q = converted(q, dtype)
        self.k, self.v = (converted(tensor, dtype).repeat(self.group, axis=1) for tensor in (k, v))
        self.scale = q.shape[2] ** -0.5 if scale is None else scale
        scores = np.where(mask[:, None], self.scale * np.einsum("qhd,khd->qhk", self.q, self.k), -np.inf)
        self.log_sum_exp = np.logaddexp.reduce(scores, axis=2)
        self.weights = np.exp(scores - np.nan_to_num(self.log_sum_exp, neginf=0)[..., None])
        self.output = np.einsum("qhk,khd->qhd", self.weights, self.v)
        self.tolerance = 2**-5 if dtype in ("i8", "e4m3") else 2**-7

    def check(self, found):
        output, log_sum_exp = found
        size = np.einsum("qhk,khd->qhd", self.weights, np.abs(self.v)) + np.abs(self.v).max() / 8
        assert_within(output, self.output, self.tolerance * size)
        np.testing.assert_allclose(log_sum_exp, self.log_sum_exp, rtol=0, atol=self.tolerance)

    def gradients(self, given, of, sign):
        q, k, v, output, given = map(of, (self.q, self.k, self.v, self.output, given))
        dots = np.einsum("qhd,khd->qhk", given, v) + sign * (given * output).sum(axis=2, keepdims=True)
        dots *= of(self.scale) * self.weights
        pairs = (dots, q), (self.weights, given)
        shared = (np.einsum("qhk,qhd->khd", *pair) for pair in pairs)
        summed = (each.reshape(len(k), -1, self.group, each.shape[2]).sum(axis=2) for each in shared)
        return [np.einsum("qhk,khd->qhd", dots, k), *summed]

    def check_gradients(self, found, given):
        truths, sizes = self.gradients(given, np.positive, -1), self.gradients(given, np.abs, 1)
        for gradient, truth, size in zip(found, truths, sizes, strict=True):
            assert_within(gradient, truth, size / 64)


def angles(positions, depth, base=10000):
    return np.outer(positions, base ** (-np.arange(0, depth, 2) / depth))


def check_rope(found, x, turns, dtype="f32"):
    first, second = np.split(converted(x, dtype), 2, axis=2)
    turned = (first + 1j * second) * np.exp(1j * turns)[:, None]
    rounding = {"f32": 2**-20, "bf16": 2**-8, "e4m3": 2**-4}[dtype]
    bounds = rounding * (np.tile(np.abs(turned), 2) + 2**-6)
    assert_within(found, np.concatenate([turned.real, turned.imag], axis=2), bounds)
    np.testing.assert_array_equal(found, converted(found, dtype))
