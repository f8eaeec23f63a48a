"""What one measured part executed."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from crosslane.trace.binary import Binary, MachineFunction
from crosslane.trace.blocks import Counts, TracedBlock

Loop = tuple[TracedBlock, ...]


class Profile:
    """It grows with the code that ran, and not with how long it ran."""

    def __init__(self, binary: Binary, *, find_loops: bool = False) -> None:
        self._binary = binary
        self._find_loops = find_loops
        self.executions: Counter[TracedBlock] = Counter()
        self._loops: Counter[Loop] = Counter()
        self._path: list[TracedBlock] = []
        self._places: dict[TracedBlock, int] = {}

    @staticmethod
    def blend(weights: "Mapping[Profile, float]") -> "Profile":
        """A weighted sum of profiles of one runner. Some weights may be below 0."""
        whole = Profile(next(iter(weights))._binary)
        executions: dict[TracedBlock, float] = defaultdict(float)
        loops: dict[Loop, float] = defaultdict(float)
        for profile, weight in weights.items():
            for block, times in profile.executions.items():
                executions[block] += weight * times
            for loop, turns in profile.loops.items():
                loops[loop] += weight * turns
        whole.executions.update({block: round(times) for block, times in executions.items()})
        whole._loops.update({loop: round(turns) for loop, turns in loops.items()})
        return whole

    def extend(self, executed: list[TracedBlock]) -> None:
        self.executions.update(executed)
        if self._find_loops:
            self._follow(executed)

    def _follow(self, executed: Iterable[TracedBlock]) -> None:
        """Each time the path meets itself, the part in between is one turn of a loop."""
        path, places = self._path, self._places
        for block in executed:
            if (place := places.get(block)) is None:
                places[block] = len(path)
                path.append(block)
            else:
                self._loops[tuple(path[place:])] += 1
                while len(path) > place + 1:
                    del places[path.pop()]

    @property
    def loops(self) -> Counter[Loop]:
        """The turns of each loop. What lies outside all loops is one more, which turns once."""
        return self._loops + Counter([tuple(self._path)] if self._path else [])

    def function_of(self, block: TracedBlock) -> MachineFunction:
        return self._binary.function_at(block.address)

    @functools.cached_property
    def functions(self) -> dict[MachineFunction, Counts]:
        functions: dict[MachineFunction, Counts] = defaultdict(Counts)
        for block, times in self.executions.items():
            functions[self.function_of(block)].add(block.counts, times)
        return dict(functions)

    @functools.cached_property
    def total(self) -> Counts:
        total = Counts()
        for counts in self.functions.values():
            total.add(counts)
        return total

    def by_name(self) -> dict[str, Counts]:
        """The dearest first. Static functions of one name count as one."""
        named: dict[str, Counts] = defaultdict(Counts)
        for function, counts in self.functions.items():
            named[function.name].add(counts)
        return dict(sorted(named.items(), key=lambda item: -item[1].weighted))
