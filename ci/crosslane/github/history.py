"""The commit that a change is measured against."""

import json
import os
from pathlib import Path
from typing import Any

from crosslane.github.github import annotation
from crosslane.subjects.git import git, git_text, resolve
from crosslane.support.errors import InputError


def _event() -> Any:
    return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())


def check_checkout(checkout: Path) -> None:
    """On this event, the default checkout is the base branch, and would pass for the change."""
    if os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
        _require_pull_request(checkout, _event()["pull_request"])


def _require_pull_request(checkout: Path, pull_request: Any) -> None:
    head, merged = pull_request["head"]["sha"], pull_request.get("merge_commit_sha")
    if not (own := resolve(checkout, "HEAD")):
        raise InputError(
            "The checkout is no git repository, so it may not hold the pull request",
            "Set `fetch-depth: 0` on actions/checkout. In a container, install git before it.",
        )
    # A shallow checkout lacks its parents, and still names them.
    header = git_text(checkout, "cat-file", "commit", own).partition("\n\n")[0].split("\n")
    is_inside = git(checkout, "merge-base", "--is-ancestor", head, own) is not None
    if not (is_inside or own == merged or f"parent {head}" in header):
        raise InputError(
            f"The checkout does not hold the pull request's last commit, {head[:12]}",
            "Run on `pull_request`: crosslane needs no secret, and `pull_request_target` checks "
            "out the base branch. Give actions/checkout `fetch-depth: 0`, and no `ref`.",
        )


def merge_base(checkout: Path) -> str | None:
    """None if the event has no earlier state, as a new branch or a run by hand has not."""
    event = _event()
    if pull_request := event.get("pull_request"):
        _require_pull_request(checkout, pull_request)
    # GitHub checks out its own merge of a pull request, whose first parent is the base. The
    # event's base may be older, and would charge the change with other people's commits.
    if pull_request and resolve(checkout, "HEAD^2") == pull_request["head"]["sha"]:
        return resolve(checkout, "HEAD^1")
    if pull_request:
        earlier = pull_request["base"]["sha"]
    elif "merge_group" in event:
        earlier = _before_the_queue(checkout, event["merge_group"])
    else:
        earlier = event.get("before", "")
    if not earlier.strip("0"):
        return None
    commit = resolve(checkout, earlier)
    common = git(checkout, "merge-base", commit, "HEAD") if commit else None
    if not common and not event.get("forced"):
        raise InputError(
            f"The checkout does not reach back to the merge base with {earlier}",
            "Set `fetch-depth: 0` on actions/checkout. In a container, install git before it.",
        )
    return common.decode().strip() if common else None


def _before_the_queue(checkout: Path, group: dict[str, str]) -> str:
    """`base_sha` may be the entry ahead, whose own faults must not count as old ones.

    A queue can be set to merge failing entries together with a later one that passes.
    """
    branch = group.get("base_ref", "").replace("refs/heads/", "refs/remotes/origin/", 1)
    tip = resolve(checkout, branch) if branch else None
    common = git(checkout, "merge-base", tip, group["base_sha"]) if tip else None
    if branch and not common:
        remark = (
            f"The checkout does not reach back to {group['base_ref']}, so a fault in an entry "
            "ahead in the queue counts as an old one. Set `fetch-depth: 0` on actions/checkout."
        )
        print(annotation("warning", remark, title="crosslane"), flush=True)
    return common.decode().strip() if common else group["base_sha"]
