"""One entry of a draft, while it is being worked out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.signature import Function
from crosslane.tools.draft.parameters import Parameter, ParameterUse, UndraftableError
from crosslane.tools.draft.probe import open_function
from crosslane.tools.draft.shapes import BufferShape, Shapes
from crosslane.tools.draft.suffixes import NamedVariant

ANY_SIGN, POSITIVE = "-1..1", "0.0625..1"
_PLACEHOLDER = (("ulps", "4"),)


def limit_range(one: Parameter) -> str:
    """Of a float that is named like the end of a range, so that the lower one is below."""
    if one.use is not ParameterUse.SCALAR or not one.element.is_float:
        return ""
    if re.search("(?i)min|low", one.name):
        return "-1..-0.0625"
    return POSITIVE if re.search("(?i)max|high|upper|bound|limit", one.name) else ""


@dataclass
class DraftEntry:
    name: str
    reference: str
    variants: list[NamedVariant]
    parameters: Sequence[Parameter] = ()
    returns: str = "void"
    shapes: Shapes | None = None
    align: int = 0
    step: int = 1
    floats: str = ANY_SIGN  # the range of all that it is given
    integers: str = ""  # that of its scalars, if not all values
    bits: int = 0  # that its inputs of wide integers use, if not all
    tolerance: tuple[tuple[str, str], ...] = _PLACEHOLDER
    remarks: list[str] = field(default_factory=list)
    crashes_below: int = 0  # the alignment without which a variant crashes, if there is one
    narrowed: str = ""  # what was guessed so that its variants pass, and why
    lack: str = ""  # what the user has to fill in before it can run
    left_out: list[tuple[NamedVariant, str, str]] = field(default_factory=list)  # why, and a detail

    def leave_out(self, variant: NamedVariant, why: str, detail: str = "") -> None:
        self.variants = [one for one in self.variants if one != variant]
        self.left_out = [*self.left_out, (variant, why, detail)]

    @contextmanager
    def noting_lacks(self) -> Iterator[None]:
        try:
            yield
        except UndraftableError as error:
            self.lack = str(error)
        except DeclarationError as error:
            self.lack = f"mend this: {error.cause}"

    def _buffers(self, *directions: str) -> list[Parameter]:
        assert self.shapes
        shapes = self.shapes.buffers
        buffers = (one for one in self.parameters if one.use is ParameterUse.BUFFER)
        return [one for one in buffers if shapes[one.name].direction in directions]

    @property
    def wide_integers(self) -> list[Parameter]:
        """Among its inputs."""
        inputs = self._buffers("in", "inout")
        return [one for one in inputs if not one.element.is_float and one.element.bytes > 1]

    @property
    def is_running(self) -> bool:
        return bool(self.variants) and not self.lack

    @property
    def open_function(self) -> Function:
        return open_function(self.name, self.reference, self.parameters, self.returns)

    @property
    def gives_floats(self) -> bool:
        has_output = any(one.element.is_float for one in self._buffers("out", "inout"))
        return has_output or bool(re.fullmatch(r"c?b?f\d+", self.returns))

    @property
    def whole_scalars(self) -> list[str]:
        scalars = (
            one for one in self.parameters if one.use is ParameterUse.SCALAR and not one.is_flag
        )
        return [one.name for one in scalars if not one.element.is_float]

    @property
    def settings(self) -> list[str]:
        """Short inputs of integers beside long ones, such as a matrix. Few values may be legal."""
        assert self.shapes
        shapes = self.shapes.buffers
        if all(one.is_fixed for one in shapes.values()):
            return []
        whole = (one.name for one in self._buffers("in", "inout") if not one.element.is_float)
        return [name for name in whole if shapes[name].is_fixed]

    @property
    def function(self) -> Function:
        tolerance = self.tolerance if self.gives_floats else ()
        arguments = tuple(map(self._argument, self.parameters))
        return Function(self.name, self.reference, arguments, self.returns, tolerance)

    def _argument(self, one: Parameter) -> str:
        assert self.shapes
        if one.use is ParameterUse.BUFFER:
            return self._buffer(one, self.shapes.buffers[one.name])
        if one.use is ParameterUse.CHOICE:
            return f"const {one.name} {{{', '.join(one.constants)}}}"
        if one.use is ParameterUse.STRIDE:
            is_in_bytes = any(
                s.unit > 1 for s in self.shapes.buffers.values() if s.stride == one.name
            )
            return f"stride {one.name}{' bytes' if is_in_bytes else ''}"
        if one.use is ParameterUse.SIZE:
            step = max(self.step, self.shapes.step)
            least = -(-self.shapes.least // step) * step
            most = max(self.shapes.most // step, 2) * step
            return f"size {one.name} {least}..{most}{f' step {step}' if step > 1 else ''}"
        return f"{one.type} {one.name} {self._scalar_range(one)}".strip()

    def _scalar_range(self, one: Parameter) -> str:
        if one.element.is_float:
            return limit_range(one) or self.floats
        if one.is_flag:
            return "0..1"
        fits = self.integers and int(self.integers.split("..")[1]) <= one.element.most
        return self.integers if fits else ""

    def _buffer(self, one: Parameter, shape: BufferShape) -> str:
        rows = f"[{shape.text(shape.rows)}]" if shape.stride else ""
        words = [shape.direction, one.type, f"{one.name}{rows}[{shape.text(shape.row)}]"]
        if one.element.is_float and shape.direction != "out":
            words.append(self.floats)
        if self.bits and one in self.wide_integers:
            half = 2 ** (self.bits - 1)
            words.append(f"{1 - half}..{half - 1}" if one.element.least else f"0..{2 * half - 1}")
        if shape.stride:
            words.append(f"stride {shape.stride}")
        place = shape.at if shape.stride else shape.at[1:]
        if any(place):
            words.append(f"at {', '.join(map(str, place))}")
        assert self.shapes
        is_array = not shape.is_fixed or all(s.is_fixed for s in self.shapes.buffers.values())
        if self.align and is_array:
            words.append(f"align {self.align}")
        return " ".join(words)

    def lines(self) -> Iterator[str]:
        """One that cannot run is all comments."""
        is_idle = not self.is_running
        if not is_idle:
            yield from (f"  # {one[0].upper()}{one[1:]}." for one in self.remarks)
        if self.narrowed:
            yield f"  # Check {self.narrowed}."
        if self.lack:
            yield f"  # To fill in: {self.lack}."
        yield from (f"  # {line}" if is_idle else f"  {line}" for line in self._body())

    def _body(self) -> Iterator[str]:
        def item(one: NamedVariant) -> str:
            needs = ", ".join(sorted(one.needs or ()))
            return f"- {{symbol: {one.symbol}, needs: [{needs}]}}" if needs else f"- {one.symbol}"

        yield from (f"{self.name}:", f"  reference: {self.reference}", "  variants:")
        yield from (f"    {item(one)}" for one in self.variants)
        yield from (
            f"    # {item(one)} # {why}{f' ({more})' if more else ''}"
            for one, why, more in self.left_out
        )
        if not self.shapes:
            yield "  arguments: []"
            return
        function = self.function
        yield "  arguments:" + (" []" if not function.arguments else "")
        yield from (f'    - "{one}"' for one in function.arguments)
        if self.returns != "void":
            yield f"  returns: {self.returns}"
        if function.tolerance:
            terms = ", ".join(f"{kind}: {term}" for kind, term in function.tolerance)
            yield f"  tolerance: {{{terms}}}"
