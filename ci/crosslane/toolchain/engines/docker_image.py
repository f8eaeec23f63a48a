"""Build the toolchain image from containers/."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from docker.errors import DockerException

from crosslane.arch import ARCHITECTURES
from crosslane.support.console import say
from crosslane.support.errors import ToolchainError
from crosslane.support.files import digest_of, locked
from crosslane.support.paths import cache_dir, containers_dir
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines.base import listed_packages
from crosslane.toolchain.engines.debian import mmdebstrap
from crosslane.toolchain.engines.docker_host import docker_api

BASE = "debian:trixie-slim"
HOME_MADE_BASE = "crosslane-base:trixie"


def _arguments(groups: Sequence[str]) -> dict[str, str]:
    emulators = (arch.qemu for arch in ARCHITECTURES.values())
    return {"PACKAGES": " ".join(listed_packages(groups)), "EMULATORS": " ".join(emulators)}


def image_tag(groups: Sequence[str]) -> str:
    recipe = digest_of([(containers_dir() / "Dockerfile").read_text(), _arguments(groups)])
    return f"crosslane:{recipe}-{groups[-1]}"


def existing_image(groups: Sequence[str]) -> str | None:
    tags = image_tag(("core", "llvm")), image_tag(groups)
    return next((tag for tag in tags if docker_api().images(tag)), None)


def ensure_image(groups: Sequence[str]) -> str:
    if tag := existing_image(groups):
        return tag
    with locked("docker-image"):
        return existing_image(groups) or _build(groups)


def _build(groups: Sequence[str]) -> str:
    tag = image_tag(groups)
    try:
        arguments = {"BASE": _base_image(), **_arguments(groups)}
        events = docker_api().build(
            path=str(containers_dir()),
            tag=tag,
            buildargs=arguments,
            network_mode="host",
            forcerm=True,
            decode=True,
        )
        _follow(events)
    except DockerException as error:
        raise ToolchainError(f"Docker could not build the toolchain image: {error}") from error
    return tag


def _follow(events: Iterable[dict[str, Any]]) -> None:
    log = ""
    steps = 0
    with progress_bar("Building the toolchain image (first use only)") as bar:
        for event in events:
            text = event.get("stream", "")
            log = (log + text)[-2000:]
            if "error" in event:
                raise ToolchainError(
                    f"The toolchain image did not build: {event['error']}\n{log}",
                    "Check the network and the free disk space, and run again.",
                )
            if planned := re.search(r"(\d+) newly installed", text):
                steps = 3 * int(planned[1])
                bar.move_to(0, steps)
            if steps:
                bar.advance(len(re.findall(r"^(Get:|Unpacking|Setting up)", text, re.M)))


def _base_image() -> str:
    api = docker_api()
    for tag in BASE, HOME_MADE_BASE:
        if api.images(tag):
            return tag
    try:
        with progress_bar(f"Pulling {BASE}"):
            api.pull(BASE)
        api.inspect_image(BASE)
    except DockerException as error:
        if not shutil.which("apt-get"):
            raise
        say(f"Could not pull {BASE}, so it is made from Debian's packages ({error})")
    else:
        return BASE
    with tempfile.TemporaryDirectory(dir=cache_dir()) as folder:
        archive = Path(folder) / "base.tar"
        mmdebstrap(["--variant=apt"], archive, "Making the base image")
        api.import_image_from_file(str(archive), *HOME_MADE_BASE.split(":"))
    return HOME_MADE_BASE
