"""The bundle: a zip file with all that a replay needs.

Members are stored or deflated. Numbers are little-endian, and rows have no gaps.

    bundle.json               the Manifest
    README.md, repro.c        for people: a replay does not read them, and they may be absent
    inputs/N.bin              the rows of input N, from 0 on
    inputs/N.decoded.bin      their f32 values by the subject's dequantizer, for a type that the
                              oracle does not know; --rebuild keeps these
    expected.bin, actual.bin  the outputs one after another, in their own types; empty where there
                              is none, as after a crash. A replay asks the oracle afresh
    answer/N.numbers.bin      for a graph, which is input 0 as text: the right values of output N
                              and then their bounds, as doubles. A replay keeps these
    answer/N.bytes.bin        or else that output's right bytes
    runner                    the static program, with debug information
    sources/                  the files that the build read
    uncommitted.diff          how those differ from the revision, for `git apply` at the top of the
                              repository
"""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from crosslane.arch import ARCHITECTURES
from crosslane.ops.call import Call
from crosslane.subjects import SUBJECTS
from crosslane.support.errors import InputError
from crosslane.support.files import digest
from crosslane.tools.replay.archive import Archive, open_archive
from crosslane.tools.replay.manifest import FORMAT, VERSION, Manifest
from crosslane.tools.replay.stored_call import load_call

MANIFEST = "bundle.json"
SOURCES = "sources/"
MAX_BYTES = 256 * 2**20  # of all members, unpacked
_MAX_MANIFEST_BYTES = 2**20


@dataclass(frozen=True)
class Bundle:
    label: str
    manifest: Manifest
    call: Call
    actual: bytes
    runner: bytes
    sources: dict[str, bytes]
    has_diff: bool


def pack(members: Mapping[str, bytes], onto: bytes = b"") -> bytes:
    """Findings share their runner and sources, so those are packed once and then added to."""
    buffer = io.BytesIO(onto)
    with zipfile.ZipFile(buffer, "a") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)  # with a fixed date
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def _header(archive: Archive) -> dict[str, object]:
    try:
        loaded = json.loads(archive.read(MANIFEST, _MAX_MANIFEST_BYTES))
    except (ValueError, RecursionError) as error:
        archive.refuse(f"{MANIFEST} is truncated, or not JSON ({error})")
    if not isinstance(loaded, dict) or loaded.get("format") != FORMAT:
        archive.refuse(f"{MANIFEST} is not that of a crosslane bundle")
    return loaded


def read_bundle(archive: Archive) -> Bundle:
    loaded = _header(archive)
    if loaded.get("version") not in range(1, VERSION + 1) or loaded["version"] is True:
        version = repr(loaded.get("version"))[:50]
        archive.refuse(
            f"its version {version} is unknown; this crosslane reads up to version {VERSION}",
            "Upgrade crosslane.",
        )
    if (total := sum(archive.sizes.values())) > MAX_BYTES:
        archive.refuse(f"it is oversized: {total:,} bytes unpacked, and the limit is {MAX_BYTES:,}")
    try:
        manifest = msgspec.convert(loaded, Manifest)
    except (msgspec.ValidationError, UnicodeError) as error:
        archive.refuse(f"in {MANIFEST}, {str(error)[:300]}")
    if (arch := manifest["target"]["arch"]) not in ARCHITECTURES:
        archive.refuse(f"its architecture {arch[:50]!r} is unknown")
    if manifest["subject"] not in SUBJECTS:
        archive.refuse(f"its subject {manifest['subject'][:50]!r} is unknown")
    call = load_call(archive, manifest["call"])
    output_bytes = call.output_bytes
    outputs = {name: archive.read(name, output_bytes) for name in ("expected.bin", "actual.bin")}
    for name, content in outputs.items():
        if len(content) not in (0, output_bytes):
            archive.refuse(f"{name} is truncated")
    runner = archive.read("runner", MAX_BYTES)
    if digest(runner) != manifest["environment"].get("runner"):
        archive.refuse("its runner is truncated, or is not the one that it records")
    sources = {
        name.removeprefix(SOURCES): archive.read(name, MAX_BYTES)
        for name in archive.sizes
        if name.startswith(SOURCES)
    }
    has_diff = bool(archive.sizes.get("uncommitted.diff"))
    return Bundle(archive.label, manifest, call, outputs["actual.bin"], runner, sources, has_diff)


def is_own_bundle(path: Path) -> bool:
    """Whether crosslane wrote this file under this name. A renamed copy is the user's."""
    if path.is_symlink() or not path.is_file():
        return False
    try:
        with open_archive(path, path.name) as archive:
            return _header(archive).get("name") == path.name
    except InputError:
        return False
