"""Reasons why no input can tell a survivor from the original. They explain, and excuse nothing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosslane.config.yaml_file import read_yaml
from crosslane.tools.mutation.mutant import Fate, MutantResult, MutationKind


@dataclass(frozen=True)
class Label:
    """An entry of the file that --equivalents names."""

    file: str
    function: str
    mutated: Sequence[str]  # whole tokens of the mutated lines; one of the pieces must be there
    reason: str
    by: str  # who gave the reason

    def fits(self, result: MutantResult) -> bool:
        added = (line[1:] for line in result["diff"].split("\n")[2:] if line.startswith("+"))
        code = _tokens(" ".join(added))
        return (result["file"], result["function"]) == (self.file, self.function) and any(
            _tokens(piece) in code for piece in self.mutated
        )


def _tokens(code: str) -> str:
    """Spaced so that `int8_t` is no piece of `uint8_t`, nor `1` of `16`."""
    return " ".join(["", *re.findall(r"\w+|\S", code), ""])


def load_labels(path: Path) -> list[Label]:
    labels = []
    for entry in read_yaml(path).items():
        fields = entry.fields(("file", "function", "mutated", "reason", "by"), ())
        pieces = [piece.text() for piece in fields.pop("mutated").items()]
        labels.append(Label(mutated=pieces, **{key: one.text() for key, one in fields.items()}))
    return labels


def label_by_rule(survivor: MutantResult, warnings: str) -> None:
    if survivor["kind"] == MutationKind.BOUND and "-Waggressive-loop-optimizations" in warnings:
        survivor["equivalent"] = "The extra turn is undefined, so the compiler warns and drops it."
        survivor["labelled_by"] = "rule"


def label(results: Iterable[MutantResult], labels: Sequence[Label]) -> None:
    for result in (result for result in results if result["fate"] == Fate.SURVIVED):
        if found := next((one for one in labels if one.fits(result)), None):
            result["equivalent"], result["labelled_by"] = found.reason, found.by
