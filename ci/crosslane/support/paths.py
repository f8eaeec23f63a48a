"""Where crosslane's own files are."""

import functools
import hashlib
import os
from pathlib import Path

from crosslane.support.errors import FatalError

_PACKAGE = Path(__file__).resolve().parents[1]


class CacheError(FatalError):
    def __init__(self, folder: Path, cause: str | None) -> None:
        super().__init__(
            f"Cannot write to the cache in {folder}: {cause}",
            "Make it writable and give it room, or set CROSSLANE_CACHE to another folder.",
        )


def bundled_dir() -> Path:
    """The folder with native/, containers/ and matrix.yaml: in the wheel, or the checkout."""
    installed = _PACKAGE / "bundled"
    return installed if installed.is_dir() else _PACKAGE.parents[1]


def native_dir() -> Path:
    return bundled_dir() / "native"


def clone_dir() -> Path:
    """The clone of crosslane that holds the working folder, or else the bundled folder."""
    here = Path.cwd()
    for at in (here, *here.parents):
        if (at / "ci/crosslane").is_dir() and (at / "native/kernels").is_dir():
            return at
    return bundled_dir()


def containers_dir() -> Path:
    return bundled_dir() / "containers"


def cache_dir() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("CROSSLANE_CACHE") or user_cache / "crosslane").expanduser()
    try:
        cache.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CacheError(cache, error.strerror) from error
    return cache.resolve()


@functools.cache
def own_version() -> str:
    """A digest of all of crosslane's code, for the key of what it has worked out."""
    files = [*sorted(_PACKAGE.rglob("*.py")), *sorted(native_dir().glob("runner/**/*.[ch]"))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
