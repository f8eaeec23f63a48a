"""The workflow that `crosslane init` writes into a user's repository."""

import json
import re
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

import jinja2

from crosslane.support.errors import InputError

WORKFLOW_PATH = Path(".github/workflows/crosslane.yml")
PLACEHOLDER = "REPLACE-WITH-OWNER/crosslane@" + "0" * 40
_REPOSITORY = r"[\w-]+/[\w.-]+?"


def action_reference(given: str | None = None) -> str:
    """The given one, else the commit on GitHub that pip installed, else a placeholder."""
    if given is not None:
        if not re.fullmatch(rf"{_REPOSITORY}(/[\w./-]+)?@[\w./-]+|\./[\w./-]*", given, re.ASCII):
            raise InputError(f"'{given}' is no action", "Write it like OWNER/crosslane@COMMIT.")
        return given
    try:
        origin = json.loads(metadata.distribution("crosslane").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return PLACEHOLDER
    address = rf"\w+://(?:[^/]*@)?github\.com/({_REPOSITORY})(?:\.git)?/?"
    found = re.fullmatch(address, origin.get("url", ""), re.ASCII)
    commit = origin.get("vcs_info", {}).get("commit_id")
    return f"{found[1]}@{commit}" if found and commit else PLACEHOLDER


def render_workflow(action: str, inputs: Mapping[str, str], targets: Sequence[str] = ()) -> str:
    """`inputs` are those of the review and the audits. Without targets, each chooses its own."""
    for value in inputs.values():
        if "${{" in value or not value.isprintable():
            raise InputError(f"A workflow cannot hold {value!r} as plain text")
    plan = {"targets": " ".join(targets), **{k: inputs.get(k, "") for k in ("matrix", "functions")}}
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_name("workflow.yml.jinja").read_text("utf-8"),
        variable_start_string="<<",
        variable_end_string=">>",
        trim_blocks=True,
        keep_trailing_newline=True,
    )

    def quoted(values: Mapping[str, str]) -> dict[str, str]:
        return {key: json.dumps(text, ensure_ascii=False) for key, text in values.items() if text}

    review = quoted({"targets": plan["targets"], **inputs})
    return template.render(action=action, plan=quoted(plan), audit=quoted(inputs), review=review)
