"""Results that are dear to work out, kept in the cache.

Each user of this names its folder and its limit. Any of those folders may be deleted. The key of
whatever bears on a verdict must cover crosslane's own code: see `paths.own_version`.
"""

import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from crosslane.support.files import write_whole
from crosslane.support.paths import CacheError, cache_dir
from crosslane.toolchain.cache import drop_oldest, find_cached, keep_cached

_Kept = TypeVar("_Kept")
_CHECK_BYTES = 4
_SLACK = 16  # a cache may pass its limit by this part, so that it is seldom listed


@dataclass
class DiskCache:
    """A damaged entry counts as absent. Past its limit, those that were used longest ago go."""

    folder: str
    megabytes: int
    _room: int = 0  # until it is listed again

    def read(self, key: str) -> bytes | None:
        path = cache_dir() / self.folder / key
        with suppress(OSError):  # another run may be clearing the cache
            stored = path.read_bytes()
            if stored[:_CHECK_BYTES] == _checksum(key, content := stored[_CHECK_BYTES:]):
                os.utime(path)
                return content
        return None

    def write(self, key: str, content: bytes) -> None:
        path = cache_dir() / self.folder / key
        try:
            write_whole(path, _checksum(key, content) + content)
        except OSError as error:
            raise CacheError(path.parent, error.strerror) from error
        self._make_room(path, len(content))

    def get(self, key: str) -> Any:
        """None if it is not there."""
        return json.loads(self.read(key) or "null")

    def put(self, key: str, value: object) -> None:
        self.write(key, json.dumps(value).encode())

    def remember(self, key: str, make: Callable[[], _Kept]) -> _Kept:
        if (kept := self.get(key)) is None:
            self.put(key, kept := make())
        return cast(_Kept, kept)

    def file(self, name: str, make: Callable[[], bytes]) -> Path:
        """One that holds nothing else, and can be run."""
        with suppress(FileNotFoundError):
            if path := find_cached(cache_dir() / self.folder / name):
                os.utime(path)
                return path
        path = keep_cached(cache_dir() / self.folder / name, content := make())
        self._make_room(path, len(content))
        return path

    def _make_room(self, newest: Path, size: int) -> None:
        self._room -= size + 1
        if self._room < 0:
            drop_oldest(newest.parent, self.megabytes << 20, newest)
            self._room = (self.megabytes << 20) // _SLACK


def _checksum(key: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(_CHECK_BYTES)
