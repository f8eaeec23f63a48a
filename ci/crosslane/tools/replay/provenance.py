"""Where a runner came from: the files that its build read, and how they differ from their revision.

A bundle is passed on, and a folder holds private things too. So no other file may show here.
"""

import codecs
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from crosslane.subjects import Subject
from crosslane.subjects.git import git, untracked_files
from crosslane.toolchain.reads import Reads, would_take
from crosslane.tools.replay.archive import is_plain_name

MAX_DIFF_BYTES = 32 * 2**20
# Whatever the user's git settings, `git apply` must take the result.
_PLAIN_DIFF = ("--binary", "--no-color", "--no-relative", "--no-renames", "-U3")
_PATCH = re.compile(rb"(?m)^(?=diff --git )")
_HEADER = re.compile(rb'diff --git ("?)a/(.*)\1 \1b/\2\1\n')
_WORD = re.compile(rb'"([^"\n]*)"|([^\s"\'(),:\[\]{}]+)')


def sources_read(subject: Subject, reads: Reads) -> dict[str, bytes]:
    names = sorted({*reads["files"], *subject.declarations()})
    return {name: subject.build_files[name] for name in names if is_plain_name(name)}


@dataclass(frozen=True)
class Uncommitted:
    """All that differed when the run began, by paths from the top of the repository."""

    subject: Subject
    places: dict[str, set[str]]  # of each source: as it is named, and where its links lead
    patches: list[tuple[str, bytes]]  # of tracked files
    untracked: set[str]
    prefix: str = ""

    @staticmethod
    def of(subject: Subject) -> "Uncommitted":
        """Ask before the cases run, since the user may edit on."""
        if subject.revision is None:
            return Uncommitted(subject, {}, [], set())
        folder, sides = subject.folder, ("--src-prefix=a/", "--dst-prefix=b/")
        prefix = os.fsdecode(git(folder, "rev-parse", "--show-prefix") or b"").removesuffix("\n")
        places = {}
        for name in subject.files:
            path = name.partition("/")[2]
            real = os.path.relpath(os.path.realpath(folder / path), os.path.realpath(folder))
            places[name] = {posixpath.normpath(prefix + one) for one in (path, real)}
        diff = git(folder, "diff", *_PLAIN_DIFF, *sides, subject.revision, "--", ".") or b""
        patches = [(_path_in(patch), patch) for patch in _PATCH.split(diff)[1:]]
        untracked = {prefix + path for path in untracked_files(folder)}
        return Uncommitted(subject, places, patches, untracked, prefix)

    def diff(self, reads: Reads) -> bytes:
        """What that build needs of it, for `git apply` at the top of the repository."""
        names = {*reads["files"], *self.subject.declarations()} & self.places.keys()
        read = {place: name for name in names for place in self.places[name]}
        above = {str(parent) for place in read for parent in PurePosixPath(place).parents}
        parts = [
            patch
            for path, patch in self.patches
            if path in read or path in above or self._was_in_the_way(path, patch, reads)
        ]
        new = dict.fromkeys(self._only_named(names), b"")
        new |= {place: self.subject.files[name] for place, name in read.items()}
        parts += (
            _new_file(os.fsencode(place), new[place])
            for place in sorted(new.keys() & self.untracked)
            if b"\0" not in new[place]
        )
        diff = b"".join(parts)
        return diff if len(diff) <= MAX_DIFF_BYTES else b"The diff was too large to keep.\n"

    def _was_in_the_way(self, path: str, patch: bytes, reads: Reads) -> bool:
        """A deleted file, which CMake would find, or a compiler take for one that it read."""
        if not patch.partition(b"\n")[2].startswith(b"deleted file"):
            return False
        name = f"{self.subject.name}/{path.removeprefix(self.prefix)}"
        headers = (one for one in reads["files"] if not _is_cmake(one))
        hides = posixpath.basename(name) in map(posixpath.basename, headers)
        return hides or would_take(reads, name)

    def _only_named(self, names: set[str]) -> Iterator[str]:
        """Such as another target's source. It has to exist, and may as well be empty."""
        for name in (one for one in names if _is_cmake(one) or one in self.subject.declarations()):
            for quoted, plain in _WORD.findall(self.subject.files[name]):
                path = os.fsdecode(quoted.rpartition(b"}")[2] or plain).lstrip("/")
                named = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
                yield from self.places.get(named, ())


def _is_cmake(name: str) -> bool:
    return name.endswith(("/CMakeLists.txt", ".cmake"))


def _path_in(patch: bytes) -> str:
    header = _HEADER.match(patch)
    assert header, "both sides have one name, since renames are off"
    is_quoted, path = header.groups()
    return os.fsdecode(
        codecs.decode(path, "unicode_escape").encode("latin-1") if is_quoted else path
    )


def _new_file(name: bytes, content: bytes) -> bytes:
    header = b"diff --git a/%s b/%s\nnew file mode 100644\n" % (name, name)
    if not content:
        return header
    lines = content.removesuffix(b"\n").split(b"\n")
    header += b"--- /dev/null\n+++ b/%s\t\n@@ -0,0 +1,%d @@\n" % (name, len(lines))
    ending = b"" if content.endswith(b"\n") else b"\\ No newline at end of file\n"
    return header + b"".join(b"+%s\n" % line for line in lines) + ending
