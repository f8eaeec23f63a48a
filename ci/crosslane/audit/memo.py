"""What earlier runs worked out for one kernel and family: inputs, and how outputs were judged.

Neither depends on the target or the subject, so the oracle is asked only about a new output.
"""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from crosslane.audit.drawing import codec_of, drawn_call
from crosslane.audit.judge import Outcome
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Reply
from crosslane.ops.cases.case import Case
from crosslane.support.files import digest, digest_of
from crosslane.support.paths import own_version
from crosslane.support.vocabulary import PASSES
from crosslane.toolchain.disk_cache import DiskCache

_INPUTS = DiskCache("inputs", megabytes=1024)
_OUTCOMES = DiskCache("outcomes", megabytes=128)
_MOST_OUTCOMES = 4000  # of one kernel and family


@dataclass
class CaseMemo:
    """Of one case. Without arguments, it has nothing."""

    key: str = ""  # of all that its right answer depends on
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    references: dict[Guest, Reply] = field(default_factory=dict)  # for another variant's case

    def outcome(self, reply: Reply, judge: Callable[[], Outcome]) -> Outcome:
        key = digest(f"{self.key} {reply.arithmetic}".encode(), reply.output)
        if not (outcome := self.outcomes.get(key)):
            outcome = self.outcomes[key] = judge()
        return outcome


class Memo:
    """The caches get what is new when its `with` block ends."""

    def __init__(self, first: Case, seed: int, shares_references: bool = True) -> None:
        self._seed, self._shares_references = seed, shares_references
        self._key = digest_of([own_version(), seed, first.group, first.info.layout])
        self._calls: dict[str, Call] | None = None
        self._outcomes: dict[str, Outcome] | None = None
        self._old_calls = self._old_outcomes = 0
        self._last: tuple[str, Call, dict[Guest, Reply]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._calls and len(self._calls) > self._old_calls:
            _INPUTS.write(self._key, pickle.dumps(self._calls, pickle.HIGHEST_PROTOCOL))
        # A failure has arrays, and is rare enough to be judged again.
        passes = [one for one in (self._outcomes or {}).items() if one[1].verdict in PASSES]
        if len(passes) > self._old_outcomes:
            _OUTCOMES.write(self._key, pickle.dumps(dict(passes[-_MOST_OUTCOMES:])))

    def call(self, case: Case, guest: Guest) -> Call:
        if case.declared:
            return self._shared_call(case, guest)
        if not case.follows_from_id:
            return drawn_call(case, self._seed, codec_of(guest))
        if self._calls is None:
            self._calls = pickle.loads(kept) if (kept := _INPUTS.read(self._key)) else {}
            self._old_calls = len(self._calls)
        if call := self._calls.get(case.id):
            return call
        asked = []

        def codec(request: Call) -> bytes:
            asked.append(request)
            return codec_of(guest)(request)

        call = drawn_call(case, self._seed, codec)
        if not asked and call.input_digest:  # which is then kept with it
            self._calls[case.id] = call
        return call

    def _shared_call(self, case: Case, guest: Guest) -> Call:
        """The cases of all variants follow one another."""
        if not self._last or self._last[0] != case.input_name:
            self._last = case.input_name, drawn_call(case, self._seed, codec_of(guest)), {}
        return self._last[1].of_variant(case.info.name)

    def recall(self, case: Case, call: Call) -> CaseMemo:
        """`call` is the last that was asked for."""
        if case.declared:
            return CaseMemo(
                references=self._last[2] if self._last and self._shares_references else {}
            )
        if self._outcomes is None:
            self._outcomes = pickle.loads(kept) if (kept := _OUTCOMES.read(self._key)) else {}
            self._old_outcomes = len(self._outcomes)
        decoded = (one.decoded.tobytes() for one in call.inputs if one.decoded is not None)
        return CaseMemo(f"{case.input_name} {call.input_digest} {digest(*decoded)}", self._outcomes)
