"""The oracles beside the products agree with PyTorch, which works in float64 here."""

import importlib.util
import math

import numpy as np
import pytest

from crosslane.formats.blocks import decode
from crosslane.ops.call import Arithmetic, shape_of
from crosslane.ops.oracle.expectation import Numbers
from crosslane.ops.registry import expect
from operation_support import OPERATIONS, cases_of
from support import need

pytestmark = pytest.mark.slow
torch = F = None


@pytest.fixture(autouse=True)
def _pytorch():
    global torch, F
    need(importlib.util.find_spec("torch"), "torch")
    torch, F = map(importlib.import_module, ("torch", "torch.nn.functional"))


def loaded(tensor):
    integers = {"i32": "<i4", "i64": "<i8"}.get(tensor.type)
    values = tensor.data.view(integers).astype(int) if integers else tensor.values().astype(float)
    return torch.tensor(values).reshape(shape_of(tensor)[::-1])


def gradient(function, x, outer):
    return torch.autograd.functional.vjp(function, x, outer)[1]


def gated(gate):
    def apply(call, *inputs):
        x, up = inputs if len(inputs) == 2 else inputs[0].chunk(2, -1)
        return gate(up) * x if call.path == "swapped" else gate(x) * up

    return apply


def gelu(x):
    return F.gelu(x, approximate="tanh")


def gelu_quick(x):
    return x * torch.sigmoid(1.702 * x)


def real(call, index=0):
    return float(np.float32(call.parameters[index]))


def group_norm(call, x):
    size = math.ceil(x.shape[1] / call.parameters[1])
    if size * call.parameters[1] == x.shape[1]:
        return F.group_norm(x, call.parameters[1], eps=real(call))
    return torch.cat([F.layer_norm(g, g.shape[1:], eps=real(call)) for g in x.split(size, 1)], 1)


def alibi_slopes(heads):
    """As the paper has them, for a largest bias of 8."""
    whole = 2 ** int(math.log2(heads))
    series = [2 ** (-8 * (head + 1) / whole) for head in range(whole)]
    return series if whole == heads else series + alibi_slopes(2 * whole)[::2][: heads - whole]


def soft_max(call, x, mask=0, sinks=None):
    if any(call.parameters[1:]):
        mask = mask * x.new_tensor(alibi_slopes(x.shape[1]))[:, None, None]
    logits = x * real(call) + mask
    if sinks is None:
        return logits.softmax(-1)
    extra = sinks.reshape(-1, 1, 1).expand(*x.shape[:3], 1)
    return torch.cat([extra, logits], -1).softmax(-1)[..., 1:]


def cross_entropy_loss_back(_, logits, labels, outer):
    # Labels in f32 add up to 1 only nearly, and ggml's definition takes that for granted.
    logits, labels = logits.flatten(0, 2), labels.flatten(0, 2)
    excess = (labels.sum(1, keepdim=True) - 1) * logits.softmax(1) * outer.item() / len(logits)
    return gradient(lambda x: F.cross_entropy(x, labels), logits, outer.squeeze()) - excess


def soft_max_back(call, outer, y):
    return real(call) * torch._softmax_backward_data(outer, y, -1, y.dtype)


def rope(call, x, positions, factors=None):
    """A rotation matrix for each token, applied to its heads."""
    turned, mode, context, base, scale, yarn, magnitude, fast, slow, offset, *sections = (
        real(call, index) for index in range(len(call.parameters))
    )
    pairs, tokens = int(turned) if mode == 24 else int(turned) // 2, x.shape[1]
    owners = [which for which, count in enumerate(sections) for _ in range(int(count))]
    owners = [0, 1, 2] * pairs if mode == 40 else owners or [0] * pairs
    turns = [
        turned * math.log(context / (2 * math.pi * n)) / (2 * math.log(base)) for n in (fast, slow)
    ]
    low, high = max(math.floor(turns[0]), 0), min(math.ceil(turns[1]), turned - 1)
    matrices = torch.eye(x.shape[-1], dtype=x.dtype).repeat(tokens, 1, 1)
    for pair in range(pairs):
        step = owners[:pair].count(owners[pair]) if mode == 24 else pair
        frequency = base ** (-2 * step / turned) / (1 if factors is None else factors.ravel()[pair])
        scaled = min(max((pair - low) / max(high - low, 0.001), 0), 1) if yarn else 1
        angle = positions.reshape(-1, tokens)[owners[pair]].double() * frequency
        angle = angle * (scaled * scale + 1 - scaled)
        size = magnitude * (1 + 0.1 * math.log(1 / scale) if yarn else 1)
        a, b = (
            int(offset) + at for at in ((pair, pair + pairs) if mode else (2 * pair, 2 * pair + 1))
        )
        matrices[:, a, a] = matrices[:, b, b] = size * angle.cos()
        matrices[:, a, b], matrices[:, b, a] = -size * angle.sin(), size * angle.sin()
    return torch.einsum("tij,bthj->bthi", matrices, x)


def steps(call, sides):
    return (call.parameters[at : at + sides][::-1] for at in range(0, 3 * sides, sides))


def conv_3d(call, kernel, image):
    split = (one.unflatten(0, (-1, call.parameters[-1])) for one in (image, kernel))
    return F.conv3d(*split, None, *steps(call, 3))


