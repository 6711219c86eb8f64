"""A bad call names its cause, and has written nothing."""

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import numkong_jit as nk


def ones(*shape, dtype=ml_dtypes.bfloat16):
    return np.ones(shape, dtype)


def floats(*shape):
    return np.full(shape, 7, np.float32)


def raw(*shape):
    return np.zeros(shape, np.uint8)


def product(out, a=None, **options):
    return nk.dots_packed(ones(4, 6) if a is None else a, nk.dots_pack(ones(6, 6)), out=out[:4, :6], **options)


def pack_keys(**options):
    return nk.attention_pack(ones(6, 2, 4), ones(6, 2, 4), **options)


def attend(out, queries=None, **options):
    queries = ones(6, 2, 4) if queries is None else queries
    return nk.attention_packed(queries, pack_keys(key_offsets=[0, 2, 6]), out=out[:6].reshape(6, 2, 4), **options)


def differentiate(*out):
    forward = floats(6, 2, 4), floats(6, 2, 4), floats(6, 2)
    return nk.attention_packed_gradients(ones(6, 2, 4), pack_keys(), *forward, out=out)


def heads(out):
    return out[:6].reshape(6, 2, 4)


def cache():
    return nk.attention_cache("bf16", heads=2, depth=4, capacity=5)


# Each is given 8 x 8 cells to write to.
VALUE_ERRORS = {
    "a has a depth of 5, but must have the 6 of b": lambda out: product(out, ones(4, 5)),
    r"a has shape \(6,\), but must have the axes \(rows, depth\)": lambda out: product(out, ones(6)),
    r"out has shape \(4, 6\), but must have \(3, 6\)": lambda out: product(out, ones(3, 6)),
    "out is read-only": lambda out: product(as_strided(out, writeable=False)),
    r"out has strides \(4, 32\)": lambda out: product(out.T),
    r"out has strides \(-32, 4\)": lambda out: product(out[::-1]),
    r"out has strides \(8, 4\)": lambda out: product(as_strided(out, strides=(8, 4))),
    "out overlaps": lambda out: product(out, out.view(ml_dtypes.bfloat16)[3:7, 11:5:-1][:, ::-1]),
    "end_row is 5, but must be from 0 to 4": lambda out: product(out, end_row=5),
    "start_row is 3, but must be from 0 to 2": lambda out: product(out, start_row=3, end_row=2),
    "threads is -1": lambda out: product(out, threads=-1),
    "dtype is 'f8', but must be one of bf16": lambda out: nk.dots_pack(out, "f8"),
    "dtype is 'void8'": lambda out: nk.dots_pack(raw(2, 2), "void8"),
    "device is 'tpu', but on this machine must be one of cpu, serial": lambda out: nk.dots_pack(out, device="tpu"),
    "depth is 66052, but may be at most 66051": lambda out: nk.angulars_symmetric(raw(8, 66052), out=out, threads=2),
    "has a depth of 5, but u1 needs a multiple of 8": lambda out: nk.hammings_pack(ones(2, 5, dtype=bool)),
    "a has a depth of 8, but mxfp4 needs a multiple of 32": lambda out: nk.astype(out, "mxfp4"),
    "out overlaps another": lambda out: nk.astype(out.view(ml_dtypes.bfloat16)[:, :8], "f32", out=out),
    r"out has strides \(32, 128, 4\)": lambda out: nk.astype(
        ones(4, 2, 8), "f32", out=out.reshape(2, 4, 8).swapaxes(0, 1)
    ),
    **{
        f"tensor_scale is {shown} in f32": lambda out, scale=scale: nk.astype(
            floats(2, 16), "nvfp4", tensor_scale=scale
        )
        for scale, shown in [(1e-60, 0.0), (-1, -1.0), (np.inf, "inf"), (np.nan, "nan")]
    },
    "the tensor scale of out is 0.0": lambda out: nk.astype(
        floats(8, 64), "nvfp4", out=nk.QuantizedArray("nvfp4", out.view(np.uint8), raw(8, 4), 0)
    ),
    "out has scales whose rows": lambda out: nk.astype(
        floats(8, 32), "mxfp4", out=nk.QuantizedArray("mxfp4", out.view(np.uint8)[:, :16], raw(8, 1))
    ),
    r"scales has shape \(2, 2\), but must have \(2, 1\)": lambda out: nk.QuantizedArray("mxfp4", raw(2, 16), raw(2, 2)),
    "bf16 needs no QuantizedArray": lambda out: nk.QuantizedArray("bf16", raw(2, 16)),
    r"values has shape \(5, 2, 4\)": lambda out: nk.attention_pack(ones(6, 2, 4), ones(5, 2, 4)),
    "key_offsets ends at 7, but keys has only 6": lambda out: pack_keys(key_offsets=[0, 7]),
    r"key_offsets\[2\] is 2, but must be at least the 4": lambda out: pack_keys(key_offsets=[0, 4, 2, 6]),
    "key_offsets runs from -1": lambda out: pack_keys(key_offsets=[-1, 6]),
    "key_offsets runs from 0 to 4294967302": lambda out: pack_keys(key_offsets=[0, 2**32 + 6]),
    "key_offsets is empty": lambda out: pack_keys(key_offsets=[]),
    r"key_lengths\[0\] is 7": lambda out: pack_keys(key_lengths=[7]),
    r"key_lengths has shape \(2,\), but must have \(1,\)": lambda out: pack_keys(key_lengths=[1, 2]),
    "depth is 0": lambda out: nk.attention_pack(ones(6, 2, 0), ones(6, 2, 0)),
    r"query_offsets has shape \(2,\), but must have \(3,\)": lambda out: attend(out, query_offsets=[0, 6]),
    "query_offsets runs from 0 to 7, but must run from 0 to 6": lambda out: attend(out, query_offsets=[0, 3, 7]),
    "query_offsets is needed": lambda out: attend(out, ones(2, 2, 4)),
    "queries has 3 heads": lambda out: attend(out, ones(6, 3, 4)),
    "queries has a depth of 2": lambda out: attend(out, ones(6, 2, 2)),
    "scale is NaN, but must be finite": lambda out: attend(out, scale=np.nan),
    "scale is infinite": lambda out: attend(out, scale=1e300),
    "keys_after is 2, but a causal": lambda out: attend(out, causal=True, keys_after=2),
    "keys_before is -1": lambda out: attend(out, keys_before=-1),
    "log_sum_exp overlaps": lambda out: attend(out, log_sum_exp=out.reshape(-1, 2)[20:26]),
    "log_sum_exp has strides": lambda out: attend(out, log_sum_exp=floats(6, 3)[:, :2]),
    r"out\[2\] overlaps": lambda out: differentiate(floats(6, 2, 4), heads(out), heads(out)),
    "different strides": lambda out: differentiate(heads(out), floats(6, 2, 4), floats(12, 2, 4)[::2]),
    "RoPE turns pairs": lambda out: nk.attention_rope(floats(6, 2, 3), floats(6, 1), floats(6, 1)),
    r"sin has shape \(5, 2\)": lambda out: nk.attention_rope(heads(out), floats(6, 2), floats(5, 2), out=heads(out)),
    "out overlaps another array": lambda out: nk.attention_rope(
        heads(out[1:]), floats(6, 2), floats(6, 2), out=heads(out)
    ),
    r"keys has shape \(1, 1, 8\), but must have \(1, 2, 4\)": lambda out: cache().append(ones(1, 1, 8), ones(1, 1, 8)),
    "segment is 1": lambda out: cache().room(1),
    "length is 1": lambda out: cache().truncate(1),
}
TYPE_ERRORS = {
    "a holds f64, but must hold bf16 or f32; numkong_jit.astype": lambda out: product(out, np.ones((4, 6))),
    "a holds int64": lambda out: product(out, ones(4, 6, dtype=np.int64)),
    "b holds >f4": lambda out: nk.dots_pack(ones(4, 6, dtype=">f4")),
    "b holds float8_e4m3fnuz": lambda out: nk.dots_pack(ones(4, 6, dtype=ml_dtypes.float8_e4m3fnuz)),
    "b holds u8, but must hold i8": lambda out: nk.dots_pack(raw(4, 6), "i8"),
    "b holds u8, but must hold mxfp8e4m3": lambda out: nk.dots_pack(raw(4, 32), "mxfp8e4m3"),
    "a is a list, but must be an array": lambda out: product(out, [[1.0] * 6] * 4),
    "b is a ndarray, but must be a PackedMatrix": lambda out: nk.dots_packed(out, out),
    "pack is a PackedMatrix": lambda out: nk.attention_packed(ones(6, 2, 4), nk.dots_pack(out)),
    "out holds int32, but must hold float32": lambda out: product(out.view(np.int32)),
    "bf16 has no hammings, only dots, angulars": lambda out: nk.hammings_packed(ones(4, 6), nk.dots_pack(ones(6, 6))),
    "threads is 1.5, but must be a whole number": lambda out: product(out, threads=1.5),
    "key_offsets holds float64": lambda out: pack_keys(key_offsets=[0, 5.5]),
    "out must be a tuple of three": lambda out: differentiate(heads(out)),
    "mxfp4 needs scales": lambda out: nk.QuantizedArray("mxfp4", raw(2, 16)),
    "i4 has no scales": lambda out: nk.QuantizedArray("i4", raw(2, 16), raw(2, 1)),
    "mxfp4 has no tensor scale": lambda out: nk.astype(floats(2, 32), "mxfp4", tensor_scale=2),
    "bf16 has neither a tensor scale nor nibbles": lambda out: nk.astype(out, "bf16", low_nibble_first=True),
    "for i4 must be a QuantizedArray": lambda out: nk.astype(floats(8, 64), "i4", out=out.view(np.uint8)),
    "NumPy cannot hold i4": lambda out: np.asarray(nk.QuantizedArray("i4", raw(2, 16))),
}
RUNTIME_ERRORS = {"f32": lambda out: nk.attention_pack(floats(6, 2, 4), floats(6, 2, 4))}
CASES = {ValueError: VALUE_ERRORS, TypeError: TYPE_ERRORS, RuntimeError: RUNTIME_ERRORS}


