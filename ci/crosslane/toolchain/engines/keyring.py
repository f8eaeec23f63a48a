"""The keys that sign Debian 13, for systems whose keyring is older than they are.

mmdebstrap checks Debian's signatures, and Ubuntu 22.04 lacks these keys. This is tested with the
keys of Debian 11 on Debian, and not on Ubuntu.
"""

import io
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from hashlib import sha1
from pathlib import Path

from crosslane.support.errors import ToolchainError
from crosslane.toolchain.engines import apt

FINGERPRINTS = frozenset(
    {
        "04B54C3CDCA79751B16BC6B5225629DF75B188BD",  # the archive
        "5E04A1E3223A19A20706E20F9904613D4CCE68C6",  # the security archive
        "41587F7DB8C774BCCF131416762F67A0B2C39DE4",  # the stable release
    }
)
_PUBLIC_KEY = 6
_PARTS_OF_A_KEY = 2, 13, 14  # a signature, a user id, and a subkey, which its key must have signed


def completed(keyring: bytes, mirror: str, suite: str) -> bytes:
    """The keyring, with the suite's keys added from the mirror if it lacks them.

    Nothing here can check that download's signature, so only the fingerprints above vouch for it.
    """
    if pinned_keys(keyring).keys() == FINGERPRINTS:
        return keyring
    keys: dict[str, bytes] = {}
    trouble = "its debian-archive-keyring package lacks them"
    try:
        for file in _offered_files(f"deb [trusted=yes] {mirror} {suite} main"):
            keys |= pinned_keys(file)
    except subprocess.CalledProcessError as error:
        trouble = error.stderr.decode(errors="replace").strip()
    if keys.keys() != FINGERPRINTS:
        raise ToolchainError(
            f"This system's Debian keyring lacks the keys of Debian {suite}, "
            f"and {mirror} did not supply them: {trouble}",
            "Install debian-archive-keyring 2025.1 or later, or use --engine docker.",
        )
    return keyring + b"".join(keys.values())


def _offered_files(source: str) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        (package,) = apt.download(["debian-archive-keyring"], Path(scratch), source=source)
        tar = subprocess.run(["dpkg", "--fsys-tarfile", package], capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(tar.stdout)) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield file.read()


def pinned_keys(keyring: bytes) -> dict[str, bytes]:
    """The keys that have one of the fingerprints, by it. Everything else is dropped."""
    keys, fingerprint = {}, ""
    for tag, header, body in _packets(keyring):
        if tag == _PUBLIC_KEY:
            fingerprint = sha1(b"\x99" + len(body).to_bytes(2) + body).hexdigest().upper()
            keys[fingerprint] = header + body
        elif tag in _PARTS_OF_A_KEY and fingerprint:
            keys[fingerprint] += header + body
    return {name: key for name, key in keys.items() if name in FINGERPRINTS}


def _packets(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """OpenPGP packets (RFC 9580, section 4.2), as long as they are whole and under 64 KiB."""
    stream = io.BytesIO(data)
    while len(header := stream.read(2)) == 2:
        first, size = header
        if first >> 6 == 2 and first & 3 < 2:
            header += stream.read(first & 3)
            tag, size = first >> 2 & 15, int.from_bytes(header[1:])
        elif first >> 6 == 3 and size < 224:
            tag = first & 63
            if size >= 192:
                header += stream.read(1)
                size = (size - 192 << 8) + header[-1] + 192
        else:
            return
        if len(body := stream.read(size)) < size:
            return
        yield tag, header, body
