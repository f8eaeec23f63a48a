"""Build the toolchain image from containers/."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from docker.errors import DockerException

from crosslane.arch import ARCHITECTURES, Arch
from crosslane.support.console import say
from crosslane.support.errors import ToolchainError
from crosslane.support.files import digest_of, locked
from crosslane.support.paths import cache_dir, containers_dir
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines.additions import Addition, Part, Tools
from crosslane.toolchain.engines.base import core_architectures, listed_packages
from crosslane.toolchain.engines.debian import KEYRING, mirror, mmdebstrap
from crosslane.toolchain.engines.docker_host import docker_api

BASE = "debian:trixie-slim"
HOME_MADE_BASE = "crosslane-base:trixie"
_LONGEST_TAG = len("crosslane:") + 128


def _arguments(groups: Sequence[str], architectures: Iterable[Arch]) -> dict[str, str]:
    emulators = (arch.qemu for arch in architectures)
    return {"PACKAGES": " ".join(listed_packages(groups)), "EMULATORS": " ".join(emulators)}


def image_tag(groups: Sequence[str]) -> str:
    """A new architecture's record outdates no image."""
    arguments = _arguments(groups, core_architectures())
    recipe = digest_of([(containers_dir() / "Dockerfile").read_text(), arguments])
    return f"crosslane:{recipe}-{groups[-1]}"


def existing_image(groups: Sequence[str]) -> str | None:
    return _widest(image_tag(("core", "llvm"))) or _widest(image_tag(groups))


def _widest(tag: str) -> str | None:
    """Each added part is one more layer, and one more suffix of the tag."""
    tags = [name for image in docker_api().images("crosslane") for name in image["RepoTags"] or ()]
    # Podman puts a registry's name in front.
    own = (name.rpartition("/")[2] for name in tags)
    return max((name for name in own if f"{name}.".startswith(f"{tag}.")), key=len, default=None)


def has_part(image: str, part: Part) -> bool:
    return part in core_architectures() or _suffix(part) in image.split(".")


def _suffix(part: Part) -> str:
    recipe = repr(part) if isinstance(part, Addition) else part.packages
    return f"{part.name}-{digest_of(recipe)[:4]}"


def image_with(image: str, part: Part) -> str:
    """An image that has all that this one has, and that part."""
    with locked("docker-image"):
        image = _widest(image) or image
        if has_part(image, part):
            return image
        if isinstance(part, Addition):
            source = part.source_line(f"/{KEYRING}", mirror())
            file, what = "addition.Dockerfile", part.title
            arguments = {"SOURCE": source, "PACKAGE": part.package, "KEPT": part.kept}
            arguments |= {"FOLDER": part.folder, "ARCHITECTURE": part.architecture}
        elif isinstance(part, Tools):
            file, what = "architecture.Dockerfile", part.title
            arguments = {"PACKAGES": " ".join(part.packages), "EMULATOR": "sh"}
        else:
            file, what = "architecture.Dockerfile", f"the compiler for {part}"
            arguments = {"PACKAGES": " ".join(part.packages), "EMULATOR": part.qemu}
        if len(tag := f"{image}.{_suffix(part)}") > _LONGEST_TAG:
            raise ToolchainError(
                f"The image {image} has too many additions to take {what}",
                "Remove the images named crosslane. The next run makes one with what it needs.",
            )
        title = f"Adding {what} to the image (first use only)"
        return _build(file, tag, {"BASE": image, **arguments}, title)


def ensure_image(groups: Sequence[str]) -> str:
    if tag := existing_image(groups):
        return tag
    with locked("docker-image"):
        if tag := existing_image(groups):
            return tag
        arguments = _arguments(groups, ARCHITECTURES.values())
        title = "Building the toolchain image (first use only)"
        return _build("Dockerfile", image_tag(groups), arguments, title)


def _build(dockerfile: str, tag: str, arguments: dict[str, str], title: str) -> str:
    try:
        events = docker_api().build(
            path=str(containers_dir()),
            dockerfile=dockerfile,
            tag=tag,
            buildargs=arguments if "BASE" in arguments else {"BASE": _base_image(), **arguments},
            network_mode="host",
            forcerm=True,
            decode=True,
        )
        _follow(events, title)
    except DockerException as error:
        raise ToolchainError(f"Docker could not build the toolchain image: {error}") from error
    return tag


def _follow(events: Iterable[dict[str, Any]], title: str) -> None:
    log = ""
    steps = 0
    with progress_bar(title) as bar:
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
