"""PyTorch is large, so only the long tests have it."""

import os

import numpy as np
import pytest
from operands import assert_close, draw

import numkong_jit as nk

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def torch():
    return __import__("torch") if os.environ.get("CI") == "true" else pytest.importorskip("torch")


@pytest.mark.parametrize("name", ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "int8"])
def test_tensors_go_in_and_are_written(torch, rng, name):
    dtype = getattr(torch, name)
    a, b = (torch.from_numpy(rng.normal(size=(rows, 80)) * 9).to(dtype)[::2, 3:73] for rows in (14, 134))
    wanted = (a.double() @ b.double().T).numpy()
    pack = nk.dots_pack(b, dtype)
    assert_close(found := nk.dots_packed(a, pack), wanted)
    out = torch.from_numpy(np.zeros_like(found))
    assert nk.dots_packed(a, pack, out=out).ctypes.data == out.data_ptr()
    assert (out.numpy() == found).all()


def test_fp4_has_its_low_nibble_first_and_is_not_copied(torch, rng):
    (a, a_values), (b, b_values) = draw(rng, "mxfp4", 7, 96), draw(rng, "mxfp4", 67, 96, low_first=True)
    codes = torch.from_numpy(b.codes).view(torch.float4_e2m1fn_x2)
    weights = nk.QuantizedArray("mxfp4", codes, torch.from_numpy(b.scales).view(torch.float8_e8m0fnu))
    assert weights.low_nibble_first and weights.codes.ctypes.data == codes.data_ptr()
    assert_close(a @ nk.dots_pack(weights), a_values @ b_values.T)
    one_then_six = torch.tensor([0x72], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    assert nk.astype(one_then_six, "f32").tolist() == [1, 6]


def test_attention_and_its_gradients_agree_with_autograd(torch, rng):
    q, k, v, d_output = (torch.from_numpy(rng.normal(size=(heads, 40, 32))).bfloat16() for heads in (4, 2, 2, 4))
    exact = [each.double().requires_grad_() for each in (q, k, v)]
    wanted = torch.nn.functional.scaled_dot_product_attention(*exact, is_causal=True, enable_gqa=True)
    wanted.backward(d_output.double())

    q, k, v, d_output = (each.transpose(0, 1) for each in (q, k, v, d_output.float()))
    pack, logs = nk.attention_pack(k, v, key_offsets=torch.tensor([0, 40])), torch.empty(40, 4)
    output = nk.attention_packed(q, pack, causal=True, log_sum_exp=logs)
    gradients = nk.attention_packed_gradients(q, pack, output, d_output, logs, causal=True)
    for found, truth in zip([output, *gradients], [wanted.detach(), *(each.grad for each in exact)], strict=True):
        assert_close(found, truth.transpose(0, 1).numpy(), 2.0**-6)


def test_a_tensor_that_needs_its_gradient_is_refused_with_the_remedy(torch):
    with pytest.raises(BufferError, match="detach"):
        nk.dots_pack(torch.ones(2, 2, requires_grad=True))


def test_a_negated_view_is_refused_with_the_remedy(torch):
    negated = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    with pytest.raises(ValueError, match="resolve_neg"):
        nk.astype(negated, "f32")
    assert nk.astype(negated.resolve_neg(), "f32").tolist() == [-2, -4]


def test_a_tensor_whose_storage_was_freed_is_refused(torch):
    weights = torch.ones(4, 32)
    weights.untyped_storage().resize_(0)  # As sharded training does between uses.
    with pytest.raises(ValueError, match=r"b has shape \(4, 32\), but no memory"):
        nk.dots_pack(weights)
