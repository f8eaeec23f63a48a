"""Cached files that prove themselves whole, and what to say when the cache cannot be written."""

import errno
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crosslane.support.errors import BuildError, ToolchainError
from crosslane.support.files import write_whole
from crosslane.support.paths import CacheError, cache_dir

_LEAST_FREE_BYTES = 16 * 2**20  # the smallest build takes about this
_CANNOT_WRITE = re.compile(
    "|".join(os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EROFS))
)
_KILLED = re.compile("Killed signal terminated program|unable to execute command: Killed")


def find_cached(key: Path) -> Path | None:
    """The file that was kept under this name, unless it has changed since."""
    for path in key.parent.glob(f"{key.stem}-*{key.suffix}"):
        with suppress(OSError):
            if path == _name_for(key, path.read_bytes()) and path.stat().st_mode & 0o100:
                return path
    return None


def keep_cached(key: Path, content: bytes) -> Path:
    """The file can be run, and its name ends in a checksum of its content."""
    path = _name_for(key, content)
    try:
        write_whole(path, content, mode=0o777)
    except OSError as error:
        raise CacheError(path.parent, error.strerror) from error
    return path


def drop_oldest(folder: Path, most_bytes: int, newest: Path | None = None) -> None:
    """Of its files, by when they were last used. Other runs may do the same."""
    found = []
    for path in filter(Path.is_file, folder.rglob("[!.]*")):
        with suppress(FileNotFoundError):
            found.append((path.stat(), path))
    total = 0
    for status, path in sorted(found, key=lambda one: -one[0].st_mtime):
        total += status.st_size
        if total > most_bytes and path != newest:
            path.unlink(missing_ok=True)


def _name_for(key: Path, content: bytes) -> Path:
    # Every run reads its runners through, and a CRC takes a tenth of the time of a digest.
    return key.with_stem(f"{key.stem}-{len(content):x}{zlib.crc32(content):08x}")


def require_writable_cache(*, to_build: bool = False) -> None:
    cache = cache_dir()
    for folder in (cache, *cache.glob("runners"), *cache.glob("work/*/")):
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise CacheError(folder, error.strerror) from error
    if to_build and (free := shutil.disk_usage(cache).free) < _LEAST_FREE_BYTES:
        raise CacheError(cache, f"{os.strerror(errno.ENOSPC)} ({free >> 20} MiB free)")


@contextmanager
def blaming_the_machine(engine: str, work: object) -> Iterator[None]:
    """A tool that ran out of room or memory says nothing about the sources."""
    try:
        yield
    except (BuildError, ToolchainError) as error:
        if cause := _CANNOT_WRITE.search(error.cause):
            said = next(line for line in error.cause.splitlines() if cause[0] in line)
            where = f"The {engine} engine builds in {work}, and said: {said}"
            raise CacheError(cache_dir(), f"{cause[0]}\n{where}") from error
        if _KILLED.search(error.cause):
            raise ToolchainError(
                "The compiler was killed, most likely for want of memory.", "Run it again."
            ) from error
        # Not every tool says why it failed.
        require_writable_cache(to_build=True)
        raise
