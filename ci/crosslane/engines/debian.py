"""Fetch Debian packages as an ordinary user, installing nothing system-wide."""

import os
import re
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from crosslane.engines.pipes import LocalProcess
from crosslane.errors import ToolchainError
from crosslane.files import lock_file, locked
from crosslane.paths import cache_dir
from crosslane.progress import progress_bar

SUITE = "trixie"
# Held by mmdebstrap and its children, which can outlive a crosslane that was killed.
DOWNLOAD_LOCK = "download"
_KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"
_RETRY = "Check the network and the free disk space, and run again."


def find_tool(relative: str) -> Path | None:
    """A file of mmdebstrap, bubblewrap or Debian's keyring: the system's, or an unpacked one."""
    places = Path("/") / relative, cache_dir() / "tools" / relative
    return next((place for place in places if place.exists()), None)


def _tool(relative: str) -> Path:
    with locked("tools"):
        if not find_tool(relative):
            _unpack_tools(cache_dir() / "tools")
    return find_tool(relative) or cache_dir() / "tools" / relative


def bubblewrap() -> str:
    return shutil.which("bwrap") or str(find_tool("usr/bin/bwrap") or _tool("usr/bin/bwrap"))


def _unpack_tools(destination: Path) -> None:
    if not shutil.which("apt-get"):
        raise ToolchainError(
            "The rootfs engine needs apt-get, which Debian and Ubuntu have.",
            "Start Docker or Podman, and use --engine docker.",
        )
    scratch = destination.with_suffix(".partial")
    shutil.rmtree(scratch, ignore_errors=True)
    for folder in "lists/partial", "archives/partial":
        (scratch / folder).mkdir(parents=True)
    # Lists of its own: the system's may be absent or stale, and only root can update them.
    apt = ["apt-get", "--yes", "-oDebug::NoLocking=1", f"-oDir::Cache={scratch}"]
    apt += [f"-oDir::State::Lists={scratch / 'lists'}", "-oAPT::Sandbox::User=root"]
    download = ["install", "--download-only", "--reinstall", "--no-install-recommends"]
    with progress_bar("Fetching mmdebstrap and bubblewrap"):
        # One unreachable third-party source fails the update, and need not stop the download.
        subprocess.run([*apt, "update"], capture_output=True, check=False)
        _call([*apt, *download, "mmdebstrap", "bubblewrap", "debian-archive-keyring"])
        for package in (scratch / "archives").glob("*.deb"):
            _call(["dpkg", "-x", str(package), str(scratch / "root")])
    shutil.rmtree(destination, ignore_errors=True)
    (scratch / "root").rename(destination)
    shutil.rmtree(scratch)


def _call(argv: Sequence[str]) -> None:
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise ToolchainError(f"`{argv[0]}` failed: {done.stderr.strip()}", _RETRY)


def mmdebstrap(options: Sequence[str], destination: Path, title: str) -> None:
    """Lay down a Debian system. CROSSLANE_DEBIAN_MIRROR replaces mmdebstrap's default mirror."""
    program, keyring = _tool("usr/bin/mmdebstrap"), _tool(_KEYRING)
    tools = cache_dir() / "tools"
    # mmdebstrap writes paths into apt's configuration unquoted, so it gets plain ones.
    with tempfile.TemporaryDirectory() as plain, tempfile.TemporaryFile() as errors:
        Path(plain).chmod(0o755)
        shutil.copy(keyring, plain)
        (Path(plain) / "tools").symlink_to(tools)
        unpacked = Path(plain) / "tools"
        perl = [*unpacked.glob("usr/share/perl/*"), *unpacked.glob("usr/lib/*/perl/*")]
        mirror = os.environ.get("CROSSLANE_DEBIAN_MIRROR", "").split()
        command = [
            *("flock", str(lock_file(DOWNLOAD_LOCK))),
            *("env", "LC_ALL=C", f"PATH={os.environ['PATH']}:/usr/sbin:/sbin:{unpacked}/usr/bin"),
            f"PERL5LIB={':'.join(map(str, perl))}",
            *("perl", str(program), "--verbose", "--logfile=/dev/stdout", *options),
            *(f"--keyring={plain}/{keyring.name}", "--aptopt=Acquire::Retries 3"),
            *(SUITE, str(destination), *mirror),
        ]
        with LocalProcess(command, errors) as process:
            process.close_input()
            log = _follow(process, title)
            if process.wait():
                errors.seek(0)
                log += errors.read().decode(errors="replace")
                raise ToolchainError(f"mmdebstrap could not fetch Debian {SUITE}:\n{log}", _RETRY)


def _follow(process: LocalProcess, title: str) -> str:
    """Move a bar with apt's downloads; return the log's end."""
    log: deque[str] = deque(maxlen=15)
    packages = 0
    with progress_bar(title) as bar:
        for line in (raw.decode(errors="replace") for raw in process.stdout):
            log.append(line)
            if planned := re.search(r"(\d+) newly installed", line):
                packages = int(planned[1])
            elif packages and (fetched := re.match(r"Get:(\d+)", line)):
                bar.move_to(int(fetched[1]), 1.5 * packages)
    return "".join(log)
