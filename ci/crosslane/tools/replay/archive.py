"""Read a zip file from a stranger. No member is ever written to disk under its own name."""

import io
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from crosslane.support.errors import InputError

MAX_MEMBERS = 10_000
_CHUNK_BYTES = 2**20
_MAX_DIRECTORY_BYTES = 4 * 2**20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


def is_plain_name(name: str) -> bool:
    parts = name.split("/")
    is_odd = "\\" in name or ":" in parts[0] or not name.isprintable() or len(name) > 1000
    return not is_odd and not {"", ".", ".."} & set(parts)


class _BoundedReader(io.BufferedReader):
    """zipfile reads and parses the whole directory in one go, however long it claims to be."""

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > _MAX_DIRECTORY_BYTES:
            raise zipfile.BadZipFile("its list of members is oversized")
        return super().read(size)


class Archive:
    def __init__(self, file: zipfile.ZipFile, label: str) -> None:
        self.label = label
        self._file = file
        self.sizes: dict[str, int] = {}
        if len(file.infolist()) > MAX_MEMBERS:
            self.refuse(f"it has more than {MAX_MEMBERS:,} members")
        for member in file.infolist():
            if problem := self._problem(member):
                self.refuse(f"the member {member.orig_filename[:200]!r} {problem}")
            if not member.is_dir():
                self.sizes[member.filename] = member.file_size

    def _problem(self, member: zipfile.ZipInfo) -> str | None:
        if not is_plain_name(member.orig_filename.removesuffix("/")):
            return "has an unsafe name: it is absolute, or has '..' or odd characters"
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            return "is a link or a special file"
        is_encrypted = member.flag_bits & 1
        if is_encrypted or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return "is encrypted, or is not compressed with deflate"
        return "appears twice" if member.filename in self.sizes else None

    def refuse(self, problem: str, next_step: str = "") -> NoReturn:
        raise InputError(f"{self.label} is refused: {problem}", next_step)

    def chunks(self, name: str, limit: int) -> Iterator[bytes]:
        if name not in self.sizes:
            self.refuse(f"it has no {name}")
        left = self.sizes[name]
        if left > limit:
            self.refuse(f"{name} is oversized: {left:,} bytes, and the limit is {limit:,}")
        try:
            with self._file.open(name) as member:
                while chunk := member.read(_CHUNK_BYTES):
                    left -= len(chunk)
                    yield chunk
        except (*_DAMAGE, OSError) as error:
            self.refuse(f"{name} is truncated or damaged ({error})")
        if left:
            self.refuse(f"{name} is truncated")

    def read(self, name: str, limit: int) -> bytes:
        return b"".join(self.chunks(name, limit))


@contextmanager
def open_archive(path: Path, label: str) -> Iterator[Archive]:
    try:
        reader = _BoundedReader(io.FileIO(path))
    except OSError as error:
        raise InputError(f"{label}: {error.strerror}") from error
    with reader:
        try:
            file = zipfile.ZipFile(reader)
        except (*_DAMAGE, OSError) as error:
            cause = f"{label} is refused: it is truncated, damaged or no zip file ({error})"
            raise InputError(cause) from error
        with file:
            yield Archive(file, label)
