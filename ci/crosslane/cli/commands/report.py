"""crosslane report"""

import argparse
import functools
import gc
from collections.abc import Sequence
from pathlib import Path

from crosslane.cli.commands import options
from crosslane.reports.folder import check, claim, replaced, withdraw
from crosslane.reports.results_files import REPORT_FILES, report
from crosslane.results.merging import ResultsPart, find_parts, is_merge, merge, without_reruns
from crosslane.results.schema import FILE_NAME, load_results
from crosslane.support.errors import InputError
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


def _withdraw_unless_input(out: Path, inputs: Sequence[Path]) -> None:
    """Left in place, an earlier report could be taken for this run's."""
    own = {path.resolve() for path in replaced(out, REPORT_FILES)}
    if own.isdisjoint(map(Path.resolve, inputs)):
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
    except InputError:  # a misspelt folder must not move the parts in another
        own = out / FILE_NAME
        is_named = any(own.resolve().is_relative_to(one.resolve()) for one in arguments.folders)
        paths = [own] if is_named and not is_merge(own) else []
        raise
    finally:
        _withdraw_unless_input(out, paths)
    parts = without_reruns([ResultsPart(path, load_results(path)) for path in paths])
    results = merge(parts, arguments.expect)
    bundles = dict(detach_bundles(parts))
    claim_failures(out)
    is_in_place = (out / FILE_NAME).resolve() in (part.path.resolve() for part in parts)
    (check if is_in_place else claim)(out, REPORT_FILES)
    add_bundles = functools.partial(carry_bundles, bundles, out)
    status = report(results, out, add_bundles, verbose=arguments.verbose)
    remove_stale_bundles(out, results)
    return status
