"""A declared function: its arguments, its result, and how near its reference a variant must be.

It holds the text as it was declared, so runners and bundles can carry it.
"""

import functools
import graphlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.elements import ELEMENTS, Element, type_named
from crosslane.config.functions.expression import DeclarationError, Expression
from crosslane.config.functions.kinds import parse_argument
from crosslane.config.functions.kinds.buffer import Buffer, Stride
from crosslane.config.functions.kinds.notation import MAX_NAME
from crosslane.config.functions.kinds.record import HIDDEN, DeclaredArgument
from crosslane.config.functions.statements import parse_statement
from crosslane.support.errors import suggestion
from crosslane.support.files import digest

MAX_WORDS = 14  # of arguments, on a 32-bit CPU: the runner passes on ten from the stack
MAX_BYTES = 64 * 2**20  # of the buffers of one call
MAX_BUFFERS = 38  # the runner takes two more tensors: the scalars and the result
MAX_DECLARED = 40  # arguments and locals
INTEGERS = "integers"  # the tolerance of those; the others are terms of a float's
TOLERANCES = "ulps", "relative", "absolute", INTEGERS
# The tensors of a call that are no buffers. No argument can have such a name.
SCALARS, RETURNED = "scalar arguments", "return value"
RESULT = "result"  # what `valid` calls the return value
_RESERVED = "family", "guard", "path", "sizes"  # keys of a case's shape
_RESULTS = "size", "sign", "bool", "offset", "ignored", "void"


@dataclass(frozen=True)
class Result:
    kind: str  # "value", or one of _RESULTS
    element: Element = ELEMENTS["i64"]
    buffer: str = ""  # of an offset
    count: int = 1  # of elements, in a complex number or a struct

    @property
    def is_compared(self) -> bool:
        return self.kind not in ("void", "ignored")


