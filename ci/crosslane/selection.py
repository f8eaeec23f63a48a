"""Which cases a run takes: a `-k` expression, and a shard."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from crosslane.cases import Case
from crosslane.errors import InputError

MAX_NESTING = 50
_WHOLE_ID = re.compile(r"\w+-\w+-[\w-]+\[.*\]")
_Test = Callable[[str], bool]


@dataclass(frozen=True)
class Selection:
    expression: str = ""
    shard: int = 1
    shards: int = 1

    def matching(self, cases: Sequence[Case]) -> list[Case]:
        matches = parse_expression(self.expression)
        return [case for case in cases if matches(case.id.lower())]

    def of_shard(self, matching: Sequence[Case]) -> list[Case]:
        """Neighbours cost about the same, so dealing them out evens the time as well."""
        return list(matching[self.shard - 1 :: self.shards])


def parse_expression(expression: str) -> _Test:
    """Words joined by and, or, not and parentheses, as in pytest.

    A word matches any id that contains it, in either case. A whole id matches only itself.
    """
    tokens = re.findall(r"[()]|[^\s()]+", expression.lower())[::-1]

    def refuse(cause: str) -> NoReturn:
        raise InputError(f"-k '{expression}': {cause}", "Write it like -k 'q6_K and not mul_mat'.")

    def accept(token: str) -> bool:
        return bool(tokens and tokens[-1] == token and tokens.pop())

    def joined(word: str, part: Callable[[], _Test]) -> list[_Test]:
        parts = [part()]
        while accept(word):
            parts.append(part())
        return parts

    def either(depth: int) -> _Test:
        options = joined("or", lambda: both(depth))
        return lambda text: any(option(text) for option in options)

    def both(depth: int) -> _Test:
        terms = joined("and", lambda: term(depth))
        return lambda text: all(one(text) for one in terms)

    def term(depth: int) -> _Test:
        if depth > MAX_NESTING:
            refuse(f"nested deeper than {MAX_NESTING} levels")
        if accept("not"):
            negated = term(depth + 1)
            return lambda text: not negated(text)
        if accept("("):
            inner = either(depth + 1)
            return inner if accept(")") else refuse("a ')' is missing")
        if not tokens or tokens[-1] in ("and", "or", ")"):
            refuse("a word is missing")
        word = tokens.pop()
        return word.__eq__ if _WHOLE_ID.fullmatch(word) else lambda text: word in text

    if not tokens:
        return lambda _: True
    test = either(0)
    return refuse(f"'{tokens[-1]}' needs 'and' or 'or' before it") if tokens else test
