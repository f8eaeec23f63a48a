"""The subject's functions in two binaries: modified, new, removed and unchanged."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from crosslane.arch import Arch
from crosslane.toolchain.engines import Engine
from crosslane.tools.compare.listing import listings
from crosslane.trace.binary import Binary, Function


@dataclass(frozen=True)
class FunctionDifference:
    pairs: list[tuple[Function | None, Function | None]]  # those that differ
    unchanged: int
    base_bytes: int
    head_bytes: int

    @property
    def names(self) -> set[str]:
        return {function.name for pair in self.pairs for function in pair if function}


def compare_functions(
    engine: Engine, arch: Arch, base: Binary, head: Binary, is_reached: Callable[[str], bool]
) -> FunctionDifference:
    own = [[one for one in binary.functions if one.in_subject] for binary in (base, head)]
    # A function may move to another file, so the file counts only where a name occurs twice.
    uses = Counter(one.name for one in own[0]) | Counter(one.name for one in own[1])
    old, new = ({(f.name, f.source * (uses[f.name] > 1)): f for f in side} for side in own)

    common = [(old[key], new[key]) for key in old if key in new]
    suspects = [pair for pair in common if any(is_reached(one.source) for one in pair)]
    before = listings(engine, arch, base, [pair[0] for pair in suspects])
    after = listings(engine, arch, head, [pair[1] for pair in suspects])
    modified = [(a, b) for a, b in suspects if before[a] != after[b]]
    added = [(None, new[key]) for key in new if key not in old]
    removed = [(old[key], None) for key in old if key not in new]
    sizes = (sum(one.size for one in side) for side in own)
    return FunctionDifference([*modified, *added, *removed], len(common) - len(modified), *sizes)
