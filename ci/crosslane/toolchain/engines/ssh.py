"""The command line of the user's own ssh, which reads the user's own configuration."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from crosslane.support.errors import ToolchainError

# A silent link must count as lost before a guest takes the silence for a hang.
_OPTIONS = (
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ConnectTimeout=20",
    "RemoteCommand=none",
    "RequestTTY=no",
)


def ssh_command(host: str, socket: Path, options: Sequence[str], argv: Sequence[str]) -> list[str]:
    """Commands with the same `socket` share one login."""
    if not shutil.which("ssh"):
        raise ToolchainError("`ssh` is not on PATH", "Install an OpenSSH client.")
    flags = [f"-o{option}" for option in (*options, *_OPTIONS)]
    return ["ssh", "-S", str(socket), *flags, "--", host, shlex.join(argv)]
