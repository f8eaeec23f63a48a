"""crosslane list"""

import argparse
import json
from dataclasses import asdict

from crosslane.cli.commands import options
from crosslane.config.matrix import load_matrix
from crosslane.reports.terminal import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_matrix(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON array")


def run(arguments: argparse.Namespace) -> int:
    matrix = load_matrix(arguments.matrix)
    targets = matrix.targets.values()
    if arguments.json:
        print(
            json.dumps([asdict(one) | {"default": one.name in matrix.default} for one in targets])
        )
        return 0
    rows = [
        [one.name, "yes" * (one.name in matrix.default), one.tier, " ".join(one.features), one.cpu]
        for one in targets
    ]
    print_table(["target", "default", "tier", "features", "QEMU CPU"], rows, left=5)
    return 0
