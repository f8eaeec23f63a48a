"""See what a folder in an engine really holds, and make it hold some sources."""

import io
import json
import os
import tarfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from crosslane.support.files import digest
from crosslane.toolchain.engines import Engine

# Earlier versions, which may share the folder, take this file's word for what src/ holds.
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Entry:
    content: str  # a digest, with a mark if the file can be run
    modified: int  # in nanoseconds
    changed: int  # the ctime, which no program can set


def survey(engine: Engine, folder: PurePosixPath) -> dict[str, Entry]:
    """Every file and link below the folder, read afresh."""
    find = ["env", "-C", str(folder), "find", "."]
    sums = engine.run([*find, "-type", "f", "-exec", "sha256sum", "--zero", "{}", "+"]).stdout
    digests = {line[68:]: line[:16] for line in os.fsdecode(sums).split("\0")}
    listing = engine.run([*find, "!", "-type", "d", "-printf", r"%P\0%M\0%T@\0%C@\0%l\0"]).stdout
    fields = iter(os.fsdecode(listing).split("\0")[:-1])
    return {
        name: Entry(
            _content(digests.get(name, f"->{link}"), can_run=mode[3] == "x"),
            _nanoseconds(modified),
            _nanoseconds(changed),
        )
        for name, mode, modified, changed, link in zip(*[fields] * 5, strict=True)
    }


def mirror(
    engine: Engine,
    files: Mapping[str, bytes],
    folder: PurePosixPath,
    present: Mapping[str, str],
    executable: Collection[str] = (),
) -> dict[str, str]:
    """Make `folder`/src hold exactly these files. Takes and returns the folder's contents."""
    digests = {name: digest(content) for name, content in files.items()}
    wanted = {f"src/{name}": _content(digests[name], can_run=name in executable) for name in files}
    changed = [name for name in files if present.get(f"src/{name}") != wanted[f"src/{name}"]]
    gone = {name for name in present if name.startswith("src/") and name not in wanted}
    manifest = json.dumps(digests).encode()
    if changed or gone or present.get(MANIFEST) != digest(manifest):
        # Until the last member lands, the manifest distrusts every file that is about to change.
        in_doubt = [*changed, *(name.removeprefix("src/") for name in gone)]
        send(engine, folder, {MANIFEST: json.dumps(digests | dict.fromkeys(in_doubt, "")).encode()})
        if gone:
            remove(engine, folder, gone)
            engine.check(["find", str(folder / "src"), "-type", "d", "-empty", "-delete"])
        members = {f"src/{name}": files[name] for name in changed} | {MANIFEST: manifest}
        send(engine, folder, members, {f"src/{name}" for name in executable})
    return {name: content for name, content in present.items() if name not in gone} | wanted


def send(
    engine: Engine,
    folder: PurePosixPath,
    files: Mapping[str, bytes],
    executable: Collection[str] = (),
) -> None:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755 if name in executable else 0o644
            tar.addfile(member, io.BytesIO(content))
    # Short options, which the tar of macOS knows too.
    extract = ["sh", "-c", 'mkdir -p "$0" && exec tar -xmof - -C "$0"', str(folder)]
    engine.check(extract, stdin=archive.getvalue())


def remove(engine: Engine, folder: PurePosixPath, names: Iterable[str]) -> None:
    if paths := b"\0".join(bytes(folder / name) for name in names):
        engine.check(["xargs", "-0", "rm", "-f"], stdin=paths)


def _content(mark: str, *, can_run: bool) -> str:
    return mark + "*" * can_run


def _nanoseconds(seconds: str) -> int:
    whole, _, fraction = seconds.partition(".")
    return int(whole + fraction[:9].ljust(9, "0"))
