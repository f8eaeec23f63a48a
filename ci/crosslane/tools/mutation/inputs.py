"""The cases of a run. Each input is made once, for all mutants and all targets."""

import functools
import threading

from crosslane.audit.drawing import build_call
from crosslane.guest.session import Guest
from crosslane.ops.call import Call
from crosslane.ops.cases.case import Case
from crosslane.ops.description import Description
from crosslane.ops.registry import all_cases
from crosslane.ops.selection import Selection
from crosslane.support.files import digest_of
from crosslane.support.paths import own_version


class MutantInputs:
    def __init__(self, seed: int, expression: str) -> None:
        self.seed, self.expression = seed, expression
        self._calls: dict[object, Call] = {}
        self._lock = threading.Lock()

    @functools.cached_property
    def key(self) -> str:
        """Equal for runs that have the same cases and judge them alike."""
        return digest_of([self.seed, self.expression, own_version()])

    def cases(self, description: Description) -> list[Case]:
        """Each mutant has a runner of its own, which would build those tables again."""
        cases = [case for case in all_cases(description) if not case.starts_slowly]
        return Selection(self.expression).matching(cases)

    def call(self, case: Case, unmutated: Guest) -> Call:
        """A type that only the subject knows is encoded by each target's own build."""
        owner = None if case.info.is_decodable else unmutated.introduction
        key = case.id, case.info.activation, owner
        with self._lock:
            if key not in self._calls:
                self._calls[key] = build_call(case, self.seed, unmutated)
        return self._calls[key]
