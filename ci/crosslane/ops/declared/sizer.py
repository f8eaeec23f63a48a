"""Legal sizes for a declared function's cases."""

from collections.abc import Iterable, Iterator
from random import Random

from crosslane.config.functions import sizes as legal
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import Sizes
from crosslane.ops.cases.space import pick

_BESIDE = 1, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33  # a size, while another is being varied
_LONGEST_BESIDE_OTHERS = 4097  # beyond it, they are as small as they can be


class Sizer:
    """Legal sizes, in which one has a wanted value and the others are small."""

    def __init__(self, function: Function) -> None:
        self._function, self._rng = function, Random(function.name)
        self._least = legal.least(function)
        self._steps = {size.name: size.step for size in function.free_sizes}
        self.names = list(self._steps)
        lowest_beside = {name: max(self._least[name], step) for name, step in self._steps.items()}
        self._narrow = legal.nearest(function, lowest_beside) or self._least

    def _free(self, sizes: Sizes | None) -> list[Sizes]:
        return [] if sizes is None else [{name: sizes[name] for name in self.names}]

    def _beside(self) -> Sizes | None:
        steps = self._steps.items()
        small = {name: self._least[name] + step * pick(self._rng, _BESIDE) for name, step in steps}
        return legal.nearest(self._function, small)

    def at(self, name: str, values: Iterable[int]) -> Iterator[Sizes]:
        for value in values:
            start = self._beside() if self.names[1:] and value <= _LONGEST_BESIDE_OTHERS else None
            found = start and legal.growing(self._function, start, [name], value)
            yield from self._free(
                found or legal.growing(self._function, self._narrow, [name], value)
            )

    def in_steps(self, name: str, counts: Iterable[int]) -> Iterator[Sizes]:
        """Counted from 0, and from the least size, if that is beyond them."""
        step, least = self._steps[name], self._least[name]
        values = (step * count for count in counts)
        if least > step:
            values = (value + least if value < least else value for value in values)
        return self.at(name, values)

    def around(self, name: str, borders: Iterable[int]) -> Iterator[Sizes]:
        step = self._steps[name]
        return self.at(name, (border + side for border in borders for side in (-1, 0, step)))

    def together(self, values: Iterable[int]) -> Iterator[Sizes]:
        for value in values:
            yield from self._free(legal.growing(self._function, self._least, self.names, value))

    def each(self, counts: Iterable[int]) -> Iterator[Sizes]:
        """Without sizes, the same call again with other data."""
        counts = list(counts)
        if not self.names:
            yield from ({"draw": count} for count in counts)
        for name in self.names:
            yield from self.in_steps(name, counts)
        if len(self.names) > 1:
            yield from self.together(counts)

    def limits(self) -> Iterator[Sizes]:
        choices = [[name] for name in self.names]
        if len(self.names) > 1:
            choices.append(self.names)
        for names in choices:
            yield from self._free(legal.largest(self._function, self._narrow, names))

    def span(self, name: str) -> range:
        """All its values, while the others are small."""
        most = legal.largest(self._function, self._narrow, [name])[name]
        return range(self._least[name], most + 1, self._steps[name])

    def one(self, count: int) -> Sizes:
        """With every size at about so many steps."""
        return [self._free(self._least)[0], *self.each([count])][-1]
