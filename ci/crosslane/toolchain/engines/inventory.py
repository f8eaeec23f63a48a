"""Notice that an unpacked folder has lost a file, or a part of one.

A folder lists its files and their sizes, and is fetched again if one differs or the list is gone.
A part that is added later has a list of its own, and is fetched again alone. This runs at every
start and must be quick, so a change that keeps a file's size is not noticed.
"""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

import msgspec

from crosslane.support.files import write_whole

INVENTORY = "inventory.json"
# Nothing reads these, and they are a quarter of the files.
_UNUSED = frozenset({"doc", "locale", "man", "info", "Help"})


def take_inventory(root: Path) -> None:
    sizes = {name: _mark(os.lstat(f"{root}/{name}")) for name in _files(root)}
    write_whole(root / INVENTORY, msgspec.json.encode(sizes))


def damage(root: Path) -> str | None:
    """What is wrong with the folder, if anything."""
    return _difference(root, root / INVENTORY)


def add_part(root: Path, part: str, unpacked: Path) -> None:
    """Move in the files that the folder's own inventory lacks, and list them as a part of it.

    The list comes last, so a part that was added by half counts as absent.
    """
    present = _read(root / INVENTORY)
    marks = {}
    for name in [name for name in _files(unpacked) if name not in present]:
        marks[name] = _mark(os.lstat(unpacked / name))
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (unpacked / name).replace(root / name)
    write_whole(part_inventory(root, part), msgspec.json.encode(marks))


def part_inventory(root: Path, part: str) -> Path:
    return root / f"{part}.{INVENTORY}"


def part_damage(root: Path, part: str) -> str | None:
    return _difference(root, part_inventory(root, part))


def _read(inventory: Path) -> dict[str, int]:
    try:
        return msgspec.json.decode(inventory.read_bytes(), type=dict[str, int])
    except (OSError, msgspec.DecodeError, UnicodeError):
        return {}


def _difference(root: Path, inventory: Path) -> str | None:
    if not (marks := _read(inventory)):
        return "its list of files is not whole"
    folder = os.open(root, os.O_RDONLY)
    try:
        for name, mark in marks.items():
            if _mark(os.lstat(name, dir_fd=folder)) != mark:
                return f"{name} has changed"
    except (FileNotFoundError, NotADirectoryError):
        return f"{name} is missing"
    finally:
        os.close(folder)
    return None


def _mark(status: os.stat_result) -> int:
    """The size, negative for a program."""
    is_program = stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IXUSR
    return -status.st_size if is_program else status.st_size


def _files(root: Path) -> Iterator[str]:
    for path, folders, files in os.walk(root):
        inside = Path(path).relative_to(root)
        if inside.parts[:2] == ("usr", "share"):
            folders[:] = set(folders) - _UNUSED
        if not inside.parts:  # the rest holds apt's leavings, which a restored cache may lack
            folders[:] = (name for name in folders if name == "usr" or (root / name).is_symlink())
        links = [name for name in folders if Path(path, name).is_symlink()]
        prefix = f"{inside}/" if inside.parts else ""
        yield from (prefix + name for name in files + links if not name.endswith(INVENTORY))
