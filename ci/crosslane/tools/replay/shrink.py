"""Cut a failing call down to a small one that fails in the same way.

Every candidate is a legal call, or mending the kernel would not make it pass.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from crosslane.formats.blocks import FORMATS
from crosslane.ops.axis import Axis, Indices
from crosslane.ops.call import Call, View
from crosslane.ops.description import Description
from crosslane.ops.registry import op_of, work_of
from crosslane.support.vocabulary import Symptom
from crosslane.tools.replay.attempt import Attempt

# Effort is counted in runs and not in seconds, so that the result repeats.
EFFORT = 100
_SMALLER_CALLS = 4  # times the effort: an operation that lists them takes smaller steps
_HANG_EFFORT = 20
_WORK_PER_EFFORT = 100_000
_SMALL_COUNTS = (1, 2, 3, 4, 5, 8, 9, 16, 17)
_ZEROING_DEPTH = 16


def row_unit(call: Call, description: Description) -> int:
    """A row is whole blocks of every type involved, that of converted activations too."""
    names = {call.type, *(tensor.type for tensor in call.tensors)}
    if op_of(call).converts_activations:
        names.add(description.types[call.type].activation)
    return math.lcm(*(info.block for name, info in description.types.items() if name in names))


def shrink(failed: Attempt, unit: int, run: Callable[[Call], Attempt]) -> Attempt:
    """`unit` is the number of elements that a row must be a multiple of."""
    op = op_of(failed.call)
    search = _Search(failed, unit, run)
    if op.smaller:
        while any(map(search.adopt, op.smaller(search.best.call))):
            pass
        return search.best
    before = None
    while search.best is not before:
        before = search.best
        search.simplify_settings()
        for axis in op.axes(search.best.call, unit):
            while search.shorten(axis.name):
                pass
    if op.may_zero_inputs:
        for index, tensor in enumerate(failed.call.inputs):
            if tensor.type != "i32" and tensor.decoded is None and FORMATS[tensor.type].is_flat:
                search.zero(index)
    return search.best


def _signature(tried: Attempt) -> tuple[object, ...]:
    reply, outcome = tried.reply, tried.outcome
    # A cut can make the answer undefined, as in a soft_max row that is all masked.
    has_nan = outcome.expected is not None and bool(np.isnan(outcome.expected).any())
    kernel = reply.kernel, reply.entry, reply.layout, tried.is_portable
    return outcome.symptom, reply.fault_buffer, reply.fault_offset < 0, has_nan, kernel


def _subsets(axis: Axis) -> Iterator[Indices]:
    """Short ends first. Then all but a chunk, whose size is a power of two to keep remainders."""
    everything = np.arange(axis.units)
    for count in _SMALL_COUNTS:
        if axis.fewest <= count < axis.units:
            yield from (everything[:count], everything[-count:])
    for chunk in (2**power for power in reversed(range(axis.units.bit_length()))):
        if axis.units - chunk >= axis.fewest:
            starts = sorted({*range(0, axis.units - chunk, chunk), axis.units - chunk})
            for start in starts if len(starts) <= 4 else (starts[0], starts[-1]):
                yield np.delete(everything, slice(start, start + chunk))


def _key(call: Call) -> object:
    layouts = tuple((tensor.gap, tensor.view) for tensor in call.tensors)
    return call.input_digest, call.threads, frozenset(call.slack.items()), layouts


def _packed(call: Call) -> Call:
    inputs = tuple(replace(one, gap=0, view=View(one.view.planes)) for one in call.inputs)
    first, *more = (replace(one, gap=0, view=View(one.view.planes)) for one in call.outputs)
    return replace(call, inputs=inputs, output=first, more_outputs=tuple(more))


class _Search:
    def __init__(self, failed: Attempt, unit: int, run: Callable[[Call], Attempt]) -> None:
        self.best = failed
        self._unit = unit
        self._run = run
        self._effort_left = EFFORT * (_SMALLER_CALLS if op_of(failed.call).smaller else 1)
        self._tried: set[object] = set()

    def adopt(self, call: Call) -> bool:
        key = _key(call)
        if self._effort_left <= 0 or key in self._tried:
            return False
        self._tried.add(key)
        # With threads, one failure may be luck that a replay would not have.
        for _ in range(2 if call.threads > 1 else 1):
            tried = self._run(call)
            is_hang = tried.outcome.symptom is Symptom.HANG
            self._effort_left -= _HANG_EFFORT if is_hang else 1 + work_of(call) // _WORK_PER_EFFORT
            if _signature(tried) != _signature(self.best):
                return False
        self.best = tried
        return True

    def simplify_settings(self) -> None:
        for threads in 1, 2:
            if threads < self.best.call.threads:
                self.adopt(replace(self.best.call, threads=threads))
        if self.best.call.slack:
            self.adopt(replace(self.best.call, slack={}))
        call = self.best.call
        if _key(packed := _packed(call)) != _key(call):
            self.adopt(packed)

    def shorten(self, name: str) -> bool:
        call = self.best.call
        op = op_of(call)
        axis = next(axis for axis in op.axes(call, self._unit) if axis.name == name)
        return any(self.adopt(op.with_inputs(call, axis.keep(call, at))) for at in _subsets(axis))

    def zero(self, index: int) -> None:
        """Whole blocks only: their stored sums stay true, and no new tie arises."""
        original = self.best.call.inputs[index]
        # A mask or a bias has rows of its own length.
        unit = FORMATS[original.type].block if original.elements % self._unit else self._unit
        count = original.rows * (original.elements // unit)
        spans = [(0, count)]
        for start, end in spans:
            call = self.best.call
            data = call.inputs[index].data.copy()
            blocks = data.reshape(count, -1)[start:end]
            if not blocks.any():
                continue
            blocks[:] = 0
            inputs = (*call.inputs[:index], replace(original, data=data), *call.inputs[index + 1 :])
            is_divisible = end - start > max(1, count // _ZEROING_DEPTH)
            # A tensor of nothing but zeros would show a reader less, and not more.
            if not (data.any() and self.adopt(replace(call, inputs=inputs))) and is_divisible:
                spans += [(start, (start + end) // 2), ((start + end) // 2, end)]
