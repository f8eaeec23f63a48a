"""The options that `bench` and `compare` share."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from crosslane.cli.commands import options
from crosslane.cli.commands.site_options import site_of, ssh_host
from crosslane.guest.hardware import ThisMachine
from crosslane.guest.sites import Site
from crosslane.subjects.kinds.functions import Functions
from crosslane.toolchain.engines import Engine, choose_engine


def add_cost_options(parser: argparse.ArgumentParser, *, ggml_help: str) -> None:
    options.add_targets(parser)
    parser.add_argument("--ggml", type=options.path, metavar="DIR", help=ggml_help)
    parser.add_argument(
        "--kernels", type=options.path, metavar="DIR", help="another copy of the bundled library"
    )
    parser.add_argument("--functions", type=options.path, metavar="FILE", help=Functions.help)
    parser.add_argument(
        "-k", dest="expression", default="", metavar="EXPR", help="workloads, like 'q6_K or f16'"
    )
    options.add_toolchain(parser)
    parser.add_argument("--ssh", type=ssh_host, metavar="HOST", help="take real time on a board")
    parser.set_defaults(this_cpu=False)
    options.add_out(parser)


@contextmanager
def engine_and_hardware(arguments: argparse.Namespace) -> Iterator[tuple[Engine, Site]]:
    """The toolchain with llvm-mca, and the real CPU that gives times."""
    with choose_engine(arguments.engine, llvm=True) as engine, site_of(arguments, engine) as site:
        yield engine, site or ThisMachine.of(engine)
