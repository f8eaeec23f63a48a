"""What a runner says has run: by probes in its source, and by traps on its instructions.

Neither needs an emulator.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Output, Tensor

_SECONDS = 60
_LASTING = 2  # as in native/runner/probes.c


def _ask(guest: Guest, op: str, given: Tensor, count: int) -> dict[int, int]:
    """The bytes that are set in its answer, by their indexes."""
    call = Call(op, "u8", (given,), Output("u8", 1, count, count))
    answer = np.frombuffer(guest.call(call, cpu_seconds=_SECONDS).output, np.uint8)
    return {int(index): int(answer[index]) for index in np.flatnonzero(answer)}


def _flags(count: int, chosen: Collection[int] = ()) -> Tensor:
    return Tensor(
        "flags", "u8", np.isin(np.arange(count), list(chosen)).view(np.uint8)[None], count
    )


def reached_addresses(guest: Guest, addresses: Sequence[int]) -> set[int]:
    """Since the last time that it was asked of the same ones, which must be in rising order."""
    if not addresses:
        return set()
    listed = Tensor("addresses", "u64", np.array([addresses], "<u8").view(np.uint8), len(addresses))
    return {addresses[index] for index in _ask(guest, "watch", listed, len(addresses))}


def spoil_entries(guest: Guest, count: int, chosen: Collection[int]) -> None:
    """Of the changed entries of tables, give these other bits, and the rest their own."""
    _ask(guest, "spoil", _flags(count, chosen), 1)


class ProbeHits(NamedTuple):
    hits: list[int]
    marks: set[int]
    lasting: set[int]  # those of both that may have left something in static data


@dataclass(frozen=True)
class Probing:
    """A hit is the number of a probe, or an address, which is always higher.

    A mark is a probe at the start of a function that has not changed. Their numbers come last.
    """

    probes: int
    addresses: Sequence[int] = ()
    marks: int = 0

    def has_probe(self, numbers: Collection[int]) -> bool:
        return any(number < self.probes for number in numbers)

    def take_hits(self, guest: Guest) -> list[int]:
        return self.take_all(guest).hits

    def take_all(self, guest: Guest) -> ProbeHits:
        hits: set[int] = set()
        lasting: set[int] = set()
        count = self.probes + self.marks
        for one in guest.running:
            found = _ask(one, "hits", _flags(1), count) if count else {}
            hits |= found.keys() | reached_addresses(one, self.addresses)
            lasting.update(number for number, byte in found.items() if byte & _LASTING)
        marks = {number for number in hits if self.probes <= number < count}
        return ProbeHits(sorted(hits - marks), marks, lasting)
