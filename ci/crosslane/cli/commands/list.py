"""crosslane list"""

import argparse
import json

from crosslane.cli.commands import options
from crosslane.config.matrix import Place, load_matrix
from crosslane.reports.terminal import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_matrix(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON array")


def run(arguments: argparse.Namespace) -> int:
    matrix = load_matrix(arguments.matrix)
    targets = matrix.targets.values()
    if arguments.json:
        rows = [vars(one) | {"default": one.name in matrix.default} for one in targets]
        print(json.dumps(rows, default=str))
        return 0
    table = []
    for one in targets:
        cpu = one.cpu if Place.QEMU in one.runs_on else "none: it runs only on hardware"
        is_default = one.name in matrix.default
        table.append([one.name, "yes" if is_default else "", one.tier, " ".join(one.features), cpu])
    print_table(["target", "default", "tier", "features", "QEMU CPU"], table, left=5)
    return 0
