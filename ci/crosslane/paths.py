"""Where crosslane's own files are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def bundled_dir() -> Path:
    """The folder with native/, containers/ and matrix.yaml: in the wheel, or the checkout."""
    installed = _PACKAGE / "bundled"
    return installed if installed.is_dir() else _PACKAGE.parents[1]


def native_dir() -> Path:
    return bundled_dir() / "native"


def containers_dir() -> Path:
    return bundled_dir() / "containers"


def cache_dir() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("CROSSLANE_CACHE") or user_cache / "crosslane").expanduser()
    cache.mkdir(parents=True, exist_ok=True)
    return cache.resolve()
