"""python -m crosslane.github prepare|run: the two steps of action.yml."""

import os
import sys
from pathlib import Path

from crosslane.github import github, stages
from crosslane.github.inputs import Inputs
from crosslane.support.errors import FatalError


def main(step: str) -> int:
    os.environ["GIT_CONFIG_GLOBAL"] = str(Path(__file__).with_name("gitconfig"))
    try:
        inputs = Inputs.parse(os.environ["CROSSLANE_INPUTS"])
        return {"prepare": stages.prepare, "run": stages.run}[step](inputs)
    except FatalError as error:
        github.report_error("crosslane", str(error))
        return error.status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
