"""Writes that are whole or absent, locks, archives and digests."""

import hashlib
import io
import json
import os
import tarfile
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from crosslane.support.console import say
from crosslane.support.paths import CacheError, cache_dir


def write_all(files: Mapping[Path, bytes | str], mode: int = 0o666) -> None:
    """Write every file aside first, so that a full disk or Ctrl-C leaves the old ones whole."""
    partials = {path: path.with_name(f".{uuid.uuid4().hex}.partial") for path in files}
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content.encode(errors="replace") if isinstance(content, str) else content
            descriptor = os.open(partials[path], os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
        for path, partial in partials.items():
            partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for partial in partials.values():
            with suppress(OSError):  # on a read-only disk, this would hide the first error
                partial.unlink()


def write_whole(path: Path, content: bytes | str, mode: int = 0o666) -> None:
    write_all({path: content}, mode)


def lock_file(name: str) -> Path:
    (cache_dir() / "locks").mkdir(exist_ok=True)
    return cache_dir() / "locks" / f"{name}.lock"


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Keep other runs on the same cache out. The lock ends with its process."""
    try:
        lock = FileLock(lock_file(name))
        lock.acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another run, which holds {name}")
        lock.acquire()
    except OSError as error:
        raise CacheError(cache_dir(), error.strerror) from error
    try:
        yield
    finally:
        lock.release()


def tar_of(files: Mapping[str, bytes], executable: Collection[str] = ()) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755 if name in executable else 0o644
            tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


def digest(*parts: bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part)
    return hasher.hexdigest()[:16]


def digest_of(value: object) -> str:
    """A digest of anything that JSON can hold."""
    return digest(json.dumps(value, sort_keys=True).encode())
