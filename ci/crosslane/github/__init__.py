"""GitHub Actions: the steps behind action.yml, and the workflow that `crosslane init` writes."""

from crosslane.github.template import PLACEHOLDER, WORKFLOW_PATH, action_reference, write_workflow

__all__ = ["PLACEHOLDER", "WORKFLOW_PATH", "action_reference", "write_workflow"]
