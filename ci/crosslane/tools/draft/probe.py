"""Call a reference with buffers of any length, under the guards, to see what it touches."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from crosslane.config.functions.entries import type_name
from crosslane.config.functions.kinds.buffer import origin_of
from crosslane.config.functions.signature import Function
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.declared.calls import CallValues, make_call
from crosslane.ops.declared.values import Raw, dtype_of, raw_of
from crosslane.tools.draft.parameters import Parameter, ParameterUse, UndraftableError

Values = Mapping[str, int]  # of the whole numbers that it is given
Counts = dict[str, int]  # of each buffer, in numbers from where it is pointed at
_DATA = "random", "zeros", "highest"  # a search may end early for some of these
_ROOMY, _MOST = 2**10, 2**18
_OVERRUNS = Ending.BAD_READ, Ending.BAD_WRITE


def open_function(
    name: str, reference: str, parameters: Sequence[Parameter], returns: str
) -> Function:
    """Its lengths are sizes of their own, so that one runner takes any."""
    arguments: list[str] = []
    lengths: list[str] = []
    for index, one in enumerate(parameters):
        if one.use is ParameterUse.BUFFER:
            direction = "in" if one.is_const else "inout"
            arguments.append(f"{direction} {one.type} {one.name}[xl{index}] at xlat{index}")
            lengths += (f"size xl{index}", f"size xlat{index}")
        elif one.use is ParameterUse.CHOICE:
            arguments.append(f"const {one.constants[0]}")
        else:
            arguments.append(f"{one.type} {one.name}")
    # Without any output there could be no call.
    return Function(name, reference, (*arguments,), returns, locals=(*lengths, "out u8 xlspare"))


class Probe:
    def __init__(self, guest: Guest, function: Function, parameters: Sequence[Parameter]) -> None:
        self._guest, self._function, self._parameters = guest, function, parameters
        self.buffers = {one.name: one for one in parameters if one.use is ParameterUse.BUFFER}
        self.leads: Counts = dict.fromkeys(self.buffers, 0)  # numbers before the pointer

    @cached_property
    def _noise(self) -> Raw:
        return np.random.default_rng(0).integers(0, 256, 2**16 + 8, np.uint8)

    def _data(self, one: Parameter, count: int, kind: str) -> Raw:
        element = one.element
        if kind == "zeros" and not element.is_float:
            return np.zeros(count, dtype_of(element))
        if kind == "highest":
            return np.full(count, raw_of(element, 1 if element.is_float else element.most))
        start = 8 * (self._parameters.index(one) * 37 + (1000 if kind == "other" else 0))
        noise = np.resize(self._noise[start : start + min(8 * count, 2**15)], count * element.bytes)
        if element.is_float:
            return raw_of(element, 0.25 + noise[:count] / 341)
        return noise.view(dtype_of(element))

    def call(
        self, values: Values, counts: Counts, data: str | Mapping[str, str], guard: str = "end"
    ) -> tuple[Call, Reply]:
        scalars: dict[str, float] = {}
        buffers = {}
        for index, one in enumerate(self._parameters):
            kind = data if isinstance(data, str) else data.get(one.name, "random")
            if one.use is ParameterUse.BUFFER:
                lead, length = self.leads[one.name], self.leads[one.name] + counts[one.name]
                scalars |= {f"xl{index}": length, f"xlat{index}": lead}
                scalars[origin_of(one.name)] = lead * one.parts
                buffers[one.name] = self._data(one, length * one.parts, kind)
            elif one.use is not ParameterUse.CHOICE and one.parts > 1:
                buffers[one.name] = self._data(one, one.parts, "random")
            elif one.use is not ParameterUse.CHOICE:
                scalars[one.name] = 0.75 if one.element.is_float else values[one.name]
        variant = type_name(self._function.reference)
        call = make_call(self._function, variant, CallValues(scalars, buffers, guard))
        return call, self._guest.call(call, portable=True, cpu_seconds=1)

    def failure(self, values: Values, counts: Counts, guard: str = "end") -> Reply | None:
        replies = (self.call(values, counts, kind, guard)[1] for kind in _DATA)
        return next((one for one in replies if one.ending is not Ending.DONE), None)

    def overrun(self, reply: Reply) -> str:
        """The buffer. Any other failure ends the draft of the function."""
        if reply.ending not in _OVERRUNS or reply.fault_buffer not in self.buffers:
            ending = reply.ending.name.lower().replace("_", " ")
            raise UndraftableError(f"give legal arguments, since guessed ones end in a {ending}")
        return reply.fault_buffer

    def roomy(self, values: Values, start: Counts | None = None) -> Counts:
        """Lengths with which it runs. This also finds what it takes before its pointers."""
        counts = dict(start or dict.fromkeys(self.buffers, _ROOMY))
        for guard in ("end", "start") if start is None else ("end",):
            while reply := self.failure(values, counts, guard):
                one = self.buffers[name := self.overrun(reply)]
                if reply.fault_offset < 0:
                    self.leads[name] -= reply.fault_offset // (one.element.bytes * one.parts)
                else:
                    counts[name] = 2 * counts[name] + 1
                if max(counts[name], self.leads[name]) > _MOST:
                    raise UndraftableError(f"give the length of {name}, which seems to have no end")
        return counts

    def extents(self, values: Values, hints: Sequence[Counts] = ()) -> Counts:
        """The least lengths. A fault takes far longer than a call, so likely ones come first."""
        counts = self.roomy(values, hints[0] if hints else None)
        sizes = {v for name, v in values.items() if v > 4}
        likely = {1, 2, 4, 16, *(v * times // 2 for v in sizes for times in (1, 2, 4, 6, 8, 16))}
        for name in self.buffers:
            hinted = [counts[name] - 1, *(hint[name] for hint in hints[1:])] if hints else []
            guesses = [*hinted, *sorted(likely, reverse=True)]
            counts[name] = self._least(values, counts, name, guesses)
        return counts

    def _least(self, values: Values, counts: Counts, name: str, guesses: list[int]) -> int:
        """After the guesses it tries one less than the best so far, and then bisects."""
        low, high = -1, counts[name]

        def attempt(count: int) -> None:
            nonlocal low, high
            if not low < count < high:
                return
            if self.failure(values, counts | {name: count}):
                low = count
            else:
                high = count

        for count in guesses:
            attempt(count)
        attempt(high - 1)
        while high - low > 1:
            attempt((low + high) // 2)
        return high

    def direction(self, name: str, values: Values, counts: Counts) -> str:
        if self.buffers[name].is_const:
            return "in"
        runs = [self.call(values, counts, {name: kind}) for kind in ("random", "other")]
        if any(reply.ending is not Ending.DONE for _, reply in runs):
            return "inout"
        word = f"u{self.buffers[name].element.bytes}"
        sides = [
            dict(zip((o.name for o in c.outputs), c.split(r.output), strict=True)) for c, r in runs
        ]
        before = [
            next(t.data[0] for t in call.inputs if t.name == name).view(word) for call, _ in runs
        ]
        after = [np.frombuffer(side.pop(name), word) for side in sides]
        is_written = (before[0] != after[0]) | (before[1] != after[1])
        if not is_written.any():
            return "in"
        is_read = sides[0] != sides[1] or (after[0] != after[1])[is_written].any()
        return "inout" if is_read else "out"
