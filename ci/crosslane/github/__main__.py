"""python -m crosslane.github prepare|run: the two steps of action.yml."""

import os
import sys
from pathlib import Path

from crosslane.support.errors import FatalError, InternalError


def main(step: str) -> int:
    os.environ["GIT_CONFIG_GLOBAL"] = str(Path(__file__).with_name("gitconfig"))
    try:
        return _run(step)
    except Exception as error:  # an import failed, or the summary cannot be written
        print(f"crosslane: {InternalError(error)}", file=sys.stderr)
        return InternalError.status


def _run(step: str) -> int:
    from crosslane.github import github, stages
    from crosslane.github.inputs import ActionInputs

    try:
        inputs = ActionInputs.parse(os.environ["CROSSLANE_INPUTS"])
        return {"prepare": stages.prepare, "run": stages.run}[step](inputs)
    except Exception as error:
        fatal = error if isinstance(error, FatalError) else InternalError(error)
        github.report_error("crosslane", str(fatal))
        return fatal.status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
