"""failures/ in the --out folder, where the user may keep files of their own too."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from crosslane.results.schema import Failure, Results
from crosslane.support.console import say
from crosslane.support.errors import InputError
from crosslane.support.files import digest, write_whole

FOLDER = "failures"
SUFFIX = ".zip"


def claim_failures(out: Path) -> None:
    folder = out / FOLDER
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(
            f"{folder} is in the way of the folder for bundles",
            "Move it, or choose another folder with --out.",
        )


def is_users(path: Path) -> bool:
    from crosslane.tools.replay.bundle import is_own_bundle  # which is slow to load

    return os.path.lexists(path) and not is_own_bundle(path)


def bundle_name(out: Path, title: str, case_id: str) -> str:
    """A name that differs between shards, and that no file of the user's has."""
    stem = f"{re.sub(r'[^A-Za-z0-9_]+', '-', title)}-{digest(case_id.encode())[:6]}"
    while is_users(path := out / FOLDER / f"{stem}{SUFFIX}"):
        stem += "-new"
    return path.name


def store_bundle(out: Path, name: str, content: bytes, failure: Failure) -> None:
    """The failure names its bundle only once that is there. It is no loss of the finding if not."""
    try:
        write_whole(out / FOLDER / name, content)
    except OSError as error:
        say(f"The bundle {out / FOLDER / name} is not kept: {error.strerror}", "yellow")
    else:
        failure["bundle"] = f"{FOLDER}/{name}"


def remove_stale_bundles(out: Path, results: Results) -> None:
    """Those that an earlier run wrote here and that these results do not name."""
    cases = (case for run in results["targets"].values() for case in run["cases"])
    remove_bundles(out, {case["failure"].get("bundle") for case in cases if "failure" in case})


def remove_bundles(out: Path, kept: Collection[str | None] = ()) -> None:
    for path in (out / FOLDER).glob(f"*{SUFFIX}"):
        if f"{FOLDER}/{path.name}" not in kept and not is_users(path):
            path.unlink(missing_ok=True)
