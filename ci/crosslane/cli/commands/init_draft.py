"""crosslane init --functions HEADER: draft a functions file."""

import argparse
import shlex
from pathlib import Path

from more_itertools import map_reduce

from crosslane.change.choice import is_special
from crosslane.cli.commands import options
from crosslane.config.matrix import Matrix
from crosslane.support.console import say, show
from crosslane.support.errors import InputError
from crosslane.support.files import write_whole
from crosslane.support.words import plural, some
from crosslane.toolchain.engines.base import core_architectures
from crosslane.tools.draft import draft


def run(arguments: argparse.Namespace, matrix: Matrix, path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists", "Move it away, or name another file with --out.")
    compiler, targets = matrix.compiler(arguments.compiler), matrix.select(arguments.targets)
    rest = () if arguments.targets else matrix.targets.values()
    spare = [
        one
        for one in rest
        if one.arch in core_architectures() and not (one.ladder or is_special(one))
    ]
    with options.engine_of(arguments, compiler) as engine:
        made = draft(engine, compiler, targets, spare, arguments.functions, path)
    write_whole(path, made.text)
    left_out = made.left_out
    for reason, names in map_reduce(left_out, left_out.get).items():
        say(f"Left out, since {reason}: {some(names)}", "yellow")
    for entry in made.running:
        if entry.narrowed:
            say(f"In {entry.name}, check {entry.narrowed}", "yellow")
    declared = {entry.reference for entry in made.running}
    others = {entry.reference for entry in made.entries} - declared
    variants = sum(len(entry.variants) for entry in made.running)
    named = arguments.targets if made.targets == list(targets) else [t.name for t in made.targets]
    command = shlex.join(["crosslane", "test", *named, "--functions", str(path)])
    show(f"Wrote {path}. Check its comments and ranges, and run: {command}")
    show(
        f"Declared {plural(len(declared), 'function')} with {plural(variants, 'variant')}. "
        f"Left out {plural(len(others), 'function')} and {plural(len(left_out), 'variant')}."
    )
