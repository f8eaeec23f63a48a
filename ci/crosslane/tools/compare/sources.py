"""Which compilation units a change can reach. The others are the same in both binaries."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import PurePosixPath

from crosslane.subjects import Subject

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(?:["<]([^">\n]+)|\w)', re.M)
_CODE = (".c", ".cc", ".cpp", ".h", ".hpp", ".inc", ".inl")
_ANY_FILE = ""  # what a macro in an #include may name


def reached_by_change(base: Subject, head: Subject) -> Callable[[str], bool]:
    """Follows #include by file name and ignores #if, so it errs only towards yes."""
    paths = base.files.keys() | head.files.keys()
    changed = {path for path in paths if base.files.get(path) != head.files.get(path)}
    if any(not path.endswith((*_CODE, ".md")) for path in changed):  # such as the compiler's flags
        return lambda _: True

    includers: dict[str, set[str]] = defaultdict(set)
    for path, content in (*base.files.items(), *head.files.items()):
        for included in _INCLUDE.findall(content):
            includers[PurePosixPath(included.decode(errors="replace")).name].add(path)
    reached: set[str] = set()
    waiting = set(changed)
    while waiting:
        reached |= waiting
        names = [_ANY_FILE, *(PurePosixPath(path).name for path in waiting)]
        waiting = {path for name in names for path in includers[name]} - reached
    return reached.__contains__
