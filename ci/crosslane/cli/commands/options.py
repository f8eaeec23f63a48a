"""The options that several commands share."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from crosslane.config.matrix import Compiler, Target
from crosslane.results.scope import ACCEPT_LOSSES, ACCEPT_OUTPUTS
from crosslane.subjects import FLAGS, Subject, busy_targets, default_subject, named, with_tests_from
from crosslane.support.console import say
from crosslane.support.errors import InputError
from crosslane.support.vocabulary import Acceptance
from crosslane.support.words import some
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import ENGINES, Engine, choose_engine

SUBJECT_OPTIONS = list(FLAGS)
DEFAULT_OUT = Path("reports")


class _NameCompiler(argparse.Action):
    def __call__(self, _: object, to: argparse.Namespace, name: object, *__: object) -> None:
        to.compiler, to.names_compiler = name, True


def path(text: str) -> Path:
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser()


def whole_number(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of up to 18 digits")
    return int(text)


def add_targets(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help="names or globs (default: the default targets)"
    )


def add_matrix(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--matrix", type=path, metavar="FILE", help="default: ./matrix.yaml, or crosslane's own"
    )


def add_toolchain(parser: argparse.ArgumentParser) -> None:
    """--matrix, --engine and --compiler."""
    add_matrix(parser)
    parser.add_argument(
        "--engine", choices=ENGINES, help="default: docker if it answers, or rootfs"
    )
    parser.add_argument(
        "--compiler",
        action=_NameCompiler,
        default="gcc",
        metavar="NAME",
        help="gcc (default) or clang",
    )
    parser.set_defaults(names_compiler=False)


def add_subject(parser: argparse.ArgumentParser, **changes: dict[str, Any]) -> None:
    """`changes` has other settings for some of the flags."""
    choice = parser.add_mutually_exclusive_group()
    for option, kind in FLAGS.items():
        usual: dict[str, Any] = {"type": path, "metavar": kind.metavar, "help": kind.help}
        choice.add_argument(f"--{option}", **usual | changes.get(option, {}))


def add_tests_from(parser: argparse.ArgumentParser) -> None:
    purpose = "take the graphs of test-backend-ops.cpp from this ggml or llama.cpp checkout"
    parser.add_argument("--tests-from", type=path, metavar="DIR", help=purpose)


def add_acceptance(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(ACCEPT_LOSSES, action="store_true", help="pass although the base tested more")
    add(
        ACCEPT_OUTPUTS,
        action="store_true",
        help="pass although outputs that no oracle judges differ",
    )


def accepted_by_flags(arguments: argparse.Namespace) -> dict[Acceptance, str]:
    flags = {
        Acceptance.LOST_COVERAGE: ACCEPT_LOSSES,
        Acceptance.CHANGED_OUTPUTS: ACCEPT_OUTPUTS,
        Acceptance.UNTESTED: "--allow-untested",
    }
    given = vars(arguments)
    return {kind: flag for kind, flag in flags.items() if given.get(flag[2:].replace("-", "_"))}


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole_number, default=0, metavar="N", help="default: 0")


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=path, default=DEFAULT_OUT, metavar="DIR", help=f"default: {DEFAULT_OUT}"
    )


def add_verbose(parser: argparse.ArgumentParser) -> None:
    purpose = "also print the tolerance, vectorization and bit-exactness tables"
    parser.add_argument("--verbose", action="store_true", help=purpose)


def names_subject(arguments: argparse.Namespace) -> bool:
    return any(getattr(arguments, name) for name in SUBJECT_OPTIONS)


def subject_of(arguments: argparse.Namespace) -> Subject:
    subject = named(vars(arguments)) or default_subject()
    say(f"Sources: {subject.origin}")
    if folder := getattr(arguments, "tests_from", None):
        subject = with_tests_from(subject, folder)
    return subject


def with_work(subject: Subject, targets: Sequence[Target]) -> list[Target]:
    """For a command whose report has no place for the targets that it leaves out."""
    busy, idle = busy_targets(subject, targets)
    for name, why in idle.items():
        say(f"Left out: {name}. {why}.", "yellow")
    if subject.why_idle_on(busy[0]):
        needs = subject.unrun_variants(busy[0])
        listed = some(f"{kernel} needs {need}" for kernel, need in needs.items())
        raise InputError(f"No chosen target can run a variant: {listed}", "See `crosslane list`.")
    return busy


def engine_of(arguments: argparse.Namespace, compiler: Compiler) -> Engine:
    return choose_engine(arguments.engine, llvm=needs_llvm(compiler))


def rerun_arguments(arguments: argparse.Namespace) -> Iterator[str]:
    """Those that a rerun needs beside its targets and cases."""
    defaults = {"compiler": "gcc", "seed": 0}
    for name in *SUBJECT_OPTIONS, "tests_from", "gguf", "matrix", "engine", "compiler", "seed":
        value = getattr(arguments, name, None)
        if isinstance(value, Path) and value.is_relative_to(Path.cwd()):  # so it holds elsewhere
            value = value.relative_to(Path.cwd())
        if value != defaults.get(name):
            yield from (f"--{name.replace('_', '-')}", str(value))
