"""--gguf, where it asks what one token of a model costs."""

import argparse
from typing import TYPE_CHECKING

from crosslane.cli.commands import options
from crosslane.support.errors import InputError

if TYPE_CHECKING:
    from crosslane.tools.model.plan import TokenPlan


def add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--gguf", type=options.path, metavar="FILE", help="predict one token of this model")
    add(
        "--context",
        type=options.whole_number,
        default=0,
        metavar="TOKENS",
        help="with --gguf: so many are in the cache beforehand",
    )


def model_plan(arguments: argparse.Namespace) -> "TokenPlan | None":
    if not arguments.gguf:
        if arguments.context:
            raise InputError("--context is for a model", "Add --gguf FILE.")
        return None
    if arguments.functions:
        raise InputError("--gguf is for ggml and the bundled library, and not for --functions")
    # A review that has nothing to test would wait longer for these imports than for all the rest.
    from crosslane.formats.model_header import read_model_header
    from crosslane.tools.model.plan import plan_model

    return plan_model(read_model_header(arguments.gguf), arguments.context)
