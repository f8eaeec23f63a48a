"""crosslane repro"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from crosslane.cli.commands import options
from crosslane.config.matrix import load_matrix
from crosslane.guest.session import Guest
from crosslane.support.console import say, show
from crosslane.support.errors import GuestError, InputError, Status
from crosslane.support.vocabulary import PASSES
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import ENGINES, Engine, choose_engine
from crosslane.tools.replay import display
from crosslane.tools.replay.attempt import provoke
from crosslane.tools.replay.bundle import Bundle
from crosslane.tools.replay.debugger import debug
from crosslane.tools.replay.locate import Found, find_bundles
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
    parser.add_argument(
        "--trust-bundle", action="store_true", help="let its runner run under --engine host"
    )


def _check_flags(arguments: argparse.Namespace) -> None:
    for name in *options.SUBJECT_OPTIONS, "compiler":
        if getattr(arguments, name) and not arguments.rebuild:
            raise InputError(f"--{name} has no effect without --rebuild")
    is_exposed = arguments.engine and not ENGINES[arguments.engine].isolates
    if is_exposed and not (arguments.rebuild or arguments.trust_bundle):
        raise InputError(
            f"A bundle holds a program, and the {arguments.engine} engine has no sandbox for it",
            "Use --engine rootfs or docker, or add --trust-bundle if you trust who made it.",
        )


def _chosen(arguments: argparse.Namespace) -> list[Found]:
    found = find_bundles(arguments.bundle)
    chosen = [one for one in found if arguments.part in one.name]
    if not chosen:
        problem = f"No bundle has '{arguments.part}' in its name"
        raise InputError(problem, "\n".join(one.name for one in found))
    if arguments.gdb and len(chosen) > 1:
        problem = "--gdb takes one bundle. Choose one of these with -k:"
        raise InputError(problem, "\n".join(one.name for one in chosen))
    return chosen


class _Replays:
    """The engine starts only once a bundle has passed its checks."""

    def __init__(self, arguments: argparse.Namespace, cleanup: ExitStack) -> None:
        self._arguments = arguments
        self._cleanup = cleanup
        self._scratch = Path(
            cleanup.enter_context(tempfile.TemporaryDirectory(prefix="crosslane-"))
        )
        self._engines: dict[bool, Engine] = {}
        is_named = any(getattr(arguments, name) for name in options.SUBJECT_OPTIONS)
        self._subject = options.subject_of(arguments) if is_named else None

    def _engine(self, *, llvm: bool) -> Engine:
        if llvm not in self._engines:
            engine = choose_engine(self._arguments.engine, llvm=llvm)
            self._engines[llvm] = self._cleanup.enter_context(engine)
        return self._engines[llvm]

    def _prepare(self, bundle: Bundle) -> tuple[Engine, Program]:
        arguments = self._arguments
        if not arguments.rebuild:
            program = unpack_program(bundle, self._scratch)
            return self._engine(llvm=arguments.gdb), program
        matrix = load_matrix(arguments.matrix)
        rebuild = Rebuild.of(bundle, matrix, self._subject, arguments.compiler)
        engine = self._engine(llvm=arguments.gdb or needs_llvm(rebuild.compiler))
        if not self._subject:
            say(f"Sources: {rebuild.subject.origin}")
        return engine, rebuild.program(engine)

    def replay(self, bundle: Bundle) -> Status:
        engine, program = self._prepare(bundle)
        display.show_bundle(bundle)
        here = {"engine": engine.name, "qemu": engine.version(program.qemu[0]), "cpu": program.cpu}
        with Guest(engine.sandbox([*program.qemu, engine.stage(program.path)])) as guest:
            seen = {"vlen": guest.description.vlen, "tier": guest.description.tier}
            display.show_differences(bundle, {**here, **seen, **program.build})
            try:
                tried = provoke(guest, bundle.call)
                display.show_outputs(tried)
            except NONSENSE as error:
                raise InputError(
                    f"{bundle.label}: its reply cannot be judged ({error!r})"
                ) from error
        display.show_verdict(bundle, tried, is_rebuilt=self._arguments.rebuild)
        if self._arguments.gdb:
            debug(engine, program, tried, self._scratch, guest.protocol)
        if tried.outcome.failed:
            return Status.FAILED
        return Status.PASSED if tried.outcome.verdict in PASSES else Status.BAD_INPUT


def run(arguments: argparse.Namespace) -> int:
    _check_flags(arguments)
    chosen = _chosen(arguments)
    statuses = []
    with ExitStack() as cleanup:
        replays = _Replays(arguments, cleanup)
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
