"""For each changed block, what the targets have shown of it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from crosslane.change.blocks import Block, Need
from crosslane.change.effect import Sides
from crosslane.change.unit import Place
from crosslane.config.matrix import Target


@dataclass
class Account:
    block: Block
    compiled_for: list[Target] = field(default_factory=list)
    shown_on: list[str] = field(default_factory=list)
    is_entered: bool = False  # a case ran its function
    ran_in_vain: bool = False  # in cases that judge nothing, or that fail in the base too
    obstacle: str = ""  # why nothing could have told whether it ran
    edge: str = ""  # the lesser evidence that had to do

    @property
    def is_settled(self) -> bool:
        return bool(self.shown_on) or self.block.need is Need.COMPILES


class Ledger:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self.accounts: dict[object, Account] = {}
        self.assembled: set[Place] = set()  # the lines of changed assembly that have instructions
        self.has_instructions = False  # among its blocks

    def _key(self, key: object, block: Block) -> object:
        """A block that a macro has changed is another one wherever that macro differs."""
        return key, "" if block.places & self._sides.edited else block.spelling

    def open(self, blocks: Mapping[object, Block], targets: Iterable[Target]) -> None:
        for key, block in (pair for pair in blocks.items() if pair[1].places):
            account = self.accounts.setdefault(self._key(key, block), Account(block))
            account.compiled_for += (one for one in targets if one not in account.compiled_for)
            if account.block.need is Need.COMPILES:
                account.block = block

    def of(self, blocks: Mapping[object, Block]) -> Iterator[tuple[Block, Account]]:
        """One build's own blocks, whose probes have its numbers, with the open accounts."""
        pairs = ((block, self.accounts.get(self._key(key, block))) for key, block in blocks.items())
        return ((block, account) for block, account in pairs if account)

    @property
    def unsettled(self) -> list[Account]:
        return [account for account in self.accounts.values() if not account.is_settled]