def hadamard(_, matrix, x):
    """The butterflies, which must also be what the case's own matrix does."""
    y = x.reshape(-1, *[2] * int(math.log2(x.shape[-1])))
    for bit in range(1, y.ndim):
        low, high = y.unbind(bit)
        y = torch.stack([low + high, low - high], bit) / math.sqrt(2)
    assert torch.allclose(F.linear(x, matrix[0, 0]).ravel(), y.ravel(), atol=1e-4)
    return y


def out_prod(_, a, b):
    served = b.unflatten(1, (a.shape[1], -1)).unflatten(0, (a.shape[0], -1))
    return torch.einsum("bpnk,bcpqnm->bcpqmk", a, served)


def lightning_indexer(_, queries, keys, weights, mask):
    scores = F.relu(queries @ keys.permute(0, 2, 3, 1))
    return (weights.transpose(1, 2) @ scores).squeeze(2) + mask[:, 0]


def set_rows(call, table, rows, ids):
    if call.type != "f32":
        rows = rounded(call.type, rows)
    return table.scatter(2, ids[0, ..., None].expand_as(rows), rows)


def rounded(type_name, x):
    if type_name != "q8_0":
        return x.float().to({"f16": torch.half, "bf16": torch.bfloat16}[type_name]).double()
    blocks = x.float().unflatten(-1, (-1, 32))
    scales = blocks.abs().amax(-1, keepdim=True) / 127
    codes = (blocks * (1 / scales)).double()
    return ((codes + codes.sign() / 2).trunc() * scales.half()).flatten(-2)


def acc(call, whole, part):
    column, row = call.parameters
    right, below = whole.shape[3] - part.shape[3] - column, whole.shape[2] - part.shape[2] - row
    return (whole + F.pad(part, (column, right, row, below))).float()


def get_rows_back(call, rows, ids):
    table = rows.new_zeros(call.parameters[0], rows.shape[-1])
    return gradient(lambda table: F.embedding(ids.ravel(), table), table, rows[0, 0])


def copied(call, x):
    return x if call.output.type in ("f32", call.inputs[0].type) else rounded(call.output.type, x)


IN_PYTORCH = {
    "add": lambda _, a, b: (a + b).float(),
    "mul": lambda _, a, b: (a * b).float(),
    "scale": lambda call, x: x * real(call) + real(call, 1),
    "acc": acc,
    "add_id": lambda _, a, b, ids: (
        a + F.embedding(ids[0] + 1, F.pad(b[0, 0], (0, 0, 1, 0)))
    ).float(),
    "cpy": copied,
    "cont": copied,
    "dup": copied,
    "get_rows": lambda _, table, ids: torch.take_along_dim(table, ids[0, ..., None], 2),
    "get_rows_back": get_rows_back,
    "set_rows": set_rows,
    "silu": lambda _, x: F.silu(x),
    "gelu": lambda _, x: gelu(x),
    "gelu_quick": lambda _, x: gelu_quick(x),
    "swiglu": gated(lambda x: F.silu(x)),
    "geglu": gated(gelu),
    "geglu_quick": gated(gelu_quick),
    "norm": lambda call, x: F.layer_norm(x, x.shape[-1:], eps=real(call)),
    "rms_norm": lambda call, x, w=1: F.rms_norm(x, x.shape[-1:], eps=real(call)) * w,
    "l2_norm": lambda call, x: F.normalize(x, dim=-1, eps=real(call)),
    "group_norm": group_norm,
    "soft_max": soft_max,
    "soft_max_back": soft_max_back,
    "cross_entropy_loss_back": cross_entropy_loss_back,
    "rope": rope,
    "rope_back": lambda call, dy, *rest: gradient(lambda x: rope(call, x, *rest), 0 * dy, dy),
    "conv_2d": lambda call, w, x: F.conv2d(x, w, None, *steps(call, 2)),
    "conv_2d_dw": lambda call, w, x: F.conv2d(x, w, None, *steps(call, 2), groups=len(w)),
    "conv_3d": conv_3d,
    "conv_transpose_1d": lambda call, w, x: F.conv_transpose1d(
        x[0], w[0], None, call.parameters[0]
    ),
    "conv_transpose_2d": lambda call, w, x: F.conv_transpose2d(x, w, None, call.parameters[0]),
    "out_prod": out_prod,
    "mul_mat_hadamard": hadamard,
    "lightning_indexer": lightning_indexer,
}


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_oracle_agrees(op):
    cases = cases_of(op)
    assert cases
    for case in cases:
        call = case.build(0, None)
        ours = expect(call, Arithmetic())
        theirs = IN_PYTORCH[op](call, *map(loaded, call.inputs)).double().numpy().ravel()
        if isinstance(ours, Numbers):  # far closer than the bound, which is for f32
            values, slack = ours.values.ravel(), np.nan_to_num(ours.bounds.ravel()) / 1e4
        else:
            values, slack = decode(call.output.type, ours.alternatives[0]).ravel(), 0
        with np.errstate(invalid="ignore"):
            assert ((values == theirs) | (np.abs(values - theirs) <= slack)).all(), case.id
