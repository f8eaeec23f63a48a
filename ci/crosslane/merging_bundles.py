"""Give each finding of a merged report one of the failure bundles that its parts have."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from crosslane.console import say
from crosslane.errors import InputError
from crosslane.findings import find_findings, size_order
from crosslane.merging import Part
from crosslane.replay.bundle import is_own_bundle
from crosslane.replay.folder import FOLDER
from crosslane.reports.folder import publish
from crosslane.results import Results


def carry_bundles(parts: Sequence[Part], merged: Results, out: Path) -> None:
    sources = dict(_detach_bundles(parts))
    files: dict[str, bytes] = {}
    for finding in find_findings(merged):
        candidates = sorted(finding.own, key=lambda failed: size_order(failed[1]))
        keys = [(target, case["id"]) for target, case in (*candidates, *finding.dependent)]
        if source := next((sources[key] for key in keys if key in sources), None):
            name, number = f"{FOLDER}/{source.name}", 1
            while name in files or _is_users(out / name):
                number += 1
                name = f"{FOLDER}/{source.stem}-{number}{source.suffix}"
            files[name] = source.read_bytes()
            finding.failure["bundle"] = name
    publish(out, files)


def _is_users(path: Path) -> bool:
    return os.path.lexists(path) and not is_own_bundle(path)


def _detach_bundles(parts: Sequence[Part]) -> Iterator[tuple[tuple[str, str], Path]]:
    """Take each bundle's name out of its case, and yield its file by target and id."""
    for part in parts:
        for target, run in part.results["targets"].items():
            for case in (case for case in run["cases"] if "failure" in case):
                if (name := case["failure"].pop("bundle", None)) and (path := _locate(part, name)):
                    yield (target, case["id"]), path


def _locate(part: Part, name: str) -> Path | None:
    # Results may come from a stranger, and must not pull other files into the report.
    folder = part.path.parent.resolve() / FOLDER
    path = folder / PurePosixPath(name).name
    if name != f"{FOLDER}/{path.name}" or not name.isprintable() or path.resolve() != path:
        raise InputError(f"{part.path}: the bundle '{name}' is no plain file in {FOLDER}/")
    if not path.is_file():
        say(f"{path} is missing, so the report goes without it", "yellow")
        return None
    return path
