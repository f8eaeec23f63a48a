"""Standard streams that cannot fail: a closed pipe or a full log costs no work and no status."""

import io
import os
import sys
from contextlib import suppress
from typing import Any, TextIO


class _Forgiving(io.FileIO):
    """After the first error, it drops what it is given."""

    _is_lost = False

    def write(self, data: Any) -> int:
        try:
            return len(data) if self._is_lost else super().write(data)
        except OSError as error:
            self._is_lost = True
            if not isinstance(error, BrokenPipeError):  # a reader may well have seen enough
                with suppress(OSError):
                    os.write(2, f"crosslane: the output is cut short: {error.strerror}\n".encode())
            return len(data)


def _forgiving(descriptor: int, stream: TextIO | None) -> TextIO:
    raw = io.BufferedWriter(_Forgiving(descriptor, "w", closefd=False))
    encoding = stream.encoding if stream else "utf-8"
    return io.TextIOWrapper(raw, encoding, errors="backslashreplace", line_buffering=True)


def guard_streams() -> None:
    # A closed stream's number would go to the next file opened, and so would all its output.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if sys.stdout is sys.__stdout__:
        sys.stdout = _forgiving(1, sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _forgiving(2, sys.stderr)
