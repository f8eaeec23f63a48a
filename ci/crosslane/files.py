"""Writes that are whole or absent, locks, and digests."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from crosslane.console import say
from crosslane.paths import cache_dir


def write_whole(path: Path, content: bytes | str, mode: int = 0o666) -> None:
    """Replace the file in one step, so that no reader sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Keep other runs on the same cache out. The lock ends with its process."""
    (cache_dir() / "locks").mkdir(exist_ok=True)
    lock = FileLock(cache_dir() / "locks" / f"{name}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another run, which holds {name}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def digest(*parts: bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part)
    return hasher.hexdigest()[:16]


def digest_of(value: object) -> str:
    """A digest of anything that JSON can hold."""
    return digest(json.dumps(value, sort_keys=True).encode())
