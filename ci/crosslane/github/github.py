"""Talk to the job's runner: outputs, annotations, the step summary and the log."""

import os
import re
import secrets
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from crosslane.reports import markdown
from crosslane.support.console import printable
from crosslane.support.errors import Status

MAX_SUMMARY_BYTES = 2**20  # GitHub drops a step's summary if it is larger
_MAX_MESSAGE = 4000
_CUT = "**This summary is cut short. The artifact has all of it.**\n\n"


def set_outputs(**values: object) -> None:
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        for name, value in values.items():
            end = secrets.token_hex(16)
            file.write(f"{name.replace('_', '-')}<<{end}\n{value}\n{end}\n")


def annotation(level: str, message: str, **properties: str) -> str:
    def escape(text: str, special: str) -> str:
        return re.sub(f"[{special}]", lambda found: f"%{ord(found[0]):02X}", printable(text))

    fields = ",".join(name + "=" + escape(value, "%\n:,") for name, value in properties.items())
    return f"::{level} {fields}::" + escape(message[:_MAX_MESSAGE], "%\n")


def report_error(title: str, message: str) -> None:
    print(annotation("error", message, title=title), flush=True)
    add_summary(f"## ERROR: {markdown.text(title)}\n\n{markdown.code_block(message)}\n")


def add_summary(text: str, reserve: int = 0) -> None:
    """`reserve` bytes stay free for what the step adds later."""
    path = Path(os.environ["GITHUB_STEP_SUMMARY"])
    used = path.stat().st_size if path.exists() else 0
    with path.open("a", encoding="utf-8") as file:
        file.write(shorten(text + "\n", MAX_SUMMARY_BYTES - used - reserve))


def shorten(text: str, limit: int) -> str:
    """Markdown of at most `limit` bytes, cut between blocks so that quoted text stays quoted."""
    content = text.encode()
    if len(content) <= limit:
        return text
    fence, position, end = b"", 0, 0
    for line in content[: max(limit - len(_CUT), 0)].splitlines(keepends=True):
        position += len(line)
        if fence:
            fence = b"" if line.strip() == fence else fence
        elif opening := re.match(b"`{3,}", line):
            fence = opening[0]
        elif line == b"\n":
            end = position
    return _CUT + content[:end].decode() if limit >= len(_CUT) else ""


def run_crosslane(arguments: Sequence[str]) -> tuple[int, str]:
    """The exit status and the end of the output, in which the runner obeys no command."""
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    print(printable(" ".join(["crosslane", *arguments])), flush=True)
    ending: deque[str] = deque(maxlen=20)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "crosslane", *arguments],  # -P: no module from the checkout
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            ending.append(line.rstrip("\n"))
            print(ending[-1], flush=True)
    print(f"::{resume}::", flush=True)
    status = process.returncode if process.returncode >= 0 else Status.BROKEN_ENVIRONMENT  # killed
    return status, "\n".join(ending)[-_MAX_MESSAGE:]
