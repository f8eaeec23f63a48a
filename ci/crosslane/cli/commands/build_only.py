"""crosslane test --build-only"""

import argparse

from more_itertools import map_reduce

from crosslane.cli.commands import options
from crosslane.config.matrix import Matrix
from crosslane.reports.terminal import print_table
from crosslane.subjects import fitting_targets
from crosslane.support.console import show
from crosslane.support.errors import BuildError, InputError, Status
from crosslane.support.words import plural
from crosslane.toolchain.cmake import needs_llvm
from crosslane.toolchain.engines import choose_engine
from crosslane.tools.build_check import check_builds

# Flags that ask for cases to be run, by their place in the arguments.
_IDLE = {
    "expression": "-k",
    "explore": "--explore",
    "gguf": "--gguf",
    "sanitize": "--sanitize",
    "baseline": "--baseline",
    "this_cpu": "--native",
    "ssh": "--ssh",
}


def run(arguments: argparse.Namespace, matrix: Matrix) -> Status:
    for name in (name for name in _IDLE if getattr(arguments, name)):
        raise InputError(f"{_IDLE[name]} has no effect with --build-only, which runs nothing")
    names = [arguments.compiler] if arguments.names_compiler else list(matrix.compilers)
    compilers = [matrix.compiler(name) for name in names]
    subject = options.subject_of(arguments)
    targets = matrix.select(arguments.targets)
    if not any(target.name in arguments.targets for target in targets):
        targets = fitting_targets(subject, targets)
    with choose_engine(arguments.engine, llvm=any(map(needs_llvm, compilers))) as engine:
        builds = list(check_builds(engine, subject, targets, compilers))

    broken = [build for build in builds if build.message]
    if arguments.verbose:
        for message, alike in map_reduce(broken, lambda build: build.message).items():
            show(", ".join(f"{build.target} with {build.compiler}" for build in alike), "bold")
            show(f"{message}\n")
    rows = [
        [name, one.compiler, "FAIL" if one.message else "builds", one.first_error]
        for name, of_target in map_reduce(builds, lambda build: build.target).items()
        for one in of_target
    ]
    rows = [[cell.replace(f"{subject.folder}/", "") for cell in row] for row in rows]
    print_table(["target", "compiler", "result", "first error"], rows, left=4)
    if not broken:
        show(f"\nBUILT: {plural(len(builds), 'build')}; no case was run", "bold green")
        return Status.PASSED
    show(f"\nFAIL: {len(broken)} of {plural(len(builds), 'build')} failed", "bold red")
    return BuildError.status
