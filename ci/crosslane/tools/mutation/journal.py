"""The results so far, one line each, so that an interrupted run goes on where it stopped."""

import json
from contextlib import suppress
from pathlib import Path

from crosslane.support.files import write_whole
from crosslane.tools.mutation.mutant import MutantResult

JOURNAL = "mutation-journal.jsonl"
_HEADER = json.dumps({"generator": "crosslane"})


class Journal:
    """A result is found again only under the same key, which names the runner and the cases."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / JOURNAL
        self._results: dict[tuple[str, str], MutantResult] = {}
        whole = [_HEADER]
        for line in self._path.read_bytes().splitlines()[1:] if self._path.exists() else ():
            # A run that was killed may leave half a line.
            with suppress(ValueError, LookupError, TypeError):
                key, result = json.loads(line)
                if MutantResult.__required_keys__ <= set(result):
                    self._results[key, result["id"]] = result
                    whole.append(line.decode())
        write_whole(self._path, "\n".join([*whole, ""]))

    def get(self, key: str, mutant_id: str) -> MutantResult | None:
        return self._results.get((key, mutant_id))

    def add(self, key: str, result: MutantResult) -> None:
        with self._path.open("a") as file:
            file.write(json.dumps([key, result]) + "\n")
