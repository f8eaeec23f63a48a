"""Which cases a run takes: a `-k` expression, and a shard."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from crosslane.support.errors import InputError

if TYPE_CHECKING:  # a review of docs alone need not load NumPy
    from crosslane.ops.cases.case import Case

MAX_NESTING = 50
_WHOLE_ID = re.compile(r"\w+-\w+-[\w-]+\[.*\]")
_TOKEN = re.compile(r"[()]|[^\s()]+")
_GRAPH_KEY = re.compile(r"graph=([0-9a-f]{8})")
# Kernels that are no operations of a graph, and the other families.
_NO_GRAPH = re.compile(r"vec_dot|quantize|round_trip|repack|\w-\w+-(?!g|$)")
_SYNTAX = ("and", "or", "not", "(", ")")
ID_HINT = "Ids look like vec_dot-q6_K-random[k=512,m=2]; results.json lists them all."
_Test = Callable[[str], bool]


@dataclass(frozen=True)
class Selection:
    expression: str = ""
    shard: int = 1
    shards: int = 1
    more_ids: tuple[str, ...] = ()  # taken whatever the expression says

    @property
    def whole_ids(self) -> list[str]:
        return [*filter(_WHOLE_ID.fullmatch, _TOKEN.findall(self.expression)), *self.more_ids]

    @property
    def is_one_case(self) -> bool:
        """As in the command that reruns a finding."""
        return self.whole_ids == [self.expression] and self.shards == 1

    @property
    def graph_keys(self) -> set[str]:
        """Of the graphs from a tree's tests that it names."""
        return set(_GRAPH_KEY.findall(" ".join([self.expression.lower(), *self.more_ids])))

    @property
    def may_choose_graphs(self) -> bool:
        """If not, the tree's tests need not be built."""
        words = [word for word in _TOKEN.findall(self.expression.lower()) if word not in _SYNTAX]
        if self.graph_keys or "not" in _TOKEN.findall(self.expression.lower()):
            return True
        possible = {word for word in words if not _NO_GRAPH.search(word)}
        # Each word counts as matched if it could be part of a graph's id.
        matches = parse_expression(self.expression, lambda word: lambda _: word in possible)
        return matches("")

    def matching(self, cases: Sequence["Case"]) -> list["Case"]:
        matches = parse_expression(self.expression)
        more = set(self.more_ids)
        return [case for case in cases if case.id in more or matches(case.id.lower())]

    def refuse_idle_words(self, cases: Iterable["Case"]) -> None:
        """A misspelt word would leave out what the user believes to be tested."""
        ids = {case.id for case in cases}
        lowered = [one.lower() for one in ids]
        for word in _TOKEN.findall(self.expression):
            if word.lower() not in _SYNTAX and not any(map(_matcher(word.lower()), lowered)):
                parts = {part for one in ids for part in one.partition("[")[0].split("-", 2)}
                close = difflib.get_close_matches(word[:100], sorted(parts), n=1)
                raise InputError(
                    f"No case is selected by -k '{word}'",
                    f"Did you mean '{close[0]}'?" if close else ID_HINT,
                )

    def of_shard(self, matching: Sequence["Case"]) -> list["Case"]:
        """Neighbours cost about the same, so dealing them out evens the time as well."""
        return list(matching[self.shard - 1 :: self.shards])


def _matcher(word: str) -> _Test:
    return word.__eq__ if _WHOLE_ID.fullmatch(word) else lambda text: word in text


def parse_expression(expression: str, matcher: Callable[[str], _Test] = _matcher) -> _Test:
    """Words joined by and, or, not and parentheses, as in pytest.

    A word matches any id that contains it, in either case. A whole id matches only itself.
    """
    tokens = _TOKEN.findall(expression.lower())[::-1]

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
        return matcher(tokens.pop())

    if not tokens:
        return lambda _: True
    test = either(0)
    return refuse(f"'{tokens[-1]}' needs 'and' or 'or' before it") if tokens else test
