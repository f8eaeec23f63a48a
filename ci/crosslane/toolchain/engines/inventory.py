"""Notice that an unpacked folder has lost a file, or a part of one."""

import os
import stat
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from crosslane.support.files import write_whole

INVENTORY = "inventory.json"
# Nothing reads these, and they are a quarter of the files.
_UNUSED = frozenset({"doc", "locale", "man", "info", "Help"})


def take_inventory(root: Path) -> None:
    sizes = {name: _mark(os.lstat(f"{root}/{name}")) for name in _files(root)}
    write_whole(root / INVENTORY, msgspec.json.encode(sizes))


def damage(root: Path, try_out: Callable[[], str | None]) -> str | None:
    """What is wrong with the folder, if anything. It looks at sizes, and so is quick.

    A folder without an inventory gets one, if its binaries are whole and `try_out` finds no fault.
    """
    if not (marks := _read(root / INVENTORY)):
        cut = next((name for name in _files(root) if _is_cut_short(root / name)), None)
        fault = f"{cut} is cut short" if cut else try_out()
        if not fault:
            with suppress(OSError):  # a read-only cache is still of use
                take_inventory(root)
        return fault
    return _difference(root, marks)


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
    marks = _read(part_inventory(root, part))
    return _difference(root, marks) if marks else "its list of files is not whole"


def _read(inventory: Path) -> dict[str, int]:
    try:
        return msgspec.json.decode(inventory.read_bytes(), type=dict[str, int])
    except (OSError, msgspec.DecodeError, UnicodeError):
        return {}


def _difference(root: Path, marks: dict[str, int]) -> str | None:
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


def _is_cut_short(file: Path) -> bool:
    """A 64-bit ELF file says where its last part, the table of sections, ends."""
    status = file.lstat()
    if not stat.S_ISREG(status.st_mode):
        return False
    with file.open("rb") as stream:
        header = stream.read(64)
    if not header:
        return file.parent.name == "bin" or ".so" in file.suffixes
    if not header.startswith(b"\x7fELF\x02\x01"):
        return False
    start, size, count = struct.unpack("<40xQ10xHH2x", header.ljust(64, b"\xff"))
    return bool(start + size * count > status.st_size)