@dataclass(frozen=True)
class Function:
    name: str
    reference: str
    arguments: tuple[str, ...]
    returns: str = "void"
    tolerance: tuple[tuple[str, str], ...] = ()  # the terms of a sum, each by its kind
    locals: tuple[str, ...] = ()  # like arguments, but they are not passed
    before: tuple[str, ...] = ()  # statements
    after: tuple[str, ...] = ()

    @functools.cached_property
    def declared(self) -> tuple[DeclaredArgument, ...]:
        """The arguments, and then the locals."""
        return tuple(map(parse_argument, (*self.arguments, *self.locals)))

    @property
    def parameters(self) -> tuple[DeclaredArgument, ...]:
        return self.declared[: len(self.arguments)]

    @functools.cached_property
    def strides(self) -> list[Stride]:
        return [one for one in self.declared if isinstance(one, Stride)]

    @functools.cached_property
    def overlapping(self) -> list[Buffer]:
        """Those that may lie in another."""
        return [one for one in self.declared if isinstance(one, Buffer) and one.shares]

    @functools.cached_property
    def margins(self) -> list[Expression]:
        """In a legal call, none of these is below 0."""
        return [margin for one in self.declared for margin in one.margins(self.declared)]

    @functools.cached_property
    def parsed(self) -> tuple[Argument, ...]:
        """All that a call has, as flat buffers, sizes, scalars and constants."""
        return tuple(flat for one in self.declared for flat in one.flat(self.declared))

    @functools.cached_property
    def buffers(self) -> dict[str, Argument]:
        return {one.name: one for one in self.parsed if one.is_buffer}

    @functools.cached_property
    def inputs(self) -> list[Argument]:
        return [one for one in self.parsed if one.is_read]

    @functools.cached_property
    def outputs(self) -> list[Argument]:
        return [one for one in self.parsed if one.is_written]

    @functools.cached_property
    def fed(self) -> list[Argument]:
        """The inputs and the scalars, without the sizes."""
        return [one for one in self.parsed if one.takes_data]

    @functools.cached_property
    def scalars(self) -> list[Argument]:
        """With the sizes."""
        return [one for one in self.parsed if one.role in (Role.SIZE, Role.SCALAR)]

    @functools.cached_property
    def sizes(self) -> list[Argument]:
        """Each after those that its range names."""
        named = {one.name: one for one in self.parsed if one.role is Role.SIZE}
        order = graphlib.TopologicalSorter({n: sorted(one.sizes_used) for n, one in named.items()})
        try:
            return [named[name] for name in order.static_order()]
        except graphlib.CycleError as error:
            circle = " and ".join(dict.fromkeys(error.args[1]))
            raise DeclarationError(f"the range of {circle} depends on itself") from error

    @functools.cached_property
    def free_sizes(self) -> list[Argument]:
        sizes = (one for one in self.parsed if one.role is Role.SIZE)
        return [one for one in sizes if not (one.is_fixed or one.is_drawn)]

    @functools.cached_property
    def drawn_sizes(self) -> list[Argument]:
        return [one for one in self.sizes if one.is_drawn]

    @functools.cached_property
    def result(self) -> Result:
        kind, _, buffer = " ".join(self.returns.split()).partition(" ")
        if kind == "offset":
            if buffer not in self.buffers:
                raise DeclarationError(f"'{buffer}' is no buffer", suggestion(buffer, self.buffers))
            return Result(kind, buffer=buffer)
        if kind in _RESULTS and not buffer:
            return Result(kind)
        several = re.fullmatch(r"(\w+) ?\[([1-8])\]", self.returns.strip())
        element, parts = type_named(several[1] if several else self.returns.strip(), _RESULTS)
        return Result("value", element, count=parts * (int(several[2]) if several else 1))

    @functools.cached_property
    def _terms(self) -> dict[str, Expression]:
        return {kind: Expression(text, is_real=True) for kind, text in self.tolerance}

    @functools.cached_property
    def is_exact(self) -> bool:
        """A tolerance of 0 only frees the sign of zero."""
        terms = (term for kind, term in self._terms.items() if kind != INTEGERS)
        return not any(term.names or term.value({}) for term in terms)

    @property
    def has_float_tolerance(self) -> bool:
        return any(kind != INTEGERS for kind in self._terms)

    def tolerance_at(self, sizes: Mapping[str, int]) -> dict[str, float]:
        return {kind: float(term.value(sizes)) for kind, term in self._terms.items()}

    @functools.cached_property
    def _kinds(self) -> bytes:
        kinds = [(str(one.role), one.element.name) for one in self.parsed]
        return repr((self.name, kinds, self.returns)).encode()

    def entry(self, variant: str) -> str:
        """How a request names a variant. It changes with the layout of the call."""
        return digest(self._kinds, variant.encode())

    def check_argument(self, index: int) -> None:
        one = self.declared[index]
        earlier = [other.name for other in self.declared[:index] if other.role is not Role.CONSTANT]
        if one.name in earlier:
            raise DeclarationError(f"two arguments are named '{one.name}'")
        if one.name.startswith(HIDDEN) or (one.role is Role.SIZE and one.name in _RESERVED):
            raise DeclarationError(f"it cannot be named '{one.name}'", "Give it another name.")
        self._check_names(one.sizes_used, one.usable_names(self.declared))
        if one.valid:
            sizes = [other.name for other in self.declared if other.role is Role.SIZE]
            outputs = (out for out in self.declared if out.is_written)
            counts = [out.name for out in outputs if not out.length and not out.element.is_float]
            self._check_names(one.valid.names, [*sizes, *counts, RESULT])
        one.check_among(self.declared)

    def check_result(self) -> None:
        if not self.result.is_compared and all(
            one.role is Role.SCRATCH or one.has_writable_pad for one in self.outputs
        ):
            raise DeclarationError(
                f"{self.name} has nothing to compare", "Declare an output, or what it `returns`."
            )
        result = self.result
        is_count = result.is_compared and not result.element.is_float and result.count == 1
        if is_count or RESULT in self.buffers:
            return
        for one in self.outputs:
            if one.valid and RESULT in one.valid.names:
                raise DeclarationError(f"'{one.name}' is valid by an integer that is not returned")

    def check_tolerance(self) -> None:
        for kind, term in self._terms.items():
            if kind not in TOLERANCES:
                raise DeclarationError(f"unknown key '{kind}'", suggestion(kind, TOLERANCES))
            self._check_names(term.names, [one.name for one in self.sizes])
        try:
            terms = self.tolerance_at({one.name: 2**10 for one in self.sizes})
        except ArithmeticError as error:
            raise DeclarationError("the tolerance has no value") from error
        if min(terms.values(), default=0) < 0:
            raise DeclarationError("a tolerance cannot be below 0")

    def check_extent(self) -> None:
        check_words(self.name, self.parameters)
        if len(self.declared) > MAX_DECLARED:
            raise DeclarationError(f"{self.name} has more than {MAX_DECLARED} arguments and locals")
        if len(self.inputs) + len(self.outputs) > MAX_BUFFERS:
            raise DeclarationError(
                f"{self.name} has more than the limit of {MAX_BUFFERS} buffers",
                "Each pointer of an array counts, and an inout buffer counts twice.",
            )
        names = [one.name for one in self.parsed if one.is_buffer]
        for name in names:
            if names.count(name) > 1 or len(name) > MAX_NAME:
                raise DeclarationError(f"no buffer of an array can be named '{name}'", "Rename it.")
        self.sizes  # noqa: B018

    def check(self) -> None:
        """For one that did not come from a file, whose reader checks part by part."""
        for index in range(len(self.declared)):
            self.check_argument(index)
        for statement in *self.before, *self.after:
            parse_statement(statement)
        self.check_extent()
        self.check_result()
        self.check_tolerance()

    def _check_names(self, names: frozenset[str], known: list[str]) -> None:
        if unknown := names.difference(known):
            name = min(unknown)
            is_scalar = any(one.name == name for one in self.declared)
            declare = f'Declare it as "size {name}".'
            raise DeclarationError(
                f"'{name}' is no size of {self.name}",
                declare if is_scalar or not known else suggestion(name, known),
            )


def check_words(name: str, passed: Sequence[DeclaredArgument]) -> None:
    if sum(one.passed_words for one in passed) > MAX_WORDS:
        raise DeclarationError(
            f"{name} has more than the limit of {MAX_WORDS} arguments",
            "A 64-bit scalar counts twice. Declare a wrapper that takes fewer.",
        )
