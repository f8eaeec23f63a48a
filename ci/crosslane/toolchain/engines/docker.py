"""The toolchain as a Docker image. Each container starts afresh from it."""

import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import DockerException

from crosslane.support.errors import ToolchainError
from crosslane.support.files import digest
from crosslane.support.paths import cache_dir
from crosslane.toolchain.engines.additions import Part
from crosslane.toolchain.engines.base import WORK, Engine, finish, package_groups
from crosslane.toolchain.engines.docker_host import docker_api, docker_problem
from crosslane.toolchain.engines.docker_image import (
    ensure_image,
    existing_image,
    has_part,
    image_with,
)
from crosslane.toolchain.engines.docker_process import raw_socket
from crosslane.toolchain.engines.process import Launch

LABEL = "crosslane"


class DockerEngine(Engine):
    name = "docker"

    def _start(self) -> None:
        self.image = ensure_image(self.groups)
        self._build_container: str | None = None
        self._starting = threading.Lock()
        self._staged: set[str] = set()
        self._sandbox = self._new_sandbox()

    def _new_sandbox(self) -> str:
        return self._container(
            read_only=True, tmpfs={"/tmp": "exec"}, cap_drop=["ALL"], pids_limit=4096
        )

    @classmethod
    def is_fetched(cls, part: Part | None = None, *, llvm: bool = False) -> bool:
        image = None if docker_problem() else existing_image(package_groups(llvm=llvm))
        return image is not None and (part is None or has_part(image, part))

    def _add(self, part: Part) -> None:
        """Later commands run in new containers. Those that are running end in the old ones."""
        if has_part(self.image, part):
            return
        self.image = image_with(self.image, part)
        sandbox = self._new_sandbox()
        with self._starting:
            if self._staged:
                files = finish(self.sandbox(["tar", "-c", *self._staged])).stdout
                finish(Launch(["tar", "-x", "-C", "/"], sandbox), stdin=files)
            self._sandbox, self._build_container = sandbox, None

    def _container(self, **limits: Any) -> str:
        """A container that ends when this process does, even by SIGKILL: its input closes."""
        api = docker_api()
        try:
            host_config = api.create_host_config(
                auto_remove=True, network_mode="none", security_opt=["no-new-privileges"], **limits
            )
            container: str = api.create_container(
                self.image, ["cat"], stdin_open=True, labels=[LABEL], host_config=host_config
            )["Id"]
            self._cleanup.callback(_remove, container)
            lifeline = api.attach_socket(container, params={"stdin": 1, "stream": 1})
            self._cleanup.callback(_cut, lifeline)
            api.start(container)
        except (DockerException, OSError) as error:
            raise ToolchainError(f"Docker could not start a container: {error}") from error
        return container

    def remedy(self) -> str:
        return "Remove the `crosslane` images (`docker image rm`); the next run builds one again."

    def workspace(self, argv: Sequence[str]) -> Launch:
        with self._starting:
            if self._build_container is None:
                # One volume for each cache, whose locks guard it.
                volume = f"crosslane-{digest(bytes(cache_dir()))}"
                self._build_container = self._container(binds=[f"{volume}:{WORK}"])
        return Launch(argv, self._build_container)

    def sandbox(self, argv: Sequence[str]) -> Launch:
        return Launch(argv, self._sandbox)

    def stage(self, file: Path) -> str:
        content = file.read_bytes()
        staged = f"/tmp/{digest(content)}/{file.name}"
        with self._starting:
            if staged not in self._staged:
                copy = finish(self.sandbox(["install", "-D", "/dev/stdin", staged]), stdin=content)
                if copy.status:
                    raise ToolchainError(f"Could not copy {file} into the container: {copy.log}")
                self._staged.add(staged)
        return staged


def _cut(lifeline: Any) -> None:
    with suppress(OSError):
        raw_socket(lifeline).shutdown(socket.SHUT_RDWR)
    lifeline.close()


def _remove(container: str) -> None:
    with suppress(DockerException, OSError):  # it may have removed itself
        docker_api().remove_container(container, force=True)
