"""crosslane report"""

import argparse
import functools
import gc
from collections.abc import Sequence
from pathlib import Path

from crosslane.cli.commands import options
from crosslane.reports import REPORT_FILES, report
from crosslane.reports.folder import check, claim, replaced, withdraw
from crosslane.results.merging import Part, find_parts, is_merge, merge, without_reruns
from crosslane.results.schema import FILE_NAME, load_results
from crosslane.tools.replay.carry import carry_bundles, detach_bundles
from crosslane.tools.replay.folder import claim_failures, remove_stale_bundles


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
    options.add_verbose(parser)


def _withdraw_earlier_merge(out: Path, inputs: Sequence[Path]) -> None:
    """Left in place, it could be taken for this run's report. Results of `test` stay for now."""
    path = out / FILE_NAME
    own = {one.resolve() for one in replaced(out, REPORT_FILES)}
    if own.isdisjoint(map(Path.resolve, inputs)) and is_merge(path):
        withdraw(out, REPORT_FILES)


def run(arguments: argparse.Namespace) -> int:
    gc.disable()  # it would walk every case again and again, and they form no cycles
    try:
        return _merge_and_report(arguments)
    finally:
        gc.enable()


def _merge_and_report(arguments: argparse.Namespace) -> int:
    out, paths = arguments.out, []
    try:
        paths = find_parts(arguments.folders, out)
    finally:
        _withdraw_earlier_merge(out, paths)
    parts = without_reruns([Part(path, load_results(path)) for path in paths])
    results = merge(parts, arguments.expect)
    bundles = dict(detach_bundles(parts))
    claim_failures(out)
    is_in_place = (out / FILE_NAME).resolve() in (part.path.resolve() for part in parts)
    (check if is_in_place else claim)(out, REPORT_FILES)
    add_bundles = functools.partial(carry_bundles, bundles, out)
    status = report(results, out, add_bundles, verbose=arguments.verbose)
    remove_stale_bundles(out, results)
    return status
