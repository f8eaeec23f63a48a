"""Layers that carry a state from token to token. Each gives its output, and then its state.

Inputs are [sequence, token, head, element], and a state is [sequence, head, row, column]. In the
formulas S is the state of one head, vectors are rows, and ' transposes.

Each step only adds and multiplies, so `polynomial` bounds it from its count of roundings, and the
state carries its error on to the next token. rwkv_wkv7 and gated_delta_net subtract from their
state, which magnitudes cannot see. Their bound may nearly double with each token, so their cases
have at most 33 tokens, and those with over 10 subtract less.
"""

from collections.abc import Callable

import numpy as np

from crosslane.formats.blocks import Reals
from crosslane.ops.arrays import array_of
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.oracle.expectation import Numbers, growth
from crosslane.ops.oracle.inexact import Inexact, exponential, polynomial
from crosslane.ops.rows import EXP_ROUNDINGS, row_parameter

Answer = tuple[Numbers, Numbers]
Step = Callable[..., tuple[Inexact, Inexact]]  # a state and a token's inputs -> output, state
_LOG_ROUNDINGS = 4  # 2 ULP


def _scan(step: Step, start: Reals, *inputs: Inexact | Reals, snapshots: int = 1) -> Answer:
    """The states after the last `snapshots` tokens are kept, the latest first."""
    first = inputs[0].values if isinstance(inputs[0], Inexact) else inputs[0]
    outputs, states = [], [Inexact(start, np.zeros_like(start))]
    for token in range(first.shape[1]):
        output, state = step(states[0], *(one[:, token] for one in inputs))
        outputs.append(output)
        states = [state, *states[: snapshots - 1]]
    return Inexact.stack(outputs, 1).as_rows(), Inexact.stack(states, 0).as_rows()


def _outer(column: Reals, row: Reals) -> Reals:
    return column[..., None] * row[..., None, :]


def _times_column(matrix: Reals, column: Reals) -> Reals:
    return (matrix @ column[..., None])[..., 0]


def _row_times(row: Reals, matrix: Reals) -> Reals:
    return (row[..., None, :] @ matrix)[..., 0, :]


def _decayed_rows(state: Reals, decay: Reals, key: Reals, value: Reals) -> Reals:
    return decay[..., None] * state + _outer(key, value)


def rwkv_wkv6(call: Call, _: Arithmetic) -> Answer:
    """y = r (S + diag(u) k'v), and then S = diag(w) S + k'v."""
    keys, values, receptance, bonus, decay, start = map(array_of, call.inputs)

    def read(state: Reals, k: Reals, v: Reals, r: Reals, u: Reals) -> Reals:
        return _row_times(r, state + _outer(u * k, v))

    def step(state: Inexact, k: Reals, v: Reals, r: Reals, w: Reals) -> tuple[Inexact, Inexact]:
        output = polynomial(read, k.shape[-1] + 3, state, k, v, r, bonus[0])
        return output, polynomial(_decayed_rows, 2, state, w, k, v)

    return _scan(step, start, keys, values, receptance, decay)


def gated_linear_attn(call: Call, _: Arithmetic) -> Answer:
    """S = diag(g) S + k'v, and then y = scale q S."""
    keys, values, queries, gates, start = map(array_of, call.inputs)

    def step(state: Inexact, k: Reals, v: Reals, q: Reals, g: Reals) -> tuple[Inexact, Inexact]:
        state = polynomial(_decayed_rows, 2, state, g, k, v)
        return polynomial(_row_times, k.shape[-1] + 1, q, state), state

    return _scan(step, start, keys, values, queries * row_parameter(call), gates)


