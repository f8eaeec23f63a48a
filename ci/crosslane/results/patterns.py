"""What the failing cases of a kernel have in common, and the passing ones do not."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from crosslane.support.vocabulary import Condition, Shape, declared_sizes

# A condition counts only if as many random cases would all meet it this rarely.
_COINCIDENCE = 0.001
_COINCIDENCE_IN_FAMILIES = 0.01  # a second test, on fewer cases
_COINCIDENCE_IN_MOST = 0.25  # the same, where most families fail and so explain little
_MAX_CONDITIONS = 3
_WORDS = {
    "blocks % 2 == 1": "odd block counts",
    "blocks % 2 == 0": "even block counts",
    "k % 2 == 1": "odd lengths",
    "k % 2 == 0": "even lengths",
    "blocks <= 1": "single blocks",
    "strided == 1": "strided rows",
    "guard == end": "a guard page at the end of each buffer",
    "guard != end": "a guard page or the least alignment at the start of each buffer",
    "guard == start": "a guard page at the start of each buffer",
    "guard == misaligned": "the least legal alignment",
}
_NOUNS = {"blocks": "blocks", "k": "elements", "m": "rows", "n": "activation rows"}
_COMMON_KEYS = (*_NOUNS, "path", "strided", "guard", "act", "threads", "family", "sizes", "graph")


def _own_candidates(failing: Sequence[Shape], passing: Sequence[Shape]) -> Iterator[Condition]:
    """On the dimensions of an operation's space. They must tell apart the cases that have them."""
    for key in (key for key in failing[0] if key not in _COMMON_KEYS):
        values = [shape[key] for shape in failing if key in shape]
        conditions = [Condition(key, "==", values[0])]
        if sizes := [value for value in values if isinstance(value, int)]:
            conditions += [Condition(key, ">=", min(sizes)), Condition(key, "<=", max(sizes))]
        having = [shape for shape in passing if key in shape]
        for one in conditions:
            share = (len(failing) + sum(map(one.holds, having))) / (len(failing) + len(having))
            if share ** len(failing) <= _COINCIDENCE and Condition.parse(str(one)) == one:
                yield one


def _candidates(failing: Sequence[Shape], passing: Sequence[Shape]) -> Iterator[Condition]:
    """The simplest first, since the first of equals is taken."""
    own = declared_sizes(failing[0])
    lengths = own or ["blocks" if "blocks" in failing[0] else "k"]
    for key in "path", "strided", "guard", "act":
        if failing[0].get(key):
            yield Condition(key, "==", failing[0][key])
    yield Condition("guard", "!=", "end")
    yield from (Condition(key, "==", remainder, 2) for key in lengths for remainder in (1, 0))
    for key in own or [*lengths, "n", "m", "threads"]:
        sizes = [int(shape.get(key, 1)) for shape in failing]
        yield from (Condition(key, ">=", min(sizes)), Condition(key, "<=", max(sizes)))
        yield from (Condition(key, "!=", 0, modulus) for modulus in (2, 4, 8, 16, 32, 64))
    for key in lengths:
        yield from (Condition(key, "==", int(failing[0].get(key, 1)) % by, by) for by in (4, 8, 16))
    yield from _own_candidates(failing, passing)
    yield Condition("family", "==", failing[0].get("family", ""))


def find_pattern(failing: Sequence[Shape], passing: Sequence[Shape]) -> tuple[Condition, ...]:
    """Conditions that every failing case meets, and that rule out the most passing ones."""
    candidates = [one for one in _candidates(failing, passing) if all(map(one.holds, failing))]
    pattern: list[Condition] = []
    while candidates and passing and len(pattern) < _MAX_CONDITIONS:
        # Counted by value, since many shapes share each.
        keys = {one.key for one in candidates}
        values = {key: Counter(s.get(key, "") for s in passing).items() for key in keys}
        left = [sum(n for v, n in values[c.key] if c.holds({c.key: v})) for c in candidates]
        best = left.index(min(left))
        share = (len(failing) + left[best]) / (len(failing) + len(passing))
        is_decisive = not left[best] and len(failing) > 1
        if share ** len(failing) > _COINCIDENCE and not is_decisive:
            break
        if left[best] > len(passing) / 2:
            break
        pattern.append(candidates.pop(best))
        passing = list(filter(pattern[-1].holds, passing))
    return tuple(pattern)


def describe_pattern(
    pattern: Sequence[Condition], failing: Sequence[Shape], passing: Sequence[Shape]
) -> str:
    """Without the conditions that only mirror which families have which shapes."""
    words, failed = [], _families(failing)
    for one in pattern:
        if not _mirrors_families(one, failing, passing):
            words.append(str(one) if one.key in declared_sizes(failing[0]) else _in_words(one))
            passing = [shape for shape in passing if one.holds(shape)]
    kin = sum(count for family, count in _families(passing).items() if family in failed)
    share = (len(failing) + kin) / (len(failing) + len(passing))
    is_telling = kin <= len(failing) and share ** len(failing) <= _COINCIDENCE
    if is_telling and len(failing) > 1 and len(failed) <= _MAX_CONDITIONS:
        noun = "family" if len(failed) == 1 else "families"
        words.append(f"the {' and '.join(sorted(failed))} {noun}")
    return " and ".join(words) + " only" if words else ""


def _families(shapes: Iterable[Shape]) -> Counter[str]:
    return Counter(str(shape.get("family", "")) for shape in shapes)


def _mirrors_families(one: Condition, failing: Sequence[Shape], passing: Sequence[Shape]) -> bool:
    """Each family has its own data and its own sizes. So a size is the cause only if it also
    tells failing from passing cases inside the families that fail."""
    is_size = one.key in (*_NOUNS, *declared_sizes(failing[0])) or one.relation == "<="
    if not is_size and str(one) != "guard == end":
        return False
    failed, cases = _families(failing), [*failing, *passing]
    everyone, meeting = _families(cases), _families(filter(one.holds, cases))
    chance = math.prod((meeting[name] / everyone[name]) ** count for name, count in failed.items())
    are_few = 2 * len(failed) <= len(everyone)
    return chance > (_COINCIDENCE_IN_FAMILIES if are_few else _COINCIDENCE_IN_MOST)


def _in_words(condition: Condition) -> str:
    noun = _NOUNS.get(condition.key, condition.key)
    if str(condition) in _WORDS:
        return _WORDS[str(condition)]
    if condition.modulus and (condition.relation, condition.value) == ("!=", 0):
        return f"a count of {noun} that is no multiple of {condition.modulus}"
    if condition.modulus:
        remainder = f"{condition.value} when divided by {condition.modulus}"
        return f"a count of {noun} that leaves {remainder}"
    if condition.relation in (">=", "<="):
        return f"{condition.value} or {'more' if condition.relation == '>=' else 'fewer'} {noun}"
    if condition.key in ("path", "family"):
        return f"the {condition.value} {condition.key}"
    return str(condition)
