"""The words that results and matrix files use for what happened to a case."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum


class Verdict(StrEnum):
    EXACT = "exact"
    WITHIN = "within"
    UNSUPPORTED = "unsupported"
    KNOWN = "known"
    MISMATCH = "mismatch"
    CRASH = "crash"
    TIMEOUT = "timeout"


PASSES = frozenset({Verdict.EXACT, Verdict.WITHIN})
FAILURES = frozenset({Verdict.MISMATCH, Verdict.CRASH, Verdict.TIMEOUT})


class Symptom(StrEnum):
    WRONG_VALUE = "wrong-value"
    UNWRITTEN = "unwritten-output"
    OVERFLOW = "f16-overflow"
    BITS_DIFFER = "bits-differ"
    REFUSED = "refused"
    BAD_READ = "out-of-bounds-read"
    BAD_WRITE = "out-of-bounds-write"
    ILLEGAL_INSTRUCTION = "illegal-instruction"
    ABORT = "abort"
    CRASH = "crash"
    HANG = "hang"
    CLOBBERED = "clobbered-register"
    FLOAT_MODE = "float-mode-changed"
    STATIC_WRITE = "shared-static-write"
    STACK_OVERRUN = "stack-overrun"
    BAD_ADDRESS = "bad-address"
    UNDEFINED = "undefined-behavior"
    BROKEN_ABI = "broken-abi"
    SCALAR_FALLBACK = "scalar-fallback"
    NOTHING_SHOWN = "nothing-shown"
    CHANGED_OUTPUT = "changed-output"
    FAILED_ASSERT = "failed-assert"
    LOCAL_OVERRUN = "local-overrun"
    RACE = "race"
    WRONG_CHOICE = "wrong-choice"


# A loop that goes astray shows any of these, by the sizes and by where the guard pages lie.
ASTRAY = frozenset({Symptom.WRONG_VALUE, Symptom.UNWRITTEN, Symptom.BAD_READ, Symptom.BAD_WRITE})
# No one call of the runner shows these. They take many, or the base, or a build with more checks.
WITHOUT_A_CALL = frozenset(
    {
        Symptom.SCALAR_FALLBACK,
        Symptom.NOTHING_SHOWN,
        Symptom.CHANGED_OUTPUT,
        Symptom.FAILED_ASSERT,
        Symptom.LOCAL_OVERRUN,
    }
)
# A build's option that tells of an outside source which is not the version that the tree pins.
SUBSTITUTE = "SUBSTITUTE"
NO_STAND_IN = "no stand-in"  # in the reason of a case that a soft target could not run
SANITIZE = "--sanitize"
SANITIZED_SYMPTOMS = frozenset({Symptom.BAD_ADDRESS, Symptom.UNDEFINED})  # only it shows these


class Acceptance(StrEnum):
    """What a flag or a commit's trailer can allow a change."""

    CHANGED_OUTPUTS = "changed-outputs"
    LOST_COVERAGE = "lost-coverage"
    UNTESTED = "untested"


class Capability(IntEnum):
    """What a CPU can do in one instruction, from the narrowest to the widest."""

    VECTOR = 0
    DOT = 1
    MATRIX = 2


FAST_PATH = "fast-path"  # the family of the cases that are also traced
MODEL = "model"  # the family of the cases from a GGUF file
GRAPH = "graph"  # the family of the cases from a tree's own tests, and the runner's name for them
LADDER = "ladder"  # the family of the cases that ask for a variant, on one CPU after another
OUTLIERS = "outliers"  # the family with the large values of real models, whose sums no half holds

Shape = Mapping[str, int | str]

_CONDITION = re.compile(
    r"([A-Za-z_]\w*) *(?:% *([1-9]\d{0,8}) *)?(==|!=|>=|<=) *([\w.-]{1,40})", re.A
)


@dataclass(frozen=True)
class Condition:
    """A test on a case's shape, written like `blocks % 2 == 1`, `n >= 12` or `path == tiled`."""

    key: str
    relation: str
    value: int | str
    modulus: int = 0

    @staticmethod
    def parse(text: str) -> "Condition | None":
        match = _CONDITION.fullmatch(text)
        if not match:
            return None
        key, modulus, relation, value = match.groups()
        if not value.isdecimal() and (modulus or relation in (">=", "<=")):
            return None
        number = int(value) if value.isdecimal() else value
        return Condition(key, relation, number, int(modulus or 0))

    def holds(self, shape: Shape) -> bool:
        actual = shape.get(self.key)
        if isinstance(actual, int) and isinstance(self.value, int):
            actual = actual % self.modulus if self.modulus else actual
            if self.relation in (">=", "<="):
                return actual >= self.value if self.relation == ">=" else actual <= self.value
        return self.relation == ("==" if actual == self.value else "!=")

    def __str__(self) -> str:
        remainder = f" % {self.modulus}" if self.modulus else ""
        return f"{self.key}{remainder} {self.relation} {self.value}"


def declared_sizes(shape: Shape) -> list[str]:
    """The keys of a declared function's own sizes. Other cases have none."""
    return str(shape.get("sizes", "")).split()


MOVED = "it failed in the base too, but has moved from there by more than its bound"
