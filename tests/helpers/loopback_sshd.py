"""A real sshd on loopback, which `ssh board` reaches."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from support import need


@dataclass
class LoopbackBoard:
    """Each connection gets an sshd of its own, behind a relay that can cut the link."""

    folder: Path
    listener: socket.socket
    cut_after: float = float("inf")  # bytes from the board
    connections: int = 0

    def serve(self, sshd):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self._session, args=(sshd, client), daemon=True).start()

    def _session(self, sshd, client):
        self.connections += 1
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        near, far = socket.socketpair()
        command = [sshd, "-i", "-f", self.folder / "sshd_config", "-E", self.folder / "log"]
        self.daemon = subprocess.Popen(command, stdin=far, stdout=far)
        far.close()
        upstream = threading.Thread(target=_relay, args=(client, near, float("inf")))
        with client, near:
            upstream.start()
            _relay(near, client, self.cut_after)
            upstream.join()

    @property
    def environment(self):
        return {"PATH": f"{self.folder}:{os.environ['PATH']}"}

    def configure(self, setting):
        with (self.folder / "sshd_config").open("a") as config:
            config.write(setting + "\n")

    @property
    def leftovers(self):
        return list((self.folder / "board tmp").iterdir())


def _relay(source, sink, budget):
    with suppress(OSError):
        while budget > 0 and (data := source.recv(65536)):
            sink.sendall(data)
            budget -= len(data)
    for end in source, sink:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


@contextmanager
def loopback_board(tmp_path):
    sshd, ssh = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin"), shutil.which("ssh")
    need(sshd and ssh, "OpenSSH's server and client")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    folder = tmp_path / "board"
    (folder / "board tmp").mkdir(parents=True)
    for key in "host", "user":
        subprocess.run(["ssh-keygen", "-qN", "", "-ted25519", "-f", folder / key], check=True)
    (folder / "sshd_config").write_text(
        f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\n"
        f'PasswordAuthentication no\nUsePAM no\nSetEnv "TMPDIR={folder}/board tmp"\n'
    )
    (folder / "known_hosts").write_text(f"board {(folder / 'host.pub').read_text()}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (folder / "config").write_text(
            f"Host board\nHostName 127.0.0.1\nPort {listener.getsockname()[1]}\n"
            f"User {getpass.getuser()}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
            f"HostKeyAlias board\nUserKnownHostsFile {folder}/known_hosts\nRequestTTY force\n"
        )
        # ssh finds its configuration through the password file, not through HOME.
        wrapped = shlex.join([ssh, "-F", str(folder / "config")])
        (folder / "ssh").write_text(f'#!/bin/sh\nexec {wrapped} "$@"\n')
        (folder / "ssh").chmod(0o755)
        made = LoopbackBoard(folder, listener)
        threading.Thread(target=made.serve, args=(sshd,), daemon=True).start()
        yield made
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