def rwkv_wkv7(call: Call, _: Arithmetic) -> Answer:
    """S = S diag(w) + (S a') b + v'k, and then y = S r'."""
    *inputs, start = map(array_of, call.inputs)
    size = start.shape[-1]

    def update(state: Reals, w: Reals, k: Reals, v: Reals, recalled: Reals, b: Reals) -> Reals:
        return state * w[..., None, :] + _outer(recalled, b) + _outer(v, k)

    def step(state: Inexact, *token: Reals) -> tuple[Inexact, Inexact]:
        r, w, k, v, a, b = token
        recalled = polynomial(_times_column, size, state, a)
        state = polynomial(update, 3, state, w, k, v, recalled, b)
        return polynomial(_times_column, size, state, r), state

    return _scan(step, start, *inputs)


def delta_net_snapshots(tokens: int, slots: float) -> int:
    """ggml promises the earlier states only if it has room for those of all tokens."""
    return tokens if tokens <= slots else 1


def gated_delta_net(call: Call, _: Arithmetic) -> Answer:
    """S = S diag(exp g), then S = S + beta (v' - S k') k, and then y = S q' / sqrt(size)."""
    queries, keys, values, gates, rates, start = map(array_of, call.inputs)
    tokens, heads, size = values.shape[1:]
    queries, keys = (np.tile(one, (1, 1, heads // one.shape[2], 1)) for one in (queries, keys))

    def correction(state: Reals, minus_k: Reals, v: Reals, beta: Reals) -> Reals:
        return beta * (v + _times_column(state, minus_k))

    def step(state: Inexact, decay: Inexact, *token: Reals) -> tuple[Inexact, Inexact]:
        q, k, v, beta = token
        state = polynomial(np.multiply, 1, state, decay[..., None, :])
        change = polynomial(correction, size + 2, state, -k, v, beta)
        state = polynomial(lambda s, c, k: s + _outer(c, k), 2, state, change, k)
        return polynomial(_times_column, size + 3, state, q), state

    inputs = exponential(gates, EXP_ROUNDINGS), queries / np.sqrt(size), keys, values, rates
    return _scan(step, start, *inputs, snapshots=delta_net_snapshots(tokens, call.parameters[0]))


def ssm_snapshots(tokens: int, slots: float) -> int:
    return min(tokens, int(slots))


def _softplus(x: Reals) -> Inexact:
    """As log(1 + exp x), where the roundings of the argument become an absolute error."""
    y = np.logaddexp(0, x)
    return Inexact(y, growth(EXP_ROUNDINGS + 1) + growth(_LOG_ROUNDINGS) * y)


def ssm_scan(call: Call, _: Arithmetic) -> Answer:
    """d = softplus(dt), S = S diag(exp(d A)) + d x'B, and then y = S C'."""
    pool, xs, dts, rates, bs, cs = map(array_of, call.inputs[:6])
    start = pool[call.inputs[6].data.view("<i4")[0]]
    bs, cs = (one.repeat(xs.shape[2] // one.shape[2], axis=2) for one in (bs, cs))
    steps = _softplus(dts[0, ..., None])
    decays = exponential(polynomial(np.multiply, 1, steps, rates), EXP_ROUNDINGS)

    def update(state: Reals, decay: Reals, d: Reals, x: Reals, b: Reals) -> Reals:
        return state * decay[..., None, :] + _outer(d * x, b)

    def step(state: Inexact, decay: Inexact, d: Inexact, *token: Reals) -> tuple[Inexact, Inexact]:
        x, b, c = token
        state = polynomial(update, 3, state, decay, d, x, b)
        return polynomial(_times_column, c.shape[-1], state, c), state

    kept = ssm_snapshots(xs.shape[1], call.parameters[0])
    return _scan(step, start, decays, steps, xs, bs, cs, snapshots=kept)


def ssm_conv(call: Call, _: Arithmetic) -> Numbers:
    """Each channel slides its own filter along its own row."""
    rows, filters = map(array_of, call.inputs)
    taps = filters.shape[-1]
    windows = np.lib.stride_tricks.sliding_window_view(rows[0], taps, axis=-1)

    def slide(windows: Reals, filters: Reals) -> Reals:
        return _times_column(windows, filters).swapaxes(1, 2)

    return polynomial(slide, taps, windows, filters[0]).as_rows()
