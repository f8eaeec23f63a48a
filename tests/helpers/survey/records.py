"""What the survey is made of."""

from dataclasses import dataclass, field

MODEST, LARGE = 4096, 1 << 20


@dataclass(frozen=True)
class Kernel:
    """A function, with the bodies of its reference and of a right variant."""

    name: str
    arguments: tuple[str, ...]  # as declared, with LIMIT for the largest size
    reference: str
    body: str
    returns: str = ""
    size_type: str = "size_t"
    is_assembly: bool = False

    @property
    def writes(self) -> bool:
        return any(one.startswith(("out", "inout")) for one in self.arguments)


@dataclass(frozen=True)
class Input:
    """A legal call. Buffers hold noise, and end at a guard page unless told otherwise."""

    values: dict[str, object]
    plant: str = ""  # C that changes the buffers
    slack: dict[str, int] = field(default_factory=dict)  # bytes between a buffer and its guard
    at_start: bool = False
    caller: str = ""  # assembly that runs just before the function's own


@dataclass(frozen=True)
class Variant:
    kind: str  # the class of its trigger, or "control"
    trigger: str
    effect: str
    kernel: Kernel
    body: str
    proof: Input
    limit: int = MODEST


def edited(text: str, *changes: tuple[str, str]) -> str:
    for old, new in changes:
        assert old in text, old
        text = text.replace(old, new)
    return text
