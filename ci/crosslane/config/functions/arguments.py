"""What a call has: flat buffers, sizes, scalars and constants. kinds/ makes all else of these."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from crosslane.config.functions.elements import ELEMENTS, Element
from crosslane.config.functions.expression import Expression
from crosslane.config.functions.promises import PROMISES, Promise


class Role(StrEnum):
    IN = "in"
    OUT = "out"
    INOUT = "inout"
    SCRATCH = "scratch"  # guarded like an output, and never compared
    SIZE = "size"
    SCALAR = "scalar"
    CONSTANT = "const"  # a number, or a name from the headers
    OTHER = "other"  # only until it is laid out


BUFFERS = Role.IN, Role.OUT, Role.INOUT, Role.SCRATCH


@dataclass(frozen=True)
class Padding:
    """Where the elements that do not count lie in a flat buffer."""

    start: Expression  # of the first row
    stride: Expression
    row: Expression
    length: Expression  # after each row


@dataclass(frozen=True)
class Argument:
    role: Role
    name: str
    element: Element = ELEMENTS["u64"]
    length: Expression | None = None  # of a buffer
    bounds: tuple[Expression, Expression] | None = None
    is_fixed: bool = False  # it was given as `= value`
    step: int = 1
    align: int = 1
    valid: Expression | None = None  # how many of an output's elements count
    contents: frozenset[str] = frozenset()  # the words of its promises, and "special"
    listed: tuple[int, ...] = ()  # the only values that it takes, rising
    constants: tuple[str, ...] = ()  # one of which is passed
    has_writable_pad: bool = False  # of an input, which is then laid out as inout
    is_drawn: bool = False  # a size that each case draws, and that no plan goes through
    origin: Expression | None = None  # the element that is pointed at, and aligned
    padding: Padding | None = None
    is_complex: bool = False

    @property
    def is_buffer(self) -> bool:
        return self.role in BUFFERS

    @property
    def is_read(self) -> bool:
        return self.role in (Role.IN, Role.INOUT)

    @property
    def is_written(self) -> bool:
        return self.is_buffer and self.role is not Role.IN

    @property
    def takes_data(self) -> bool:
        return self.is_read or self.role is Role.SCALAR

    @property
    def promises(self) -> list[Promise]:
        return [promise for word, promise in PROMISES.items() if word in self.contents]

    @property
    def expressions(self) -> tuple[Expression | None, ...]:
        return self.length, *(self.bounds or ())

    @property
    def sizes_used(self) -> frozenset[str]:
        return frozenset(name for part in self.expressions if part for name in part.names)

    def count(self, sizes: Mapping[str, int]) -> int:
        return int(self.length.value(sizes)) if self.length else 1

    def origin_bytes(self, sizes: Mapping[str, int]) -> int:
        return int(self.origin.value(sizes)) * self.element.bytes if self.origin else 0

    def pad_length(self, sizes: Mapping[str, int]) -> int:
        return int(self.padding.length.value(sizes)) if self.padding else 0

    def range(self, sizes: Mapping[str, int]) -> tuple[Any, Any]:
        """Of its values. A float without a range is ordinarily within -1..1."""
        if self.bounds:
            return self.bounds[0].value(sizes), self.bounds[1].value(sizes)
        return (-1.0, 1.0) if self.element.is_float else (self.element.least, self.element.most)

    @property
    def may_be_special(self) -> bool:
        is_ordered = any(promise.is_ordered for promise in self.promises)
        is_allowed = "special" in self.contents or not (self.bounds or is_ordered)
        return self.element.is_float and is_allowed
