"""The oracles of attention and of the recurrences, beside PyTorch.

The oracles go token by token. Where a recurrence has a closed form, PyTorch computes that instead.
"""

import importlib
import math

import numpy as np
import pytest

from crosslane.ops.call import Arithmetic, shape_of
from crosslane.ops.oracle.expectation import each_of
from crosslane.ops.registry import expect
from sequence_support import RECURRENT, cases_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def torch():
    return importlib.import_module("torch")


def tensors_of(torch, call):
    def tensor(one):
        if one.type == "i32":
            return torch.tensor(one.data.view("<i4")).long()
        return torch.tensor(one.values()).double().reshape(shape_of(one)[::-1])

    return {one.name: tensor(one) for one in call.inputs}


def check(case, call, outputs):
    """Both are in float64, so they must agree far inside the bound."""
    expected = each_of(expect(call, Arithmetic(case.info.activation)))
    for numbers, output in zip(expected, outputs, strict=True):
        error = np.abs(output.numpy().reshape(numbers.values.shape) - numbers.values)
        assert (error <= 1e-3 * numbers.bounds + 1e-11).all(), case.id


def alibi_slopes(heads):
    """By the rule of the paper, whose largest bias is 8."""
    whole = 2 ** math.floor(math.log2(heads))
    own = [2 ** (-8 / whole * (head + 1)) for head in range(whole)]
    return own if whole == heads else own + alibi_slopes(2 * whole)[::2][: heads - whole]


@pytest.mark.parametrize("kind", ["f32", "f16", "bf16", "q8_0", "q4_0", "q5_1", "q4_K"])
def test_attention_agrees_with_scaled_dot_product_attention(torch, kind):
    for case in cases_of("flash_attn_ext", kind):
        call = case.build(0, None)
        given = tensors_of(torch, call)
        q, k, v = given["queries"], given["keys"], given["values"]
        scale, alibi, cap = (float(np.float32(one)) for one in call.parameters)
        seqs, heads, n, _ = q.shape
        if "key rows" in given:
            k, v = (torch.stack([one[0][:, rows] for rows in given["key rows"]]) for one in (k, v))
        bias = torch.zeros(seqs, heads, n, k.shape[2], dtype=torch.float64)
        if (mask := given.get("mask")) is not None:
            for head, slope in enumerate(alibi_slopes(heads)):
                bias[:, head] = mask[:, head % mask.shape[1]] * (slope if alibi else 1)
        if cap:  # as a bias, which turns each score into its capped one
            scores = scale * q @ k.repeat_interleave(heads // k.shape[1], 1).mT
            bias += cap * torch.tanh(scores / cap) - scores
        if "sinks" in given:
            k, v = (torch.nn.functional.pad(one, (0, 0, 0, 1)) for one in (k, v))
            bias = torch.cat([bias, given["sinks"].view(1, -1, 1, 1).expand(seqs, -1, n, 1)], -1)
        attend = torch.nn.functional.scaled_dot_product_attention
        check(case, call, [attend(q, k, v, bias, scale=scale, enable_gqa=True).transpose(1, 2)])


def closed_form(torch, start, log_decays, keys, values):
    """[sequence, token, head, key, value]: each state as a sum over all that came before it."""
    total = log_decays.expand(keys.shape).cumsum(1)
    is_past = torch.ones(keys.shape[1], keys.shape[1]).tril().bool()[:, :, None, None]
    since = torch.where(is_past, total[:, :, None] - total[:, None], -math.inf).exp()
    added = torch.einsum("stuhk,suhk,suhv->sthkv", since, keys, values)
    return total.exp()[..., None] * start[:, None] + added


def by_matrices(torch, start, transitions, added):
    """S = S T + B, with every T written out."""
    states = [start]
    for transition, more in zip(transitions.unbind(1), added.unbind(1), strict=True):
        states.append(states[-1] @ transition + more)
    return torch.stack(states[1:], 1)


def latest(states, call):
    kept = call.outputs[1].rows * call.outputs[1].elements // states[:, 0].numel()
    return states.flip(1)[:, :kept].transpose(0, 1)


def rwkv_wkv6(torch, call, k, v, r, bonus, decay, start):
    states = closed_form(torch, start, decay.log().clamp(-800), k, v)
    before = torch.cat([start[:, None], states[:, :-1]], 1)
    now = (r * bonus * k).sum(-1, keepdim=True) * v
    return torch.einsum("sthk,sthkv->sthv", r, before) + now, states[:, -1]


def gated_linear_attn(torch, call, k, v, q, gates, start):
    states = closed_form(torch, start, gates.log().clamp(-800), k, v)
    scale = float(np.float32(call.parameters[0]))
    return scale * torch.einsum("sthk,sthkv->sthv", q, states), states[:, -1]


def rwkv_wkv7(torch, call, r, w, k, v, a, b, start):
    transitions = torch.diag_embed(w) + a[..., None] @ b[..., None, :]
    states = by_matrices(torch, start, transitions, v[..., None] @ k[..., None, :])
    return torch.einsum("sthvk,sthk->sthv", states, r), states[:, -1]


def gated_delta_net(torch, call, q, k, v, gates, beta, start):
    size, shared = v.shape[-1], torch.arange(v.shape[2]) % k.shape[2]
    q, k = q[:, :, shared], k[:, :, shared]
    householder = torch.eye(size) - (beta * k)[..., None] @ k[..., None, :]
    transitions = torch.diag_embed(gates.exp().expand(k.shape)) @ householder
    states = by_matrices(torch, start, transitions, (beta * v)[..., None] @ k[..., None, :])
    return torch.einsum("sthvk,sthk->sthv", states, q) / math.sqrt(size), latest(states, call)


def ssm_scan(torch, call, pool, x, dt, rates, b, c, ids):
    b, c = (one.repeat_interleave(x.shape[2] // one.shape[2], 2) for one in (b, c))
    step = torch.nn.functional.softplus(dt[0], threshold=50)[..., None]
    states = closed_form(torch, pool[ids[0]].mT, step * rates, b, step * x).mT
    return torch.einsum("sthvk,sthk->sthv", states, c), latest(states, call)


def ssm_conv(torch, call, rows, filters):
    channels = filters.shape[2]
    return [torch.conv1d(rows[0], filters.view(channels, 1, -1), groups=channels).mT]


@pytest.mark.parametrize("op", RECURRENT)
def test_each_recurrence_agrees_with_its_other_form(torch, op):
    for case in cases_of(op):
        call = case.build(0, None)
        check(case, call, globals()[op](torch, call, *tensors_of(torch, call).values()))
