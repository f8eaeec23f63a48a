"""A translated block of QEMU's log, and the counts that blocks add up to."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from crosslane.arch import Arch
from crosslane.arch.instruction import Instruction, InstructionClass, Mark

# Single bytes on x86, whose long instructions go on in a line without text; else words.
_LISTED = re.compile(
    r"0x([0-9a-f]+):  ((?:[0-9a-f]{2}(?: |$))+|[0-9a-f]{4}(?: [0-9a-f]{4})+(?=  )"
    r"|(?:[0-9a-f]{2})+)\s*(\S*)\s*(.*)"
)
_PADDING = re.compile(r"nop[wlr]?")


@dataclass
class Counts:
    """`weighted` counts a RISC-V vector instruction once for each register of its largest group.

    That is LMUL for most, twice that if it widens or narrows, and EMUL times the fields of a
    segment for a load or store. One on whole registers counts those, and one on masks alone or
    on element 0 counts 1, as every other instruction does.
    """

    kinds: Counter[InstructionClass] = field(default_factory=Counter)
    marks: Counter[Mark] = field(default_factory=Counter)
    weighted: int = 0

    @property
    def instructions(self) -> int:
        return self.kinds.total()

    def add(self, other: "Counts", times: int = 1) -> None:
        self.kinds.update({kind: count * times for kind, count in other.kinds.items()})
        self.marks.update({mark: count * times for mark, count in other.marks.items()})
        self.weighted += other.weighted * times


@dataclass(eq=False)
class TracedBlock:
    """Most blocks never run in a measured part, so the listing is read only when it is needed."""

    arch: Arch
    address: int
    flags: int  # the CPU state that QEMU translated it for
    listing: Sequence[bytes]

    @functools.cached_property
    def instructions(self) -> list[Instruction]:
        """Without padding, which comes and goes as other code moves."""
        listed = parse_listing(self.listing, self.arch)
        return [
            one
            for one in listed
            if not _PADDING.fullmatch(one.mnemonic) and one.encoding != self.arch.nop
        ]

    @functools.cached_property
    def counts(self) -> Counts:
        counts = Counts()
        for instruction in self.instructions:
            meaning = self.arch.classify(instruction, self.flags)
            counts.kinds[meaning.kind] += 1
            counts.marks.update(meaning.marks)
            counts.weighted += meaning.weight
        return counts


def parse_listing(lines: Sequence[bytes], arch: Arch) -> Iterator[Instruction]:
    matches = filter(None, (_LISTED.match(line.decode(errors="replace")) for line in lines))
    rows: list[tuple[int, bytearray, str, str]] = []
    step = -1 if arch.byte_order == "little" else 1
    for address, digits, mnemonic, operands in (match.groups() for match in matches):
        encoding = b"".join(bytes.fromhex(word)[::step] for word in digits.split())
        if mnemonic and not (rows and arch.is_prefix(bytes(rows[-1][1]))):
            rows.append((int(address, 16), bytearray(encoding), mnemonic, operands.strip()))
        elif rows:
            rows[-1][1].extend(encoding)
    return (Instruction(at, bytes(encoding), *text) for at, encoding, *text in rows)
