"""Tell a test again by its label, as in `ROPE(type=f32,ne=[128,32],mode=2)`, after an edit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Set

from more_itertools import map_reduce

_SETTING = re.compile(r"(?:[^,\[]|\[[^\]]*\])+")


def paired_labels(old: Set[str], new: Set[str]) -> dict[str, str]:
    """The new label of each old test that is still there."""
    pairs = {label: label for label in old & new}
    added = map_reduce(new - old, _operation)
    for operation, gone in map_reduce(old - new, _operation).items():
        pairs |= _with_more_settings(set(gone), added.get(operation, ()))
    return pairs


def _operation(label: str) -> str:
    return label.partition("(")[0]


def _settings(label: str) -> list[tuple[str, str]]:
    """The name and the text of each."""
    texts = _SETTING.findall(label.partition("(")[2].removesuffix(")"))
    return [(text.partition("=")[0], text) for text in texts]


def _with_more_settings(old: Set[str], new: Iterable[str]) -> dict[str, str]:
    """Old tests get a new setting's default, which is the value that most of them now have."""
    names = {name for label in old for name, _ in _settings(label)}
    by_value: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for label in new:
        settings = _settings(label)
        former = f"{_operation(label)}({','.join(t for name, t in settings if name in names)})"
        if former in old:
            by_value[tuple(text for name, text in settings if name not in names)][former] = label
    most = max(map(len, by_value.values()), default=0)
    best = [pairs for pairs in by_value.values() if len(pairs) == most]
    return best[0] if len(best) == 1 else {}
