"""crosslane report"""

import argparse

from crosslane.commands import options
from crosslane.merging import find_parts, merge
from crosslane.merging_bundles import carry_bundles
from crosslane.replay.folder import claim_failures, remove_stale_bundles
from crosslane.reports import REPORT_FILES, report
from crosslane.reports.folder import claim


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


def run(arguments: argparse.Namespace) -> int:
    parts = find_parts(arguments.folders, arguments.out)
    results = merge(parts, arguments.expect)
    claim(arguments.out, REPORT_FILES)
    claim_failures(arguments.out)
    carry_bundles(parts, results, arguments.out)
    status = report(results, arguments.out)
    remove_stale_bundles(arguments.out, results)
    return status
