"""Read a git repository without touching its work tree or its index."""

import io
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crosslane.errors import InputError


def git(folder: Path, *arguments: str) -> bytes | None:
    """The command's output; None if it fails or git is not installed."""
    if not shutil.which("git"):
        return None
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    done = subprocess.run(command, capture_output=True, check=False)
    return None if done.returncode else done.stdout


def resolve(folder: Path, revision: str) -> str | None:
    commit = git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return commit.decode().strip() if commit else None


def head_revision(folder: Path) -> str | None:
    """HEAD, if the folder is tracked: one that merely lies inside a repository has no revision."""
    return resolve(folder, "HEAD") if git(folder, "ls-files", "--", "CMakeLists.txt") else None


@contextmanager
def checked_out(folder: Path, revision: str) -> Iterator[Path]:
    """A temporary copy of the folder as it was at a revision of its repository."""
    commit = resolve(folder, revision)
    archive = git(folder, "archive", commit) if commit else None
    if archive is None:
        raise InputError(
            f"'{revision}' is no revision of a git repository that holds {folder}",
            "In a shallow clone, fetch the revision first.",
        )
    with tempfile.TemporaryDirectory() as copy, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            path = Path(copy, member.name)
            if (member.isfile() or member.issym()) and path.resolve().is_relative_to(
                Path(copy).resolve()
            ):
                _extract(tar, member, path)
        yield Path(copy)


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    """A link becomes a copy of its target, if that is in the archive."""
    try:
        content = tar.extractfile(member)
    except KeyError:
        return
    if content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.read())
