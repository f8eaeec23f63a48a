"""Where a runner came from: the source files in it, and how they differ from their revision."""

import io
import os
from collections.abc import Mapping

from elftools.elf.elffile import ELFFile

from crosslane.subjects import Subject
from crosslane.subjects.git import git
from crosslane.tools.replay.archive import is_plain_name

MAX_DIFF_BYTES = 32 * 2**20
# Whatever the user's git settings, `git apply` must take the result.
_PLAIN_DIFF = ("--binary", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "-U3")


def compiled_sources(runner: bytes, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files that its line tables name."""
    elf = ELFFile(io.BytesIO(runner))
    tables = (elf.get_section_by_name(name) for name in (".debug_line_str", ".debug_line"))
    names = b"".join(table.data() for table in tables if table)
    return {
        path: content
        for path, content in files.items()
        if is_plain_name(path) and os.fsencode(path.rpartition("/")[2]) + b"\0" in names
    }


def uncommitted_diff(subject: Subject) -> bytes:
    """For `git apply` at the top of the repository.

    Of the untracked files it has only the subject's sources, since others may be private.
    """
    if subject.revision is None:
        return b""
    prefixes = "--src-prefix=a/", "--dst-prefix=b/"
    diff = git(subject.folder, "diff", *_PLAIN_DIFF, *prefixes, "HEAD", "--", ".") or b""
    untracked = set((git(subject.folder, "ls-files", "-z", "--others") or b"").split(b"\0"))
    top = (git(subject.folder, "rev-parse", "--show-prefix") or b"").rstrip(b"\n")
    for path, content in sorted(subject.files.items()):
        name = os.fsencode(path.partition("/")[2])
        if name in untracked and b"\0" not in content:
            diff += _new_file(top + name, content)
    return diff if len(diff) <= MAX_DIFF_BYTES else b"The diff was too large to keep.\n"


def _new_file(name: bytes, content: bytes) -> bytes:
    header = b"diff --git a/%s b/%s\nnew file mode 100644\n" % (name, name)
    if not content:
        return header
    lines = content.removesuffix(b"\n").split(b"\n")
    header += b"--- /dev/null\n+++ b/%s\t\n@@ -0,0 +1,%d @@\n" % (name, len(lines))
    ending = b"" if content.endswith(b"\n") else b"\\ No newline at end of file\n"
    return header + b"".join(b"+%s\n" % line for line in lines) + ending