@pytest.mark.parametrize(("error", "message"), [(error, message) for error in CASES for message in CASES[error]])
def test_refusal(error, message):
    out = floats(8, 8)
    with pytest.raises(error, match=message):
        CASES[error][message](out)
    assert (out == 7).all()


def test_out_may_not_be_the_pack():
    memory = np.frombuffer(bytearray(nk.dots_pack(ones(6, 6)).data), np.uint8)
    with pytest.raises(ValueError, match="out overlaps"):
        nk.dots_packed(ones(4, 6), nk.PackedMatrix(memory), out=memory[128:224].view(np.float32).reshape(4, 6))


def test_out_may_lie_between_the_rows_of_an_input():
    shared = floats(4, 9)
    a = shared[:, :3].view(ml_dtypes.bfloat16)
    a[...] = 2
    nk.dots_packed(a, nk.dots_pack(ones(6, 6)), out=shared[:, 3:])
    assert (shared[:, 3:] == 12).all() and (a == 2).all()


@pytest.mark.gpu
@pytest.mark.parametrize("target", ["vulkan", "rocm", "cdna3", "metal", "apple10"])
def test_a_missing_gpu_gives_the_sentence_of_the_library(device, target):
    with pytest.raises(RuntimeError, match=r"(?i)ordinal is 99|vulkan|there is no (rocm|metal) device"):
        nk.dots_pack(ones(2, 2), device=f"{target}:99")
