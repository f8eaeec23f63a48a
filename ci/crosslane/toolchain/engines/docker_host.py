"""Which Docker engine the user means, and a client for it."""

import functools
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
from docker.errors import DockerException

from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines.docker_link import LinkedClient, SshLink, TlsLink

_ANSWER_SECONDS = 60
_WORK_SECONDS = 600


@dataclass(frozen=True)
class DockerHost:
    address: str = "unix:///var/run/docker.sock"
    setting: str = ""  # what chose it; empty for the default
    certificates: Path | None = None  # a folder, if TLS is used
    verify: bool = True

    def link(self) -> SshLink | TlsLink | None:
        if self.address.startswith("ssh://"):
            return SshLink(self.address)
        if self.certificates and not self.address.startswith("unix://"):
            return TlsLink(self.address, self.certificates, verify=self.verify)
        return None


class NoDockerError(ToolchainError):
    def __init__(self, host: DockerHost, reason: str) -> None:
        self.host, self.reason = host, reason
        where = f"{host.address} ({host.setting})" if host.setting else host.address
        mend = f"Mend or unset {host.setting}" if host.setting else "Start one"
        super().__init__(
            f"No Docker engine answers at {where}: {reason}", f"{mend}, or use --engine rootfs."
        )


def docker_host() -> DockerHost:
    """DOCKER_HOST or else the current context, as the `docker` command would pick."""
    folder = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")
    if address := os.environ.get("DOCKER_HOST"):
        verify = bool(os.environ.get("DOCKER_TLS_VERIFY"))
        certificates = os.environ.get("DOCKER_CERT_PATH")
        is_tls = verify or certificates or os.environ.get("DOCKER_TLS")
        return DockerHost(
            address, "DOCKER_HOST", Path(certificates or folder) if is_tls else None, verify
        )
    name = os.environ.get("DOCKER_CONTEXT") or _current_context(folder)
    if name == "default":
        return DockerHost()
    setting, key = f"the Docker context '{name}'", hashlib.sha256(os.fsencode(name)).hexdigest()
    try:
        meta = json.loads((folder / "contexts/meta" / key / "meta.json").read_bytes())
        endpoint = meta["Endpoints"]["docker"]
        address, verify = str(endpoint["Host"]), not endpoint.get("SkipTLSVerify")
    except (OSError, ValueError, LookupError, TypeError) as error:
        reason = f"the context does not exist or cannot be read: {error}"
        raise NoDockerError(DockerHost(str(folder), setting), reason) from error
    tls = folder / "contexts/tls" / key / "docker"
    return DockerHost(address, setting, tls if tls.is_dir() or not verify else None, verify)


def _current_context(folder: Path) -> str:
    try:
        return str(json.loads((folder / "config.json").read_bytes())["currentContext"] or "default")
    except (OSError, ValueError, LookupError, TypeError):
        return "default"


@functools.cache
def docker_api() -> Any:
    host, link = docker_host(), None
    try:
        if link := host.link():
            api: Any = LinkedClient(link, _ANSWER_SECONDS)
        else:
            api = docker.APIClient(host.address, version="auto", timeout=_ANSWER_SECONDS)
    except (DockerException, OSError, ValueError) as error:
        raise NoDockerError(host, (link and link.trouble()) or _first_cause(error)) from error
    api.timeout = _WORK_SECONDS
    return api


def _first_cause(error: BaseException) -> str:
    """Without the layers that the SDK, requests and urllib3 wrap around it."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return str(getattr(getattr(error, "response", None), "text", "") or error).strip()


def docker_problem() -> NoDockerError | None:
    """Why no Docker engine answers; None if one does."""
    try:
        docker_api()
    except NoDockerError as error:
        return error
    return None
