"""Find the rule by which the length of each buffer follows from the sizes."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from crosslane.config.functions.expression import Expression
from crosslane.tools.draft.parameters import Parameter, ParameterUse, UndraftableError
from crosslane.tools.draft.probe import Counts, Probe, Values

_BASE, _OTHER, _STRIDE = 32, 2, 1024  # a size, any other whole number, and a stride
_ODD = 47, 33, 7, 5, 3, 2, 1
_LONGEST, _LONGEST_OF_SEVERAL = 1100, 70
_BLOCKS = 1, 2, 4, 8, 16, 32
Terms = dict[tuple[str, ...], Fraction]  # the factor of each product of sizes


@dataclass
class BufferShape:
    row: Terms
    rows: Terms = field(default_factory=dict)  # of a plane
    stride: str = ""
    unit: int = 1  # of the stride, that make one element
    at: tuple[int, int] = (0, 0)  # the row and the column that are pointed at
    block: int = 1  # each size is rounded up to this
    direction: str = "in"

    def text(self, terms: Terms) -> str:
        parts = []
        for sizes, factor in terms.items():
            block = math.lcm(self.block, factor.denominator) if len(sizes) == 1 else 1
            names = [f"(({one} + {block - 1}) / {block})" if block > 1 else one for one in sizes]
            factor *= block
            if factor.numerator != 1 or not sizes:
                names.insert(0, str(factor.numerator))
            product = " * ".join(names)
            parts.append(product + (f" / {factor.denominator}" if factor.denominator > 1 else ""))
        text = " + ".join(parts).replace("+ -", "- ") or "0"
        return text[1:-1] if text.startswith("((") and len(parts) == 1 and "*" not in text else text

    def count(self, values: Values) -> int:
        """From where it is pointed at."""
        row = Expression(self.text(self.row)).value(values) - self.at[1]
        if not self.stride:
            return int(row)
        rows = Expression(self.text(self.rows)).value(values) - self.at[0]
        return int((rows - 1) * values[self.stride] // self.unit + row)

    @property
    def is_fixed(self) -> bool:
        return not any(sizes for sizes in (*self.row, *self.rows))


@dataclass
class Shapes:
    buffers: dict[str, BufferShape]
    least: int = 1
    most: int = _LONGEST
    step: int = 1


def learn_shapes(probe: Probe, parameters: Sequence[Parameter]) -> tuple[list[Parameter], Shapes]:
    """In the parameters that it returns, a size is what decides a length."""
    whole = [
        one
        for one in parameters
        if one.use in (ParameterUse.SIZE, ParameterUse.STRIDE, ParameterUse.SCALAR)
        and one.parts == 1
        and not one.element.is_float
    ]
    start = {ParameterUse.SIZE: _BASE, ParameterUse.STRIDE: _STRIDE, ParameterUse.SCALAR: _OTHER}
    values = {one.name: 1 if one.is_flag else start[one.use] for one in whole}
    base, uses = probe.extents(values), {one.name: one.use for one in parameters}
    for one in (one for one in whole if one.use is ParameterUse.SCALAR and one.element.bytes > 1):
        reply = probe.failure(values | {one.name: _BASE}, base)
        if reply and reply.fault_buffer in base and reply.fault_offset >= 0:
            # After its last stride, a plane has a whole row. A length has at most a few more.
            far = probe.extents(values | {one.name: _STRIDE})[reply.fault_buffer]
            is_stride = far > _STRIDE // 2 and 3 < far % 256 < 250
            use = ParameterUse.STRIDE if is_stride else ParameterUse.SIZE
            uses[one.name], values[one.name] = use, start[use]
            base = probe.extents(values)

    def doubled(*names: str) -> Counts:
        hints = [{n: count * 2 ** len(names) for n, count in base.items()}, base]
        return probe.extents(values | {name: 2 * values[name] for name in names}, hints)

    grown: dict[tuple[str, ...], Counts] = {
        (n,): doubled(n) for n in values if uses[n] in (ParameterUse.SIZE, ParameterUse.STRIDE)
    }
    for (name,), counts in grown.items():  # one that leaves no last row is a length after all
        if uses[name] is ParameterUse.STRIDE and any(
            c != base[b] and not c % _STRIDE for b, c in counts.items()
        ):
            sized = [
                replace(one, use=ParameterUse.SIZE) if one.name == name else one
                for one in parameters
            ]
            return learn_shapes(probe, sized)
    uses |= {n: ParameterUse.SCALAR for (n,), counts in grown.items() if counts == base}
    sizes = [name for name in values if uses[name] is ParameterUse.SIZE]
    grown |= {pair: doubled(*pair) for pair in itertools.combinations(sizes, 2)}
    points = {(): base, **{names: counts for names, counts in grown.items() if names[0] in sizes}}
    strides = {n: grown[n,] for n in values if uses[n] is ParameterUse.STRIDE}
    buffers = {
        name: _shape(
            one,
            {at: counts[name] for at, counts in points.items()},
            {n: c[name] for n, c in strides.items()},
            probe.leads[name],
        )
        for name, one in probe.buffers.items()
    }
    for name, shape in buffers.items():
        shape.direction = probe.direction(name, values, base)
    learnt = Shapes(buffers)
    learnt.most = _LONGEST_OF_SEVERAL if sizes[1:] else _LONGEST
    _try_other_sizes(probe, learnt, values, sizes)
    return [replace(one, use=uses[one.name]) for one in parameters], learnt


def _shape(
    one: Parameter, points: Mapping[tuple[str, ...], int], strides: Mapping[str, int], lead: int
) -> BufferShape:
    """`points` has its length with some sizes doubled, and `strides` with each stride doubled."""
    moving = [name for name, count in strides.items() if count != points[()]]
    if moving[1:]:
        raise UndraftableError(f"give the shape of {one.name}, which has two strides")
    if not moving:
        row = _fitted({at: count + lead for at, count in points.items()})
        return BufferShape(_rounded(row, one.least_length), at=(0, lead))
    is_in_bytes = (strides[moving[0]] - points[()]) % _STRIDE
    unit = one.element.bytes * one.parts if is_in_bytes else 1
    pitch = _STRIDE // unit
    above = (lead + pitch // 2) // pitch
    left = max(lead - above * pitch, 0)
    rows = _fitted({at: count // pitch + 1 + above for at, count in points.items()})
    row = _fitted({at: count % pitch + left for at, count in points.items()})
    return BufferShape(_rounded(row), rows, moving[0], unit, (above, left))


def _fitted(points: Mapping[tuple[str, ...], int]) -> Terms:
    base = points[()]
    terms: Terms = {}
    for pair in (names for names in points if len(names) == 2):
        terms[pair] = Fraction(points[pair] - points[pair[:1]] - points[pair[1:]] + base, _BASE**2)
    for (name,) in (names for names in points if len(names) == 1):
        crossed = sum(factor for pair, factor in terms.items() if name in pair and pair[1:])
        terms[name,] = Fraction(points[name,] - base, _BASE) - crossed * _BASE
    terms[()] = base - sum((f * _BASE ** len(names) for names, f in terms.items()), Fraction())
    return {names: factor for names, factor in terms.items() if factor}


def _rounded(terms: Terms, least: int = 0) -> Terms:
    """The last pixel or vector is whole, even if the reference skips a part of it."""
    rest = terms.get((), Fraction())
    sized = {names: factor for names, factor in terms.items() if names}
    if not sized:
        return {(): Fraction(max(least, -(-rest // 4) * 4 if rest > 2 else rest))}
    return sized if -max([*sized.values(), Fraction(2)]) < rest < 0 else terms


def _try_other_sizes(probe: Probe, learnt: Shapes, values: Values, sizes: Sequence[str]) -> None:
    """Change the rules until the reference keeps within them."""
    for _ in range(len(learnt.buffers) * len(_BLOCKS) + len(_ODD) + 4):
        tried = [n for n in (*_ODD, learnt.most) if n >= learnt.least] if sizes else [0]
        for size in dict.fromkeys(-(-n // learnt.step) * learnt.step for n in tried):
            at = {**values, **dict.fromkeys(sizes, size)}
            counts = {name: shape.count(at) for name, shape in learnt.buffers.items()}
            if min(counts.values(), default=0) < 0:
                learnt.least = size + 1
                break
            if reply := probe.failure(at, counts) or probe.failure(at, counts, "start"):
                shape = learnt.buffers.get(reply.fault_buffer) if reply.fault_offset >= 0 else None
                _loosen(learnt, shape, size, reply.fault_buffer)
                break
        else:
            return
    raise UndraftableError("give the lengths of its buffers, which follow no simple rule")


def _loosen(learnt: Shapes, shape: BufferShape | None, size: int, name: str) -> None:
    if size < _BASE and size + 1 > learnt.least and (not shape or shape.is_fixed or size <= 3):
        learnt.least = size + 1
    elif shape and not shape.is_fixed and shape.block < _BLOCKS[-1] and size % _BASE:
        shape.block *= 2
    elif not shape and size % _BASE and learnt.step == 1:
        learnt.step = learnt.least = _BASE
    else:
        raise UndraftableError(
            f"give the length of {name or 'each buffer'}, which follows no simple rule"
        )
