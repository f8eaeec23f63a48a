"""--native and --ssh."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from crosslane.config.matrix import Target
from crosslane.guest.hardware import Hardware, ThisMachine, connect
from crosslane.guest.sites import Emulator, Site
from crosslane.support.console import say
from crosslane.toolchain.engines import Engine


def ssh_host(text: str) -> str:
    if not text or text.startswith("-") or " " in text or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is no host; write it like board or me@board")
    return text


def add_site(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--native", action="store_true", help="run on this CPU, without QEMU")
    choice.add_argument("--ssh", type=ssh_host, metavar="HOST", help="run on a board, without QEMU")


def site_arguments(arguments: argparse.Namespace) -> list[str]:
    """Those that choose the same site again."""
    return ["--ssh", arguments.ssh] if arguments.ssh else ["--native"] * arguments.native


@contextmanager
def site_of(arguments: argparse.Namespace, engine: Engine) -> Iterator[Site]:
    if arguments.ssh:
        with connect(arguments.ssh) as board:
            yield board
    else:
        yield ThisMachine.of(engine) if arguments.native else Emulator(engine)


def targets_on(site: Site, arguments: argparse.Namespace, chosen: Sequence[Target]) -> list[Target]:
    """Of the default targets, real hardware gets those of its architecture. Named ones all stay."""
    if arguments.targets or not isinstance(site, Hardware):
        return list(chosen)
    fitting = [target for target in chosen if target.arch.uname == site.machine.arch]
    if fitting:
        say(f"{site.machine.name} is {site.machine.arch}: {', '.join(t.name for t in fitting)}")
    return fitting or list(chosen)
