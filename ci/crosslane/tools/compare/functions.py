"""The subject's functions in two binaries: modified, new, removed and unchanged."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from crosslane.arch import Arch
from crosslane.toolchain.engines import Engine
from crosslane.tools.compare.listing import listings
from crosslane.trace.binary import Binary, MachineFunction


@dataclass(frozen=True)
class FunctionDifference:
    pairs: list[tuple[MachineFunction | None, MachineFunction | None]]  # those that differ
    unchanged: int
    base_bytes: int
    head_bytes: int
    edits: dict[MachineFunction, int]  # of a modified one: the instructions that only one side has

    @property
    def names(self) -> set[str]:
        return {function.name for pair in self.pairs for function in pair if function}

    def size_of_change(self, pair: tuple[MachineFunction | None, MachineFunction | None]) -> int:
        """In instructions, of about four bytes each."""
        old, new = pair
        return self.edits[new] if old and new else sum(one.size for one in pair if one) // 4


def kind_of_change(old: MachineFunction | None, new: MachineFunction | None) -> str:
    if old and new:
        return "modified"
    return "new" if new else "removed"


def compare_functions(
    engine: Engine,
    arch: Arch,
    base: Binary,
    head: Binary,
    is_reached: Callable[[str], bool],
    is_own: Callable[[MachineFunction], bool] = lambda one: one.in_subject,
) -> FunctionDifference:
    own = [[one for one in binary.functions if is_own(one)] for binary in (base, head)]
    # A function may move to another file, so the file counts only where a name occurs twice.
    uses = Counter(one.name for one in own[0]) | Counter(one.name for one in own[1])
    old, new = ({(f.name, f.source if uses[f.name] > 1 else ""): f for f in side} for side in own)

    common = [(old[key], new[key]) for key in old if key in new]
    suspects = [pair for pair in common if any(is_reached(one.source) for one in pair)]
    before = listings(engine, arch, base, [pair[0] for pair in suspects])
    after = listings(engine, arch, head, [pair[1] for pair in suspects])
    modified = [(a, b) for a, b in suspects if before[a] != after[b]]
    added = [(None, new[key]) for key in new if key not in old]
    removed = [(old[key], None) for key in old if key not in new]
    edits = {b: _edits(before[a], after[b]) for a, b in modified}
    base_bytes, head_bytes = (sum(one.size for one in side) for side in own)
    return FunctionDifference(
        [*modified, *added, *removed], len(common) - len(modified), base_bytes, head_bytes, edits
    )


def _edits(before: list[str], after: list[str]) -> int:
    """By mnemonic, since another register or offset changes little."""
    old, new = (Counter(line.partition(" ")[0] for line in side) for side in (before, after))
    return (old - new).total() + (new - old).total()
