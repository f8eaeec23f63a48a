"""See what a folder in an engine really holds, and make it hold some sources."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from more_itertools import chunked

from crosslane.support.files import digest, tar_of
from crosslane.toolchain.engines import Engine


@dataclass(frozen=True)
class FolderState:
    contents: dict[str, str]  # a digest, with a mark if the file can be run
    times: dict[str, int]  # of the last modification, in nanoseconds


def survey(engine: Engine, folder: PurePosixPath) -> FolderState:
    """Every file and link below the folder, read afresh."""
    find = ["env", "-C", str(folder), "find", "."]
    sums = engine.run([*find, "-type", "f", "-exec", "sha256sum", "--zero", "{}", "+"]).stdout
    digests = {line[68:]: line[:16] for line in os.fsdecode(sums).split("\0")}
    listing = engine.run([*find, "!", "-type", "d", "-printf", r"%P\0%M\0%T@\0%l\0"]).stdout
    found = FolderState({}, {})
    for name, mode, modified, link in chunked(os.fsdecode(listing).split("\0")[:-1], 4):
        found.contents[name] = _content(digests.get(name, f"->{link}"), can_run=mode[3] == "x")
        found.times[name] = _nanoseconds(modified)
    return found


def mirror(
    engine: Engine,
    files: Mapping[str, bytes],
    folder: PurePosixPath,
    present: Mapping[str, str],
    executable: Collection[str] = (),
) -> dict[str, str]:
    """Make `folder`/src hold exactly these files. Takes and returns the folder's contents."""
    sources = {f"src/{name}": content for name, content in files.items()}
    programs = {f"src/{name}" for name in executable}
    wanted = {name: _content(digest(sources[name]), can_run=name in programs) for name in sources}
    if gone := {name for name in present if name.startswith("src/") and name not in wanted}:
        remove(engine, folder, gone)
        engine.check(["find", str(folder / "src"), "-type", "d", "-empty", "-delete"])
    if changed := {name: sources[name] for name in sources if present.get(name) != wanted[name]}:
        send(engine, folder, changed, programs)
    return {name: content for name, content in present.items() if name not in gone} | wanted


def send(
    engine: Engine,
    folder: PurePosixPath,
    files: Mapping[str, bytes],
    executable: Collection[str] = (),
) -> None:
    # Short options, which the tar of macOS knows too.
    extract = ["sh", "-c", 'mkdir -p "$0" && exec tar -xmof - -C "$0"', str(folder)]
    engine.check(extract, stdin=tar_of(files, executable))


def remove(engine: Engine, folder: PurePosixPath, names: Iterable[str]) -> None:
    if paths := b"\0".join(bytes(folder / name) for name in names):
        engine.check(["xargs", "-0", "rm", "-f"], stdin=paths)


def _content(mark: str, *, can_run: bool) -> str:
    return mark + ("*" if can_run else "")


def _nanoseconds(seconds: str) -> int:
    whole, _, fraction = seconds.partition(".")
    return int(whole + fraction[:9].ljust(9, "0"))
