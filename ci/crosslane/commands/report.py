"""crosslane report"""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from crosslane.commands import options
from crosslane.console import say
from crosslane.errors import InputError
from crosslane.merging import find_parts, merge
from crosslane.merging_bundles import carry_bundles
from crosslane.replay.folder import claim_failures, remove_stale_bundles
from crosslane.reports import REPORT_FILES, report
from crosslane.reports.folder import claim
from crosslane.results import FILE_NAME, load_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=options.path, metavar="DIR", help="searched with its subfolders"
    )
    parser.add_argument(
        "--expect",
        action="append",
        default=[],
        metavar="TARGET",
        help="fail if this target has no results; may be repeated",
    )
    options.add_out(parser)


def _withdraw_earlier_merge(out: Path, inputs: Sequence[Path]) -> None:
    """Left in place, it could be taken for this run's report. Results of `test` always stay."""
    path = out / FILE_NAME
    with suppress(InputError):
        is_input = any(path.resolve().is_relative_to(place.resolve()) for place in inputs)
        if not is_input and "parts" in load_results(path):
            claim(out, REPORT_FILES)
            for name in REPORT_FILES:
                (out / name).unlink(missing_ok=True)
            say(f"Removed the earlier merged report from {out}")


def run(arguments: argparse.Namespace) -> int:
    try:
        parts = find_parts(arguments.folders, arguments.out)
        results = merge(parts, arguments.expect)
    except InputError:
        _withdraw_earlier_merge(arguments.out, arguments.folders)
        raise
    claim(arguments.out, REPORT_FILES)
    claim_failures(arguments.out)
    carry_bundles(parts, results, arguments.out)
    status = report(results, arguments.out)
    remove_stale_bundles(arguments.out, results)
    return status
