"""Give each finding of a merged report one of the failure bundles that its parts have."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from crosslane.results.findings import Finding, size_order
from crosslane.results.merging import ResultsPart
from crosslane.support.console import say
from crosslane.support.errors import InputError
from crosslane.tools.replay.folder import FOLDER, is_users, store_bundle


def carry_bundles(
    sources: Mapping[tuple[str, str], Path], out: Path, findings: Iterable[Finding]
) -> None:
    if not sources:
        return
    taken: set[str] = set()
    for finding in findings:
        candidates = sorted(finding.own, key=lambda failed: size_order(failed[1]))
        keys = [(target, case["id"]) for target, case in (*candidates, *finding.dependent)]
        if source := next((sources[key] for key in keys if key in sources), None):
            name, number = source.name, 1
            while name in taken or is_users(out / FOLDER / name):
                number += 1
                name = f"{source.stem}-{number}{source.suffix}"
            taken.add(name)
            if source == (out / FOLDER / name).resolve():
                finding.failure["bundle"] = f"{FOLDER}/{name}"
            else:
                store_bundle(out, name, source.read_bytes(), finding.failure)


def detach_bundles(parts: Sequence[ResultsPart]) -> Iterator[tuple[tuple[str, str], Path]]:
    """Take each bundle's name out of its case, and yield its file by target and id."""
    for part in parts:
        for target, run in part.results["targets"].items():
            for case in (case for case in run["cases"] if "failure" in case):
                if (name := case["failure"].pop("bundle", None)) and (path := _locate(part, name)):
                    yield (target, case["id"]), path


def _locate(part: ResultsPart, name: str) -> Path | None:
    # Results may come from a stranger, and must not pull other files into the report.
    folder = part.path.parent.resolve() / FOLDER
    path = folder / PurePosixPath(name).name
    is_link = name.isprintable() and os.path.realpath(path) != str(path)
    if name != f"{FOLDER}/{path.name}" or not name.isprintable() or is_link:
        raise InputError(f"{part.path}: the bundle '{name}' is no plain file in {FOLDER}/")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        say(f"{path} is missing, so the report goes without it", "yellow")
        return None
    return path
