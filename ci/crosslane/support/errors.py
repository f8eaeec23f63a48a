"""Every fatal error, each with its cause, the next step and an exit status."""

import difflib
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import PurePath

_FRAMES = 8


class Status(IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    BROKEN_ENVIRONMENT = 3
    INCOMPLETE = 4  # no fault was found, but too little was shown
    INTERRUPTED = 130


class FatalError(Exception):
    status = Status.BROKEN_ENVIRONMENT

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(f"{cause}\n{next_step}".rstrip())
        self.cause = cause
        self.next_step = next_step


class InputError(FatalError):
    """Bad usage, a bad file, or nothing selected."""

    status = Status.BAD_INPUT


class ToolchainError(FatalError):
    """An engine or a tool is missing or does not work."""


class BuildError(FatalError):
    """The subject does not compile. The cause holds the compiler's message."""


class UntriedError(BuildError):
    """The cause may lie in what crosslane has put in place of the real thing."""


class GuestError(FatalError):
    """The runner did not start, is not on the target's CPU, or the link to it was lost."""


class InternalError(FatalError):
    """An exception that nothing expected. Python would exit 1, as if a kernel had failed."""

    def __init__(self, error: BaseException) -> None:
        frames = traceback.extract_tb(error.__traceback__)[-_FRAMES:]
        places = (
            f"  in {one.name}, {'/'.join(PurePath(one.filename).parts[-3:])}:{one.lineno}"
            for one in reversed(frames)
        )
        super().__init__(
            "\n".join([f"internal error: {type(error).__name__}: {error}", *places]),
            "This is a fault in crosslane or its installation, and no verdict on your code. "
            "Please report it with these lines.",
        )


@contextmanager
def exiting_on_errors() -> Iterator[None]:
    """Around a whole program. It needs nothing that has to be installed."""
    try:
        yield
    except Exception as error:
        fatal = error if isinstance(error, FatalError) else InternalError(error)
        print(f"crosslane: {fatal}", file=sys.stderr)
        sys.exit(fatal.status)


def suggestion(word: str, choices: Iterable[str]) -> str:
    known = sorted(choices)
    close = difflib.get_close_matches(word[:100], known, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(known)}."
