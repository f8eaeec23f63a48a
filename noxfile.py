# /// script
# dependencies = ["nox>=2025.2.9", "pyyaml"]
# ///
"""`nox -s test-<target>` for each target of matrix.yaml, and the project's own checks."""

import os
import subprocess
import sys
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
sys.path[:0] = [str(ROOT / "ci"), str(ROOT / "scripts")]

from crosslane.support.errors import Status, exiting_on_errors  # noqa: E402
from environment import python  # noqa: E402

nox.options.default_venv_backend = "none"
nox.options.sessions = ["test"]
CHECKOUT = {"PYTHONPATH": str(ROOT / "ci")}


def crosslane_test(session: nox.Session, *targets: str) -> None:
    with exiting_on_errors():
        command = [python(), "-P", "-m", "crosslane", "test", *targets, *session.posargs]
        status = subprocess.call(command, cwd=session.invoked_from, env=os.environ | CHECKOUT)
    if status == Status.FAILED:
        session.error("a kernel failed")
    if status:
        sys.exit(status if status > 0 else Status.BROKEN_ENVIRONMENT)  # nox would make it 1


def add_target_session(target: str) -> None:
    def run(session: nox.Session) -> None:
        crosslane_test(session, target)

    run.__doc__ = f"Test the kernels on {target}."
    nox.session(name=f"test-{target}")(run)


with exiting_on_errors():
    from crosslane.config.matrix import load_matrix

    for name in load_matrix(ROOT / "matrix.yaml").targets:
        add_target_session(name)


@nox.session
def test(session: nox.Session) -> None:
    """Test the kernels on the default targets, with one joint report."""
    crosslane_test(session)


def run_tool(session: nox.Session, *arguments: str, extras: tuple[str, ...] = ("dev",)) -> None:
    interpreter = python(*extras)
    path = f"{Path(interpreter).parent}{os.pathsep}{os.environ['PATH']}"
    session.run(interpreter, *arguments, env=CHECKOUT | {"PATH": path})


PYTEST = "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup", "-ra"


@nox.session
def tests(session: nox.Session) -> None:
    """Test crosslane itself."""
    run_tool(session, *PYTEST, *session.posargs)


@nox.session
def full(session: nox.Session) -> None:
    """The slow acceptance runs. `-- --part 2/4` runs one of four parts."""
    run_tool(session, *PYTEST, "-m", "slow", *session.posargs, extras=("dev", "reference"))


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, mypy, import-linter and clang-format. `tests` compiles with -Werror."""
    run_tool(session, "-m", "ruff", "check", ".", "nox")
    run_tool(session, "-m", "ruff", "format", "--check", ".", "nox")
    run_tool(session, "-m", "mypy", "--strict")
    session.run(str(Path(python("dev")).with_name("lint-imports")), "--no-cache", env=CHECKOUT)
    sources = [
        str(path)
        for top in ("native", "tests", "benchmarks", "examples")
        for path in Path(top).rglob("*.[ch]")
    ]
    formatter = str(Path(python("dev")).with_name("clang-format"))
    session.run(formatter, "--dry-run", "--Werror", *sources, log=False)


@nox.session
def benchmarks(session: nox.Session) -> None:
    """Time crosslane on an idle machine: `-- [WORK ...]`. `-- --help` lists works and studies."""
    run_tool(session, "benchmarks/run.py", *session.posargs)
