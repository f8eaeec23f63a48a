"""Propose a tolerance from how far the reference lies from itself in a higher precision."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from crosslane.config.functions.elements import ELEMENTS
from crosslane.config.functions.entries import type_name
from crosslane.config.functions.signature import RETURNED
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.declared.calls import function_of, sizes_of
from crosslane.ops.declared.outputs import counted_outputs
from crosslane.ops.declared.values import spacing

_ULPS = 4  # a variant may round once more, or multiply by a reciprocal
_MARGIN = 8  # a variant errs too, and the cases here are few
_SHORT = 64
Floats = NDArray[np.float64]
Runs = Sequence[tuple[Call, Reply]]  # of the reference


def _rounded_up(figure: float) -> str:
    unit = 10.0 ** math.floor(math.log10(figure))
    return f"{math.ceil(figure / unit) * unit:.0e}".replace("e-0", "e-")


def _errors(wide: Guest, call: Call, plain: Reply) -> Iterator[tuple[Floats, Floats]]:
    """Those beyond the last place, each with the size of its value."""
    own = call.of_variant(type_name(function_of(call).reference))
    replies = plain, wide.call(own, portable=True, preset=plain.preset)
    if any(one.ending is not Ending.DONE for one in replies):
        return
    sides = (counted_outputs(call, one.output) for one in replies)
    for output, low, high in zip(call.outputs, *sides, strict=True):
        if (element := ELEMENTS[output.type]).is_float:
            with np.errstate(invalid="ignore"):
                errors = np.abs(low - high)
            is_telling = np.isfinite(errors) & (errors > spacing(element, np.nan_to_num(high)))
            yield errors[is_telling], np.abs(high[is_telling])


def _of_sums(runs: Runs, names: Sequence[str]) -> tuple[float, float]:
    """What a sum may lose in its own type, relative and for each term. A reference may be wider."""
    relative = absolute = 0.0
    function = function_of(runs[0][0])
    short = {RETURNED, *(one.name for one in function.outputs if one.sizes_used.isdisjoint(names))}
    for call, reply in (run for run in runs if names and run[1].ending is Ending.DONE):
        for output, values in zip(call.outputs, counted_outputs(call, reply.output), strict=True):
            if output.name in short and (element := ELEMENTS[output.type]).is_float:
                unit, count = 2.0 ** -max(element.precision, 24), _terms(call, names)
                largest = np.abs(values[np.isfinite(values)]).max(initial=0)
                relative = max(relative, unit * count / 4)
                if count >= _SHORT:
                    absolute = max(absolute, 2 * unit * largest / count)
    return relative, absolute


def _terms(call: Call, names: Sequence[str]) -> int:
    sizes = sizes_of(call)
    return max(math.prod(sizes[name] for name in names), 1)


def _of_reference(wide: Guest, runs: Runs, names: Sequence[str]) -> tuple[float, float, bool]:
    """A relative and an absolute error, and whether that is for each term."""
    found = [
        (errors, values, np.full(errors.shape, _terms(call, names)))
        for call, reply in runs
        for errors, values in _errors(wide, call, reply)
        if errors.size
    ]
    if not found:
        return 0, 0, False
    errors, values, counts = map(np.concatenate, zip(*found, strict=True))
    grows = bool(names) and errors.max() > 4 * errors[counts <= _SHORT].max(initial=0)
    # Where terms cancel, an error is large beside the value, and only an absolute term covers it.
    is_large = (values > 0) & (values >= (counts / 16 if grows else values.max() / 4))
    relative = (errors[is_large] / values[is_large]).max(initial=0)
    rest = np.maximum(errors - relative * values, np.where(counts <= _SHORT, errors, 0))
    return _MARGIN * relative, _MARGIN * (rest / (counts if grows else 1)).max(), grows


def propose_tolerance(wide: Guest | None, runs: Runs) -> tuple[tuple[str, str], ...]:
    function = function_of(runs[0][0])
    names = [size.name for size in function.free_sizes]
    # A size that no output has counts the terms of a sum.
    names = [n for n in names if all(n not in one.sizes_used for one in function.outputs)] or names
    relative, absolute, grows = _of_reference(wide, runs, names) if wide else (0, 0, False)
    of_sum, of_term = _of_sums(runs, names)
    fixed, each = (0, max(absolute, of_term)) if grows else (absolute, of_term)
    parts = [_rounded_up(fixed)] if fixed else []
    if each:
        parts.append(" * ".join([_rounded_up(each), *names]))
    terms = {"ulps": str(_ULPS)}
    if most := max(relative, of_sum):
        terms["relative"] = _rounded_up(most)
    if parts:
        terms["absolute"] = " + ".join(parts)
    return tuple(terms.items())
