"""Which compilation units a change can reach. The others are the same in both binaries."""

from collections.abc import Callable

from crosslane.change.builds import readers, sources_of
from crosslane.subjects import Subject

_CODE = (".c", ".cc", ".cpp", ".h", ".hpp", ".inc", ".inl")


def reached_by_change(base: Subject, head: Subject) -> Callable[[str], bool]:
    """Follows #include by file name and ignores #if, so it errs only towards yes."""
    paths = base.files.keys() | head.files.keys()
    changed = {path for path in paths if base.files.get(path) != head.files.get(path)}
    if any(not path.endswith((*_CODE, ".md")) for path in changed):  # such as the compiler's flags
        return lambda _: True

    return readers([*sources_of(base).values(), *sources_of(head).values()], changed).__contains__
