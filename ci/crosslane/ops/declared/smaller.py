"""Calls that are plainer than a failing one, and as legal. The boldest come first."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crosslane.config.functions.arguments import Role
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import nearest
from crosslane.ops.call import Call
from crosslane.ops.declared.calls import CallValues, function_of, given_of, make_call
from crosslane.ops.declared.data import with_promises
from crosslane.ops.declared.values import inward, numbers_of

_SMALL = 0, 1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65
_PARTS = 2, 8  # of a buffer, which are zeroed one by one


def smaller_calls(call: Call) -> Iterator[Call]:
    function, given = function_of(call), given_of(call)
    for candidates in _placements, _shorter, _tighter, _plainer:
        yield from (make_call(function, call.type, one) for one in candidates(function, given))


def _placements(_: Function, given: CallValues) -> Iterator[CallValues]:
    offsets = {name: at for name, at in given.offsets.items() if at}
    for name in offsets:
        yield replace(given, offsets={**offsets, name: 0})


def _shorter(function: Function, given: CallValues) -> Iterator[CallValues]:
    names = [size.name for size in function.free_sizes]
    for size in function.free_sizes:
        steps = given.scalars[size.name] // size.step
        # A power of two less keeps the remainders.
        less = (steps - 2**power for power in reversed(range(steps.bit_length())))
        for count in dict.fromkeys([*(one for one in _SMALL if one < steps), *less]):
            alike = [name for name in names if given.scalars[name] == given.scalars[size.name]]
            for cut in dict.fromkeys([(size.name,), tuple(alike)]):
                wanted = {**given.scalars, **dict.fromkeys(cut, count * size.step)}
                sizes = nearest(function, wanted)
                if sizes and sizes[size.name] < given.scalars[size.name]:
                    yield from _cut(function, replace(given, scalars={**given.scalars, **sizes}))


def _tighter(function: Function, given: CallValues) -> Iterator[CallValues]:
    """Without a gap between rows, a negative stride or an overlap."""
    for size in function.drawn_sizes:
        sizes = nearest(function, {**given.scalars, size.name: 0})
        if sizes and sizes[size.name] < given.scalars[size.name]:
            yield from _cut(function, replace(given, scalars={**given.scalars, **sizes}))


def _cut(function: Function, given: CallValues) -> Iterator[CallValues]:
    """Each buffer keeps its start, or each its end."""
    for keeps_end in False, True:
        buffers = {}
        for one in function.inputs:
            raw, count = given.buffers[one.name], one.count(given.scalars)
            kept = raw[len(raw) - count :] if keeps_end else raw[:count]
            buffers[one.name] = with_promises(one, kept)
        if _is_legal(function, cut := replace(given, buffers=buffers)):
            yield cut


def _is_legal(function: Function, given: CallValues) -> bool:
    """A range may depend on a size, as that of an index does."""
    for one in function.fed:
        if one.is_read and len(given.buffers[one.name]) != one.count(given.scalars):
            return False
        if one.bounds and any(bound.names for bound in one.bounds):
            low, high = one.range(given.scalars)
            raw = given.buffers.get(one.name)
            values = given.scalars[one.name] if raw is None else numbers_of(one.element, raw)
            if np.any(values < low) or np.any(values > high):
                return False
    return True


def _plainer(function: Function, given: CallValues) -> Iterator[CallValues]:
    for one in (one for one in function.scalars if one.role is Role.SCALAR):
        low, high = inward(one.element, *one.range(given.scalars))
        plainest = 1 if one.element.is_float else 0
        plain = min(one.listed, key=abs) if one.listed else min(max(plainest, low), high)
        if plain != given.scalars[one.name]:
            yield replace(given, scalars={**given.scalars, one.name: plain})
    for one in function.inputs:
        raw, (low, high) = given.buffers[one.name], one.range(given.scalars)
        if one.promises or one.listed or not low <= 0 <= high:
            continue
        spans = (span for parts in _PARTS for span in np.array_split(np.arange(len(raw)), parts))
        for span in (span for span in spans if raw[span].any()):
            zeroed = raw.copy()
            zeroed[span] = 0
            if zeroed.any():  # nothing but zeros would show a reader less
                yield replace(given, buffers={**given.buffers, one.name: zeroed})
