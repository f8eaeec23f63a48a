"""crosslane repro"""

import argparse
import functools
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from crosslane.cli.commands import options
from crosslane.cli.commands.site_options import add_site, site_of
from crosslane.config.matrix import beyond_qemu, load_matrix
from crosslane.guest.hardware import Hardware, ThisMachine
from crosslane.guest.session import Guest
from crosslane.guest.sites import EMULATED
from crosslane.subjects import Subject
from crosslane.support.console import say, show
from crosslane.support.errors import GuestError, InputError, Status
from crosslane.support.vocabulary import PASSES
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import Engine, choose_engine, engine_class
from crosslane.tools.replay import display
from crosslane.tools.replay.attempt import provoke
from crosslane.tools.replay.bundle import Bundle
from crosslane.tools.replay.debugger import debug
from crosslane.tools.replay.locate import FoundBundle, find_bundles
from crosslane.tools.replay.program import Program, Rebuild, unpack_program
from crosslane.tools.replay.stored_call import NONSENSE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bundle", type=options.path, metavar="BUNDLE|DIR", help="or an artifact's zip file"
    )
    parser.add_argument(
        "-k", dest="part", default="", metavar="TEXT", help="only bundles with this in their name"
    )
    parser.add_argument("--rebuild", action="store_true", help="run it on the current sources")
    options.add_subject(parser)
    parser.add_argument("--gdb", action="store_true", help="stop at the kernel's entry in gdb")
    options.add_toolchain(parser)
    parser.set_defaults(compiler="")  # the recorded one
    add_site(parser)
    parser.add_argument(
        "--trust-bundle", action="store_true", help="let its runner run with --engine host or --ssh"
    )


def _check_flags(arguments: argparse.Namespace) -> None:
    for name in *options.SUBJECT_OPTIONS, "compiler":
        if getattr(arguments, name) and not arguments.rebuild:
            raise InputError(f"--{name} has no effect without --rebuild")
    is_exposed = arguments.engine and not engine_class(arguments.engine).isolates
    if is_exposed and not (arguments.rebuild or arguments.trust_bundle):
        raise InputError(
            f"A bundle holds a program, and the {arguments.engine} engine has no sandbox for it",
            "Use --engine rootfs or docker, or add --trust-bundle if you trust who made it.",
        )
    if arguments.ssh and not (arguments.rebuild or arguments.trust_bundle):
        raise InputError(
            f"A bundle holds a program, and {arguments.ssh} has no sandbox for it",
            "Add --rebuild, or --trust-bundle if you trust who made it.",
        )


def _chosen(arguments: argparse.Namespace) -> list[FoundBundle]:
    found = find_bundles(arguments.bundle)
    chosen = [one for one in found if arguments.part in one.name]
    if not chosen:
        problem = f"No bundle has '{arguments.part}' in its name"
        raise InputError(problem, "\n".join(one.name for one in found))
    if arguments.gdb and len(chosen) > 1:
        problem = "--gdb takes one bundle. Choose one of these with -k:"
        raise InputError(problem, "\n".join(one.name for one in chosen))
    return chosen


@dataclass(frozen=True)
class _Replays:
    arguments: argparse.Namespace
    subject: Subject | None
    scratch: Path
    start_engine: Callable[[bool], Engine]  # with LLVM or not, once a bundle has passed its checks
    sent_to: Callable[[Engine], Hardware | None]  # by a flag

    def _prepare(self, bundle: Bundle) -> tuple[Engine, Program]:
        if not self.arguments.rebuild:
            program = unpack_program(bundle, self.scratch)
            return self.start_engine(self.arguments.gdb), program
        matrix = load_matrix(self.arguments.matrix)
        rebuild = Rebuild.of(bundle, matrix, self.subject, self.arguments.compiler)
        engine = self.start_engine(self.arguments.gdb or needs_llvm(rebuild.compiler))
        if not self.subject:
            say(f"Sources: {rebuild.subject.origin}")
        return engine, rebuild.program(engine, bundle.call)

    def _site(self, engine: Engine, bundle: Bundle, program: Program) -> Hardware | None:
        """None stands for QEMU, which replays all that it can, wherever it was recorded."""
        target = bundle.manifest["target"]
        needs = beyond_qemu(target.get("needs", ()))
        site = self.sent_to(engine) or (ThisMachine.of(engine) if needs else None)
        environment = bundle.manifest["environment"]
        stand_ins = environment.get("stand_ins", ())
        used = [*needs, *(one for one in environment.get("extensions", ()) if one not in stand_ins)]
        name = " ".join(target["name"].split())[:100]
        if site and (lack := site.machine.shortfall(name, program.arch, dict.fromkeys(used))):
            raise GuestError(lack, "Replay it on a machine that fits, or name one with --ssh.")
        return site

    def replay(self, bundle: Bundle) -> Status:
        engine, program = self._prepare(bundle)
        engine.provide(program.arch)
        display.show_bundle(bundle)
        if site := self._site(engine, bundle, program):
            here = {"engine": engine.name, "qemu": None, "cpu": site.machine.model}
            launch = site.command([site.stage(program.path)])
        else:
            qemu = program.qemu(engine)
            here = {"engine": engine.name, "qemu": engine.version(qemu[0]), "cpu": program.cpu}
            launch = engine.sandbox([*qemu, engine.stage(program.path), EMULATED])
        with Guest(launch) as guest:
            seen = {"vlen": guest.description.vlen, "tier": guest.description.tier}
            display.show_differences(bundle, {**here, **seen, **program.build})
            try:
                tried = provoke(guest, bundle.call)
                display.show_outputs(tried)
            except NONSENSE as error:
                raise InputError(
                    f"{bundle.label}: its reply cannot be judged ({error!r})"
                ) from error
        display.show_verdict(bundle, tried, is_rebuilt=self.arguments.rebuild)
        if self.arguments.gdb:
            debug(engine, site, program, tried, self.scratch, guest.protocol)
        if tried.outcome.failed:
            return Status.FAILED
        return Status.PASSED if tried.outcome.verdict in PASSES else Status.BAD_INPUT


def run(arguments: argparse.Namespace) -> int:
    _check_flags(arguments)
    chosen = _chosen(arguments)
    statuses = []
    subject = options.subject_of(arguments) if options.names_subject(arguments) else None
    with tempfile.TemporaryDirectory(prefix="crosslane-") as scratch, ExitStack() as engines:

        @functools.cache
        def start_engine(llvm: bool) -> Engine:
            return engines.enter_context(choose_engine(arguments.engine, llvm=llvm))

        @functools.cache
        def sent_to(engine: Engine) -> Hardware | None:
            return engines.enter_context(site_of(arguments, engine))

        replays = _Replays(arguments, subject, Path(scratch), start_engine, sent_to)
        for one in chosen:
            try:
                statuses.append(replays.replay(one.load()))
            except (InputError, GuestError) as error:
                if len(chosen) == 1:
                    raise
                say(f"\n{error}", "bold red")
                statuses.append(error.status)
    if len(chosen) > 1:
        passed, failed = statuses.count(Status.PASSED), statuses.count(Status.FAILED)
        show(f"\nOf {len(chosen)} bundles, {failed} fail and {passed} pass", "bold")
    return max(statuses)
