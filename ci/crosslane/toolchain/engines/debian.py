"""Fetch Debian packages as an ordinary user, installing nothing system-wide."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from crosslane.support.console import say
from crosslane.support.errors import ToolchainError
from crosslane.support.files import lock_file, locked, write_whole
from crosslane.support.paths import cache_dir
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines import apt
from crosslane.toolchain.engines.additions import SUITE, VERSION_FILE, Addition
from crosslane.toolchain.engines.base import Finished, finish
from crosslane.toolchain.engines.inventory import damage, take_inventory
from crosslane.toolchain.engines.keyring import completed
from crosslane.toolchain.engines.process import Launch

# Held by mmdebstrap and its children, which can outlive a crosslane that was killed.
DOWNLOAD_LOCK = "download"
DEFAULT_MIRROR = "http://deb.debian.org/debian"
KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"
_MMDEBSTRAP = "usr/bin/mmdebstrap"
_RETRY = "Check the network and the free disk space, and run again."


def find_tool(relative: str) -> Path | None:
    """A file of mmdebstrap, bubblewrap or Debian's keyring: the system's, or an unpacked one."""
    places = Path("/") / relative, cache_dir() / "tools" / relative
    return next((place for place in places if place.exists()), None)


def _tool(relative: str) -> Path:
    tools = cache_dir() / "tools"
    if (Path("/") / relative).exists():
        return Path("/") / relative
    with locked("tools"):
        fault = damage(tools) if tools.is_dir() else None
        if fault:
            say(f"{tools} is damaged: {fault}")
        if fault or not (tools / relative).exists():
            _unpack_tools(tools)
    return tools / relative


def bubblewrap() -> str:
    return shutil.which("bwrap") or str(_tool("usr/bin/bwrap"))


def _unpack_tools(destination: Path) -> None:
    if not shutil.which("apt-get"):
        raise ToolchainError(
            "The rootfs engine needs apt-get, which Debian and Ubuntu have.",
            "Start Docker or Podman, and use --engine docker.",
        )
    scratch = destination.with_suffix(".partial")
    shutil.rmtree(scratch, ignore_errors=True)
    packages = "mmdebstrap", "bubblewrap", "debian-archive-keyring"
    try:
        with progress_bar("Fetching mmdebstrap and bubblewrap"):
            apt.unpack(apt.download(packages, scratch, dependencies=True), scratch / "root")
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip()
        raise ToolchainError(f"`{error.cmd[0]}` failed: {said}", _RETRY) from error
    install(scratch / "root", destination)
    shutil.rmtree(scratch)


def install(unpacked: Path, destination: Path) -> None:
    """Put a whole folder in place. What was there moves beside `unpacked`."""
    take_inventory(unpacked)
    if os.path.lexists(destination):
        destination.rename(unpacked.with_name("replaced"))
    unpacked.rename(destination)


def _mirrors() -> list[str]:
    return os.environ.get("CROSSLANE_DEBIAN_MIRROR", "").split()


def mirror() -> str:
    return (*_mirrors(), DEFAULT_MIRROR)[0]


def _write_keyring(folder: Path) -> Path:
    """apt reads it as another user."""
    folder.chmod(0o755)
    write_whole(folder / "keyring.gpg", completed(_tool(KEYRING).read_bytes(), mirror(), SUITE))
    (folder / "keyring.gpg").chmod(0o644)
    return folder / "keyring.gpg"


def unpack_addition(part: Addition, root: Path, title: str) -> None:
    """apt checks it against the keys that vouch for the rest of the toolchain."""
    folder, kept = root / part.folder.lstrip("/"), part.kept or "source"
    with tempfile.TemporaryDirectory() as name, progress_bar(title):
        scratch = Path(name)
        source = part.source_line(_write_keyring(scratch), mirror())
        try:
            names = part.package.split()
            archives = apt.download(
                names, scratch / "apt", source=source, architecture=part.architecture
            )
            apt.unpack(archives, scratch / ("root" if part.kept else "root/source"))
        except subprocess.CalledProcessError as error:
            said = error.stderr.decode(errors="replace").strip()
            raise ToolchainError(f"apt could not fetch {part.title}: {said}", _RETRY) from error
        (folder / kept).parent.mkdir(parents=True)
        shutil.move(scratch / "root" / kept, folder / kept)
    versions = (unquote(one.name.split("_")[1]).partition(".orig")[0] for one in archives)
    (folder / VERSION_FILE).write_text("\n".join(versions))


def mmdebstrap(options: Sequence[str], destination: Path, title: str) -> None:
    """Lay down a Debian system. CROSSLANE_DEBIAN_MIRROR replaces mmdebstrap's default mirror."""
    program, tools = _tool(_MMDEBSTRAP), cache_dir() / "tools"
    # mmdebstrap writes paths into apt's configuration unquoted, so it gets plain ones.
    with tempfile.TemporaryDirectory() as plain:
        keyring = _write_keyring(Path(plain))
        unpacked = Path(plain, "tools")
        unpacked.symlink_to(tools)
        perl = [*unpacked.glob("usr/share/perl/*"), *unpacked.glob("usr/lib/*/perl/*")]
        command = [
            *("flock", str(lock_file(DOWNLOAD_LOCK))),
            *("env", "LC_ALL=C", f"PATH={os.environ['PATH']}:/usr/sbin:/sbin:{unpacked}/usr/bin"),
            f"PERL5LIB={':'.join(map(str, perl))}",
            *("perl", str(program), "--verbose", "--logfile=/dev/stdout", *options),
            *(f"--keyring={keyring}", "--aptopt=Acquire::Retries 3"),
            *(SUITE, str(destination), *_mirrors()),
        ]
        finished = _run_with_bar(command, title)
    if finished.status:
        log = "".join(finished.text.splitlines(keepends=True)[-15:]) + finished.stderr
        raise ToolchainError(f"mmdebstrap could not fetch Debian {SUITE}:\n{log}", _RETRY)


def _run_with_bar(command: Sequence[str], title: str) -> Finished:
    packages = 0

    def follow_downloads(line: str) -> None:
        nonlocal packages
        if planned := re.search(r"(\d+) newly installed", line):
            packages = int(planned[1])
        elif packages and (fetched := re.match(r"Get:(\d+)", line)):
            bar.move_to(int(fetched[1]), 1.5 * packages)

    with progress_bar(title) as bar:
        return finish(Launch(command), on_line=follow_downloads)
