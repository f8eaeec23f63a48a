"""Results that are dear to work out, kept in the cache."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from crosslane.support.paths import cache_dir
from crosslane.toolchain.cache import find_cached, keep_cached

_Kept = TypeVar("_Kept")


@dataclass(frozen=True)
class Shelf:
    folder: str
    keep: int  # so many of those that were used last

    def get(self, key: str) -> Any:
        """None if it is not there."""
        with suppress(FileNotFoundError):  # another run may be clearing the shelf
            if path := self._find(f"{key}.json"):
                return json.loads(path.read_bytes())
        return None

    def put(self, key: str, value: object) -> None:
        self._keep(f"{key}.json", json.dumps(value).encode())

    def file(self, name: str, make: Callable[[], bytes]) -> Path:
        return self._find(name) or self._keep(name, make())

    def _find(self, name: str) -> Path | None:
        with suppress(FileNotFoundError):
            if path := find_cached(cache_dir() / self.folder / name):
                os.utime(path)
                return path
        return None

    def _keep(self, name: str, content: bytes) -> Path:
        path = keep_cached(cache_dir() / self.folder / name, content)
        with suppress(FileNotFoundError):
            for old in sorted(path.parent.glob("[!.]*"), key=os.path.getmtime)[: -self.keep]:
                old.unlink()
        return path

    def remember(self, key: str, make: Callable[[], _Kept]) -> _Kept:
        if (kept := self.get(key)) is None:
            self.put(key, kept := make())
        return cast(_Kept, kept)
