"""Read a git repository without touching its work tree, and without running what it names.

Its configuration and attributes can name programs, and they may be a stranger's.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from crosslane.support.errors import InputError, ToolchainError

_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "safe.bareRepository=explicit",  # a commit can hold a bare repository, with its configuration
    "diff.autoRefreshIndex=true",  # or a file that was only touched counts as changed
    # An index made for a copy is whole, and leaves nothing in the repository.
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "submodule.recurse=false",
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
LINK, GITLINK = "120000", "160000"  # the modes of a link and of a submodule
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


def submodules(folder: Path) -> list[str]:
    """Those in the folder that are checked out."""
    entries = git_text(folder, "ls-files", "-z", "--stage").split("\0")
    paths = (entry.partition("\t")[2] for entry in entries if entry.startswith(GITLINK))
    return [
        path
        for path in paths
        if (folder / path / ".git").exists()
        and not (folder / path).is_symlink()
        and git(folder / path, "rev-parse", "--show-prefix") == b"\n"
    ]


def untracked_files(folder: Path) -> set[str]:
    """By their path in the folder. Those that git ignores are among them."""
    return _others(folder)


def ignored_paths(folder: Path) -> set[Path]:
    """A folder stands for all that it holds."""
    return {
        folder / path for path in _others(folder, "--ignored", "--exclude-standard", "--directory")
    }


def _others(folder: Path, *choice: str) -> set[str]:
    own = git_text(folder, "ls-files", "-z", "--others", *choice).split("\0")[:-1]
    inner = (f"{at}/{path}" for at in submodules(folder) for path in _others(folder / at, *choice))
    return {*own, *inner}


def _is_edited(folder: Path) -> bool:
    is_edited = git(folder, "diff", "--quiet", "HEAD", "--", ".") is None
    return is_edited or any(_is_edited(folder / path) for path in submodules(folder))


def has_changes(folder: Path, sources: Collection[str] | None = None) -> bool:
    """Whether a tracked file in the folder differs from HEAD, or a source is not tracked.

    Without `sources`, every file that git does not ignore is one.
    """
    if sources is None:
        new_files = _others(folder, "--exclude-standard")
    else:
        new_files = _others(folder).intersection(sources)
    return bool(new_files) or _is_edited(folder)
