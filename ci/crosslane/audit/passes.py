"""The cases that a base has passed, so that the next edit on it need not run them there again."""

import pickle
from collections.abc import Iterable, Sequence

from crosslane.ops.cases.case import Case
from crosslane.results.schema import CaseRecord
from crosslane.support.files import digest_of
from crosslane.support.paths import own_version
from crosslane.support.vocabulary import FAST_PATH, MODEL, PASSES
from crosslane.toolchain.disk_cache import DiskCache

_CACHE = DiskCache("passes", megabytes=256)


class Passes:
    """Of one runner on one emulated CPU. A failure may not come again, and so is not kept."""

    def __init__(self, facts: Sequence[object], cases: Iterable[Case]) -> None:
        self._key = digest_of([own_version(), *facts])
        self._kept: dict[tuple[str, ...], CaseRecord] = (
            pickle.loads(content) if (content := _CACHE.read(self._key)) else {}
        )
        # A proof depends on the other cases of its run, and a model's case on a file.
        self._names = {
            case.id: (case.id, case.input_name, repr(case.declared))
            for case in cases
            if case.family not in (FAST_PATH, MODEL)
        }
        self.known = {
            key: self._kept[name] for key, name in self._names.items() if name in self._kept
        }

    def add(self, records: Iterable[CaseRecord]) -> None:
        passed = (one for one in records if one["verdict"] in PASSES and one["id"] in self._names)
        if new := {self._names[one["id"]]: one for one in passed}:
            _CACHE.write(self._key, pickle.dumps(self._kept | new))
