"""Arrays of pointers, like `in u8 *rows[k][n]`. A call has one flat buffer for each pointer."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from crosslane.config.functions.arguments import BUFFERS, Argument, Role
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.kinds.buffer import Buffer, count_of, origin_of
from crosslane.config.functions.kinds.record import HIDDEN, Caller, Siblings, fixed_size, made

_MOST_POINTERS = 32


def _member_name(name: str, indexes: Sequence[int]) -> str:
    return "_".join([name, *map(str, indexes)])


@dataclass(frozen=True)
class Pointers(Buffer):
    start = re.compile(rf"(?:{'|'.join(BUFFERS)}) \S+ \*")
    most_dimensions = None

    @property
    def levels(self) -> int:
        return len(self.rows)

    def _first_of(self, level: int) -> str:
        """The size that has the index which is pointed at."""
        return f"{HIDDEN}first{level}_{self.name}"

    def _most(self, declared: Siblings) -> list[int]:
        """Of pointers, at each level."""
        sizes = [size for size in declared if size.role is Role.SIZE and size.bounds]
        highest: dict[str, int] = {}
        for size in sizes * len(sizes):
            if size.sizes_used <= highest.keys():
                highest[size.name] = size.range(highest)[1]
        if all(rows.names <= highest.keys() for rows in self.rows):
            most = [int(rows.value(highest)) for rows in self.rows]
            if min(most) > 0 and math.prod(most) <= _MOST_POINTERS:
                return most
        raise DeclarationError(
            f"'{self.name}' must hold 1 to {_MOST_POINTERS} pointers",
            "Give the sizes that count them a range, like 1..8.",
        )

    def flat(self, declared: Siblings) -> Iterator[Argument]:
        most = self._most(declared)
        for level, rows in enumerate(self.rows):
            # Beyond the most, its range is empty, and so the call is not legal.
            count = fixed_size(count_of(self.name, level), rows.text)
            yield replace(count, bounds=(rows, made(f"min({rows.text}, {most[level]})")))
            yield fixed_size(self._first_of(level), self.at[level].text if self.at else "0")
        yield fixed_size(origin_of(self.name), self._origin(declared))
        for indexes in itertools.product(*map(range, most)):
            pairs = zip(self.rows, indexes, strict=True)
            is_there = " * ".join(f"min(max(({rows.text}) - {at}, 0), 1)" for rows, at in pairs)
            member = self._flattened(declared, f"{is_there} * {self._extent(declared)}")
            yield replace(member, name=_member_name(self.name, indexes))

    def placing(self, caller: Caller) -> Iterator[str]:
        yield "{"
        yield from (f"    {line}" for line in self._arrays(caller))
        yield f"    {caller.place(self)} = xl_pointers;"
        yield "}"

    def _arrays(self, caller: Caller) -> Iterator[str]:
        """From the innermost out."""
        most = self._most(caller.declared)
        for level in reversed(range(self.levels)):
            size = f"{caller.number(count_of(self.name, level))} * sizeof(void *)"
            room = f'allocate("{self.name}", {size}, sizeof(void *), 1)'
            first = caller.number(self._first_of(level))
            for outer in itertools.product(*map(range, most[:level])):
                inner = [(*outer, at) for at in range(most[level])]
                if level + 1 < self.levels:
                    members = [_member_name("xl_pointers", at) for at in inner]
                else:
                    members = [self._at_origin(caller, _member_name(self.name, at)) for at in inner]
                name, listed = _member_name("xl_pointers", outer), _member_name("xl_members", outer)
                yield f"void *{listed}[] = {{{', '.join(members)}}};"
                yield f"void **{name} = (void **)memcpy({room}, {listed}, {size}) + {first};"
