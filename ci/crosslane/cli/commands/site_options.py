"""Where each target runs: where its entry says, or where --native and --ssh send it."""

import argparse
import functools
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from crosslane.config.matrix import Matrix, Place, Target
from crosslane.guest.hardware import Hardware, ThisMachine, connect
from crosslane.guest.sites import Emulator, Placement, Site, require_qemu
from crosslane.support.console import say
from crosslane.support.errors import GuestError, InputError
from crosslane.toolchain.engines import Engine


def ssh_host(text: str) -> str:
    if not text or text.startswith("-") or " " in text or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is no host; write it like board or me@board")
    return text


def add_site(parser: argparse.ArgumentParser) -> None:
    site = parser.add_mutually_exclusive_group()
    site.add_argument(
        "--native", dest="this_cpu", action="store_true", help="run on this CPU, without QEMU"
    )
    site.add_argument("--ssh", type=ssh_host, metavar="HOST", help="run on a board, without QEMU")


@contextmanager
def site_of(arguments: argparse.Namespace, engine: Engine) -> Iterator[Hardware | None]:
    """The one that a flag sends all targets to, if any does."""
    if arguments.ssh:
        with connect(arguments.ssh) as board:
            yield board
    else:
        yield ThisMachine.of(engine) if arguments.this_cpu else None


def placement(engine: Engine, sent_to: Site | None = None) -> Placement:
    this_machine = functools.cache(lambda: ThisMachine.of(engine))
    return lambda target: (
        sent_to or (Emulator(engine) if target.runs_on[0] is Place.QEMU else this_machine())
    )


def counted_targets(matrix: Matrix, patterns: Sequence[str]) -> list[Target]:
    return with_qemu(with_machine_code(matrix.select(patterns), patterns), patterns)


def with_qemu(chosen: Sequence[Target], patterns: Sequence[str]) -> list[Target]:
    """For a command that needs QEMU. Others are refused if named, and else left out."""
    kept = [target for target in chosen if Place.QEMU in target.runs_on]
    for target in (target for target in chosen if target not in kept):
        if target.name in patterns or not kept:
            require_qemu(target)
        say(f"Left out: {target.name} runs only on hardware, and this command needs QEMU", "yellow")
    return kept


def with_machine_code(chosen: Sequence[Target], patterns: Sequence[str]) -> list[Target]:
    """Likewise, for a command that measures or runs the kernels as users get them."""
    kept = [target for target in chosen if not (target.is_soft or target.ladder)]
    for target in (target for target in chosen if target not in kept):
        lack = "has stand-ins for its machine code" if target.is_soft else "has no kernels"
        if target.name in patterns or not kept:
            advice = "It works with `test`, `review`, `init` and `repro`."
            raise InputError(f"This command cannot take {target.name}, which {lack}", advice)
        say(f"Left out: {target.name}, which {lack}", "yellow")
    return kept


def in_best_forms(engine: Engine, targets: Sequence[Target]) -> list[Target]:
    """What QEMU lacks runs on this CPU if it can, and else with stand-ins."""
    machine = ThisMachine.of(engine).machine

    def is_here(target: Target) -> bool:
        return bool(machine.flags) and not machine.shortfall("", target.arch, target.features)

    return [target.in_form(is_soft=not is_here(target)) for target in targets]


def targets_on(
    site: Site | None, arguments: argparse.Namespace, chosen: Sequence[Target]
) -> list[Target]:
    """Of the default targets, real hardware gets those that can run on it. Named ones all stay."""
    if arguments.targets or not isinstance(site, Hardware):
        return list(chosen)
    fitting = [
        t for t in chosen if t.arch.uname == site.machine.arch and Place.HARDWARE in t.runs_on
    ]
    if fitting:
        say(f"{site.machine.name} is {site.machine.arch}: {', '.join(t.name for t in fitting)}")
    return fitting or list(chosen)


def runnable_targets(
    site_for: Placement, chosen: Sequence[Target], patterns: Collection[str]
) -> tuple[list[Target], dict[str, str]]:
    """Those to run, and the reason for each that needs other hardware, which is also said.

    A target that `patterns` has by name stays, and so do all if none can run: the run refuses them.
    """
    left_out = {}
    for target in chosen:
        if Place.QEMU not in target.runs_on and target.name not in patterns:
            try:
                site_for(target).admit(target)
            except GuestError as error:
                left_out[target.name] = error.cause
    if len(left_out) == len(chosen):
        return list(chosen), {}
    for name, reason in left_out.items():
        say(f"Left out: {name}. {reason}", "yellow")
    return [target for target in chosen if target.name not in left_out], left_out


def targets_and_sites(
    engine: Engine,
    sent_to: Hardware | None,
    arguments: argparse.Namespace,
    chosen: Sequence[Target],
) -> list[tuple[Target, Hardware | None]]:
    """For a command that starts programs itself. None stands for QEMU."""
    site_for = placement(engine, sent_to)
    targets, _ = runnable_targets(
        site_for, targets_on(sent_to, arguments, chosen), arguments.targets
    )
    sites = ((target, site_for(target)) for target in targets)
    return [(target, site if isinstance(site, Hardware) else None) for target, site in sites]
