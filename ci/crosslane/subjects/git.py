"""Read a git repository without touching its work tree, and without running what it names.

Its configuration and attributes can name programs, and they may be a stranger's.
"""

import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from crosslane.support.errors import InputError, ToolchainError

_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "safe.bareRepository=explicit",  # a commit can hold a bare repository, with its configuration
    "diff.autoRefreshIndex=true",  # or a file that was only touched counts as changed
    # A partial clone fetches the files that it lacks.
    "core.alternateRefsCommand=",
    "core.askPass=",
    "credential.helper=",
    "gc.auto=0",
    "maintenance.auto=false",
)
_PROTOCOLS = "https"  # the others start a program that the repository can choose
# A submodule has a configuration of its own.
_DIFF = ("--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short")
_LINK_MODE = b"120000"
GITLINK = "160000"  # the mode of a submodule
# A hook's environment names its own repository, which is wrong in any other folder.
_INHERITED = re.compile(
    r"GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|(INDEX|GRAFT|SHALLOW)_FILE|PREFIX|NAMESPACE"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|\w+_PATHSPECS|DIFF_OPTS"
    r"|CONFIG)"  # `git config` alone would read that file instead
)


def git(folder: Path, command: str, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """The command's output; None if it fails or git is not installed."""
    try:
        return required_git(folder, command, *arguments, stdin=stdin)
    except (InputError, ToolchainError):
        return None


def git_text(folder: Path, command: str, *arguments: str) -> str:
    """Empty if it fails."""
    return os.fsdecode(git(folder, command, *arguments) or b"").removesuffix("\n")


def required_git(
    folder: Path,
    command: str,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> bytes:
    """The command's output, or an error with git's own reason."""
    if not shutil.which("git"):
        raise ToolchainError("git is not installed", "Install it, and put it on PATH.")
    environment = {
        name: text for name, text in os.environ.items() if not _INHERITED.fullmatch(name)
    }
    environment |= {"GIT_ALLOW_PROTOCOL": _PROTOCOLS, "LC_ALL": "C", **(variables or {})}

    def run(settings: list[str], words: list[str]) -> subprocess.CompletedProcess[bytes]:
        start = ["git", "--no-optional-locks", "--no-pager", "-C", str(folder)]
        start += [word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)]
        return subprocess.run(
            [*start, *words], input=stdin, env=environment, capture_output=True, check=False
        )

    filters = run([], ["config", "-z", "--name-only", "--get-regexp", r"^filter\."]).stdout
    keys = os.fsdecode(filters).split("\0")[:-1]
    if any("=" in key for key in keys):  # -c cannot switch this one off
        raise InputError(f"The repository of {folder} has a filter with '=' in its name")
    flags = _DIFF if command == "diff" else ()
    done = run([f"{key}=" for key in keys], [command, *flags, *arguments])
    if done.returncode:
        raise InputError(f"git says: {done.stderr.decode(errors='replace').strip()[:2000]}")
    return done.stdout


def compare_paths(folder: Path, *arguments: str) -> bytes:
    """`git diff` of files in a scratch folder, whatever the user's settings."""
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "diff", "--no-index", *arguments]
    environment["GIT_CEILING_DIRECTORIES"] = str(folder.parent)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    if done.returncode > 1:  # 1 means that they differ
        raise ToolchainError(f"git diff failed: {done.stderr.decode(errors='replace')}")
    return done.stdout


def resolve(folder: Path, revision: str) -> str | None:
    commit = git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return commit.decode().strip() if commit else None


def head_revision(folder: Path, tracked: str = "CMakeLists.txt") -> str | None:
    """HEAD, if the folder is tracked: one that merely lies inside a repository has no revision."""
    is_inside = git(folder, "rev-parse", "--is-inside-work-tree") == b"true\n"
    is_tracked = is_inside and git(folder, "ls-files", "--", tracked)
    return resolve(folder, "HEAD") if is_tracked else None


def untracked_files(folder: Path, *, only_ignored: bool = False) -> set[str]:
    """By their path in the folder. Those that git ignores are among them."""
    choice = ["--ignored", "--exclude-standard"] * only_ignored
    listing = git(folder, "ls-files", "-z", "--others", *choice) or b""
    return set(os.fsdecode(listing).split("\0")[:-1])


def has_changes(folder: Path, sources: Collection[str] | None = None) -> bool:
    """Whether a tracked file in the folder differs from HEAD, or a source is not tracked.

    Without `sources`, every file that git does not ignore is one.
    """
    ignoring = ["--exclude-standard"] * (sources is None)
    untracked = os.fsdecode(git(folder, "ls-files", "-z", "--others", *ignoring) or b"")
    is_edited = git(folder, "diff", "--quiet", "HEAD", "--", ".") is None
    new_files = untracked.split("\0")[:-1]
    return is_edited or any(sources is None or name in sources for name in new_files)


@contextmanager
def checked_out(folder: Path, revision: str) -> Iterator[Path]:
    """A temporary copy of the folder as it was at a revision of its repository."""
    commit = resolve(folder, revision)
    files = _files_at(folder, commit) if commit else None
    if not files:
        raise InputError(
            f"'{revision}' is no revision of a git repository that holds {folder}",
            "In a shallow or partial clone, fetch the revision and its files first.",
        )
    with tempfile.TemporaryDirectory() as copy:
        for name, content in files.items():
            path = Path(copy, name)
            if path.resolve().is_relative_to(Path(copy).resolve()):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        yield Path(copy)


def _files_at(folder: Path, commit: str) -> dict[str, bytes] | None:
    """A link becomes a copy of its target, if that is a file of the commit.

    `git archive` would let the repository's attributes drop files and change others.
    """
    requests = {}
    for entry in (git(folder, "ls-tree", "-r", "-z", commit) or b"").split(b"\0")[:-1]:
        facts, _, name = entry.partition(b"\t")
        mode, kind, blob = facts.split()
        if kind == b"blob" and b"\n" not in name:
            link = b"%s:./%s" % (commit.encode(), name)
            requests[os.fsdecode(name)] = link if mode == _LINK_MODE else blob
    batch = b"".join(request + b"\n" for request in requests.values())
    output = git(folder, "cat-file", "--batch", "--follow-symlinks", stdin=batch)
    replies = io.BytesIO(output or b"")
    files = {}
    for path in requests:
        header = replies.readline().split()
        if not header or not header[-1].isdigit():  # missing
            return None
        content = replies.read(int(header[-1]))
        replies.readline()
        if header[1] == b"blob":
            files[path] = content
    return files
