"""The commit that a change is measured against, and what has changed since."""

import os
import posixpath
from pathlib import Path

from crosslane.subjects.git import GITLINK, git, git_text, required_git, resolve, submodules
from crosslane.support.errors import InputError

# In a fork, the project's own branch is the one that a pull request goes to.
_DEFAULT_BRANCHES = [
    *(f"refs/remotes/{r}/{b}" for r in ("upstream", "origin") for b in ("HEAD", "main", "master")),
    *(f"refs/heads/{branch}" for branch in ("main", "master", "trunk")),
]


def repository_top(folder: Path) -> Path:
    """A submodule is a repository of its own."""
    try:
        return Path(os.fsdecode(required_git(folder, "rev-parse", "--show-toplevel")[:-1]))
    except InputError as error:
        if "not a git repository" not in error.cause:
            raise
        raise InputError(
            f"{folder} is in no git repository. {error.cause}",
            "A change needs a revision to be compared with. Commit the unchanged tree first.",
        ) from error


def base_commit(folder: Path, named: str | None) -> str:
    """The merge base of HEAD with that revision, or else with the default branch.

    It is HEAD itself only if there are uncommitted edits, or if HEAD was asked for.
    """
    top = repository_top(folder)
    if not (head := resolve(top, "HEAD")):
        raise InputError(f"{top} has no commit", "Commit the unchanged tree first.")
    outer = git_text(top, "rev-parse", "--show-superproject-working-tree")
    commit = resolve(top, named) if named else None
    is_hash = bool(named and commit and commit.startswith(named))
    if commit and is_hash and outer:  # a pin may move backwards, or to another branch
        return commit
    try:
        branch = named or _default_branch(top)
        base = _merge_base(top, branch)
        is_meant = commit == head and (is_hash or named in ("HEAD", "@"))
        if base == head and not is_meant and not changed_paths(top, head):
            raise InputError(
                f"There is no change to review: {branch.removeprefix('refs/remotes/')} already "
                "has every commit of HEAD, and no tracked file is edited",
                "Name the commit before the change: `crosslane review HEAD~1`. In a fork, add the "
                "project as the remote `upstream`, and fetch it. `git add` any new file.",
            )
    except InputError:
        if outer and (pinned := _pinned(Path(outer), top, named)):
            return pinned
        raise
    return base


def _default_branch(top: Path) -> str:
    present = git_text(top, "for-each-ref", "--format=%(refname)", *_DEFAULT_BRANCHES).split("\n")
    if branch := next((name for name in _DEFAULT_BRANCHES if name in present), None):
        return branch
    raise InputError(
        f"{top} has no default branch, such as origin/HEAD or main",
        "Name the revision to compare with: crosslane review BASE",
    )


def _merge_base(top: Path, revision: str) -> str:
    if not (commit := resolve(top, revision)):
        raise InputError(
            f"'{revision}' is no revision of the git repository {top}",
            "In a shallow or partial clone, fetch the revision first.",
        )
    if not (base := git_text(top, "merge-base", commit, "HEAD")):
        raise InputError(
            f"HEAD has no commit in common with {revision}",
            "In a shallow clone, run `git fetch --unshallow`. "
            "`crosslane compare BASE HEAD` takes any two revisions.",
        )
    return base


def _pinned(outer: Path, submodule: Path, named: str | None) -> str | None:
    """What the superproject's own base holds, where the change is that the submodule moved."""
    try:
        return _pin(outer, base_commit(outer, named), submodule.relative_to(outer).as_posix())
    except InputError:
        return None


def _pin(top: Path, commit: str, path: str) -> str | None:
    facts = git_text(top, "ls-tree", commit, "--", path).split()
    return facts[2] if facts and facts[0] == GITLINK else None


def changed_paths(folder: Path, base: str) -> list[str]:
    """Tracked files that differ in the work tree, from the top of the repository.

    Those of a submodule are among them. It stands for itself if it lacks the base's commit.
    """
    top = repository_top(folder)
    listing = required_git(top, "diff", "--name-only", "--no-renames", "-z", base, "--")
    paths = set(os.fsdecode(listing).split("\0")[:-1])
    for path in submodules(top):
        if (pin := _pin(top, base, path)) and resolve(top / path, pin):
            paths.discard(path)
            paths.update(f"{path}/{inner}" for inner in changed_paths(top / path, pin))
    return sorted(paths)


def file_at(path: Path, commit: str) -> bytes | None:
    """As stored in that commit of its repository, or of a superproject. Links are followed."""
    path = Path(os.path.normpath(path.absolute()))
    folder = next(parent for parent in path.parents if parent.is_dir())
    path = folder.resolve() / path.relative_to(folder)
    if not (top := git_text(folder, "rev-parse", "--show-toplevel")):
        return None
    stored = commit_in(Path(top), commit)
    name = posixpath.relpath(path, top)
    request = os.fsencode(f"{stored}:{name}\n")
    reply = git(Path(top), "cat-file", "--batch", "--follow-symlinks", stdin=request) or b""
    header, _, content = reply.partition(b"\n")
    return content[:-1] if stored and header.split()[1:2] == [b"blob"] else None


def commit_in(folder: Path, revision: str) -> str | None:
    """In a submodule, a revision of the superproject stands for the commit that it pins."""
    if own := resolve(folder, revision):
        return own
    outer = git_text(folder, "rev-parse", "--show-superproject-working-tree")
    if not (above := commit_in(Path(outer), revision) if outer else None):
        return None
    return _pin(Path(outer), above, repository_top(folder).relative_to(outer).as_posix())
