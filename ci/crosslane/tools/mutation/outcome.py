"""What became of a mutant."""

from enum import StrEnum
from typing import NotRequired, TypedDict


class Fate(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    EXCLUDED = "excluded"


class Result(TypedDict):
    id: str
    kind: str
    file: str
    line: int
    function: str
    diff: str
    fate: str
    detail: str
    cases_run: int
    seconds: float
    case: NotRequired[str]  # the one that killed it
    equivalent: NotRequired[str]  # why no input can kill it
    labelled_by: NotRequired[str]
