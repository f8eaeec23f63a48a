"""Download Debian packages as an ordinary user.

scripts/environment.py loads this file by its path, so it needs the standard library only.
"""

import subprocess
from collections.abc import Sequence
from pathlib import Path


def download(
    packages: Sequence[str],
    scratch: Path,
    *,
    source: str = "",
    architecture: str = "",
    dependencies: bool = False,
) -> list[Path]:
    """The .deb files, or CalledProcessError. `source` is a line to use for the system's sources.

    With a deb-src line, they are the makers' own archives.
    """
    is_source = source.startswith("deb-src")
    for folder in "lists/partial", "archives/partial", "none":
        (scratch / folder).mkdir(parents=True)
    # Lists of its own: the system's may be absent or stale, and only root can update them.
    apt = ["apt-get", "--yes", "-oDebug::NoLocking=1", "-oAPT::Sandbox::User=root"]
    apt += [f"-oDir::Cache={scratch}", f"-oDir::State::Lists={scratch}/lists"]
    apt += ["-oAcquire::Languages=none"]
    if source:
        (scratch / "sources.list").write_text(f"{source}\n")
        apt += [f"-oDir::Etc::SourceList={scratch}/sources.list", "-oDir::State::status=/dev/null"]
        apt += [f"-oDir::Etc::SourceParts={scratch}/none"]
    if architecture:
        apt += [f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures::={architecture}"]
    # One unreachable third-party source fails the update, and need not stop the download.
    update = subprocess.run([*apt, "update"], capture_output=True, check=False)
    install = ["install", "--download-only", "--reinstall", "--no-install-recommends"]
    alone = ["source", "--download-only"] if is_source else ["download"]
    command = [*apt, *(install if dependencies else alone), *packages]
    done = subprocess.run(command, cwd=scratch / "archives", capture_output=True, check=False)
    done.stderr = update.stderr + done.stderr
    done.check_returncode()
    return sorted((scratch / "archives").glob("*.orig.tar.?z" if is_source else "*.deb"))


def unpack(packages: Sequence[Path], root: Path) -> None:
    for package in packages:
        root.mkdir(parents=True, exist_ok=True)
        command: list[str | Path] = ["tar", "--strip-components=1", "-xof", package, "-C", root]
        if package.suffix == ".deb":
            command = ["dpkg", "-x", package, root]
        subprocess.run(command, capture_output=True, check=True)
