"""A Docker engine behind TLS or ssh, made to look like one behind a local socket.

A command's input ends when its socket is closed for writing. The SDK's own TLS and ssh sockets
cannot do that, nor be read and written by two threads. One end of a socket pair can.
A link carries bytes between the other end and the engine, and tells why a connection broke.
"""

import select
import socket
import ssl
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import docker
import urllib3
from docker.transport import UnixHTTPAdapter

from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines.ssh import ssh_command

_T = TypeVar("_T")
_CHUNK = 2**16
_TLS_PORT = 2376
_CONNECT_SECONDS = 20


class SshLink:
    """Runs `docker system dial-stdio` there, as the `docker` command does."""

    def __init__(self, address: str) -> None:
        url = urlsplit(address)
        self._host = f"ssh://{url.netloc}"
        chosen = ["--host", f"unix://{url.path}"] if url.path.strip("/") else []
        self._dial = ["docker", *chosen, "system", "dial-stdio"]
        # A socket's path is limited to about 100 bytes, which a TMPDIR may exceed.
        self._scratch = tempfile.TemporaryDirectory(prefix="crosslane-", dir="/tmp")
        self._log = Path(self._scratch.name, "log")
        self._log.touch()

    def attach(self, end: socket.socket) -> None:
        options = "ControlMaster=auto", "ControlPersist=2", "ClearAllForwardings=yes"
        with end, self._log.open("a") as log:
            try:
                command = ssh_command(self._host, self._log.with_name("ssh"), options, self._dial)
            except ToolchainError as error:
                log.write(error.cause)
                return
            client = subprocess.Popen(command, stdin=end.fileno(), stdout=end.fileno(), stderr=log)
        threading.Thread(target=client.wait, daemon=True).start()

    def trouble(self) -> str:
        return self._log.read_text(errors="replace").strip()[-2000:]


class TlsLink:
    """`certificates` holds ca.pem, and cert.pem with key.pem if the engine asks for them."""

    def __init__(self, address: str, certificates: Path, *, verify: bool) -> None:
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        self._address = url.hostname or "localhost", url.port or _TLS_PORT
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._trouble = ""
        authority, own, key = (certificates / f"{name}.pem" for name in ("ca", "cert", "key"))
        try:
            if not verify:
                self._context.check_hostname, self._context.verify_mode = False, ssl.CERT_NONE
            elif authority.exists():
                self._context.load_verify_locations(authority)
            else:
                self._context.load_default_certs()
            if own.exists():
                self._context.load_cert_chain(own, key)
        except OSError as error:
            self._trouble = f"the certificates in {certificates} cannot be used: {error}"
        self._lacking = "".join(
            f"; {one} is missing" for one in (authority, own) if not one.exists()
        )

    def attach(self, end: socket.socket) -> None:
        try:
            plain = socket.create_connection(self._address, _CONNECT_SECONDS)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            tls = self._context.wrap_socket(plain, server_hostname=self._address[0])
        except OSError as error:
            self._note(error)
            end.close()
            return
        threading.Thread(target=self._carry, args=(end, _TlsStream(tls)), daemon=True).start()

    def _carry(self, end: socket.socket, engine: "_TlsStream") -> None:
        upward = threading.Thread(target=engine.send_from, args=(end,), daemon=True)
        with end, engine.tls:
            upward.start()
            try:
                while data := engine.receive():
                    end.sendall(data)
            except OSError as error:
                self._note(error)
            engine.shut(socket.SHUT_RDWR)
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            upward.join()

    def _note(self, error: OSError) -> None:
        self._trouble = self._trouble or f"{error}{self._lacking}"

    def trouble(self) -> str:
        return self._trouble


class _TlsStream:
    """OpenSSL serves one thread at a time, so the waiting is done outside it."""

    def __init__(self, tls: ssl.SSLSocket) -> None:
        self.tls = tls
        self._turn = threading.Lock()
        tls.setblocking(False)

    def _when_ready(self, step: Callable[[Any], _T], argument: object) -> _T:
        while True:
            try:
                with self._turn:
                    return step(argument)
            except ssl.SSLWantReadError:
                select.select([self.tls], [], [])
            except ssl.SSLWantWriteError:
                select.select([], [self.tls], [])

    def receive(self) -> bytes:
        return self._when_ready(self.tls.recv, _CHUNK)

    def send_from(self, source: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(_CHUNK):
                while data:
                    data = data[self._when_ready(self.tls.send, data) :]
        self.shut(socket.SHUT_WR)

    def shut(self, how: int) -> None:
        # Beneath TLS: SSLSocket.shutdown would stop decrypting what is still to come.
        with suppress(OSError):
            socket.socket.shutdown(self.tls, how)


class LinkedClient(docker.APIClient):
    def __init__(self, link: SshLink | TlsLink, timeout: int) -> None:
        class Connection(urllib3.connection.HTTPConnection):
            def connect(self) -> None:
                near, far = socket.socketpair()
                near.settimeout(timeout)
                link.attach(far)
                self.sock = near

        pool = urllib3.HTTPConnectionPool("localhost", maxsize=2)
        pool.ConnectionCls = Connection

        class Adapter(UnixHTTPAdapter):
            def get_connection(self, *_: Any, **__: Any) -> Any:
                return pool

        self._adapter = Adapter("")
        super().__init__("unix:///linked", version="auto", timeout=timeout)

    def get_adapter(self, url: str) -> Any:
        return self._adapter
