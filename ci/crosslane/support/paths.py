"""Where crosslane's own files are."""

import functools
import hashlib
import os
from importlib import metadata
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
    """For the key of what crosslane has worked out: all its code, and the makers of its inputs."""
    runner = (path for path in native_dir().glob("runner/**/*") if path.is_file())
    parts = [path.read_bytes() for path in (*sorted(_PACKAGE.rglob("*.py")), *sorted(runner))]
    parts += (metadata.version(name).encode() for name in ("gguf", "numpy"))
    return hashlib.sha256(b"\0".join(parts)).hexdigest()
