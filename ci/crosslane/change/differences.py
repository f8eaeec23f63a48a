"""Which tokens of a unit are new, and where some were deleted."""

import difflib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from more_itertools import map_reduce

from crosslane.change.unit import Entity, Unit

_ACTS = frozenset([b"return", b"break", b"continue", b"goto", b"="])
_MOST_PAIRS = 10**6  # of tokens, to compare one by one


@dataclass(frozen=True)
class Difference:
    entity: Entity
    new: Sequence[int]  # indexes of its tokens
    gaps: Sequence[int] = ()  # those before which something was deleted
    is_new: bool = False
    has_lost_tokens: bool = False


def differences(
    base: Unit | None, head: Unit, base_units: Sequence[Unit]
) -> tuple[list[Difference], list[Entity]]:
    """With the base's entities that are gone. One that another of its units had is not new."""
    old, new = base.entities if base else [], head.entities
    for key in (lambda one: (one.scope, one.text)), (lambda one: one.spelling):
        old, new = _without(old, new, key), _without(new, old, key)
    namesakes = map_reduce(old, _identity)
    found = []
    for entity in new:
        if former := _likest(entity, namesakes.get(_identity(entity), [])):
            namesakes[_identity(entity)].remove(former)
            found.append(_between(former, entity))
        elif any(
            entity.spelling == one.spelling
            for unit in base_units
            for one in unit.named(entity.name)
        ):
            found.append(Difference(entity, (), is_new=True))
        else:
            found.append(Difference(entity, range(len(entity.tokens)), is_new=True))
    return found, [entity for some in namesakes.values() for entity in some]


def _without(
    some: list[Entity], others: list[Entity], key: Callable[[Entity], object]
) -> list[Entity]:
    spare, kept = Counter(map(key, others)), []
    for entity in some:
        spare[key(entity)] -= 1
        if spare[key(entity)] < 0:
            kept.append(entity)
    return kept


def _identity(entity: Entity) -> tuple[str, str, bool]:
    return entity.scope, entity.name, entity.function is not None


def _likest(entity: Entity, namesakes: list[Entity]) -> Entity | None:
    words = Counter(token.text for token in entity.tokens)

    def distance(other: Entity) -> int:
        theirs = Counter(token.text for token in other.tokens)
        return ((words - theirs) + (theirs - words)).total()

    return min(namesakes, key=distance, default=None)


def _between(former: Entity, entity: Entity) -> Difference:
    old, new = ([token.text for token in one.tokens] for one in (former, entity))
    added: list[int] = []
    gaps, has_lost_tokens = [], False
    for removed, span in _edits(old, new):
        added += span
        has_lost_tokens |= bool(removed)
        if removed and (not span or b";" in old[removed.start : removed.stop]):
            gaps.append(span.stop)
    return Difference(entity, added, gaps, has_lost_tokens=has_lost_tokens)


def _edits(old: list[bytes], new: list[bytes]) -> Iterator[tuple[range, range]]:
    """Statements are matched first, so that tokens which they share by chance mislead less."""
    (old_ends, old_parts), (new_ends, new_parts) = _statements(old), _statements(new)
    for was, now in _unequal(old_parts, new_parts):
        a, b = (
            range(old_ends[was.start], old_ends[was.stop]),
            range(new_ends[now.start], new_ends[now.stop]),
        )
        if len(was) != len(now) or len(a) * len(b) > _MOST_PAIRS:
            yield a, b
            # What is left of a statement may look harmless, as a lone semicolon does.
            for x, y in _unequal(old[a.start : a.stop], new[b.start : b.stop]):
                if _ACTS.intersection(old[a.start + x.start : a.start + x.stop]):
                    yield a[x.start : x.stop], range(b.start + y.start, b.start + y.start)
            continue
        for one, other in zip(was, now, strict=True):
            for x, y in _unequal(old_parts[one], new_parts[other]):
                start = new_ends[other]
                yield (
                    range(old_ends[one] + x.start, old_ends[one] + x.stop),
                    range(start + y.start, start + y.stop),
                )


def _statements(tokens: list[bytes]) -> tuple[list[int], list[tuple[bytes, ...]]]:
    """The entries of a table count as statements too."""
    ends, depth = [0], 0
    for index, token in enumerate(tokens, 1):
        depth += (token == b"(") - (token == b")")
        if token in (b";", b"{", b"}") or (token == b"," and not depth) or index == len(tokens):
            ends.append(index)
    return ends, [tuple(tokens[start:stop]) for start, stop in pairwise(ends)]


def _unequal(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    start, most = 0, min(len(old), len(new))
    while start < most and old[start] == new[start]:
        start += 1
    end = 0
    while end < most - start and old[-1 - end] == new[-1 - end]:
        end += 1
    a, b = old[start : len(old) - end], new[start : len(new) - end]
    matcher = difflib.SequenceMatcher(None, a, b, autojunk=len(a) * len(b) > _MOST_PAIRS)
    for tag, i, j, k, m in matcher.get_opcodes():
        if tag != "equal":
            yield range(start + i, start + j), range(start + k, start + m)
