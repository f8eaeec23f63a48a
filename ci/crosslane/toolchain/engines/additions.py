"""Debian packages that only some targets need. Each is unpacked in a folder of its own."""

from dataclasses import dataclass

from crosslane.arch import ARCHITECTURES

SUITE = "trixie"
QEMU_VERSION = 10  # of that suite
VERSION_FILE = "version"
[_NEWER_ARCH] = (
    arch
    for arch in ARCHITECTURES.values()
    if any(feature.first_qemu > QEMU_VERSION for feature in arch.features)
)


@dataclass(frozen=True)
class Addition:
    name: str  # short, since it goes into the tag of an image
    title: str
    package: str  # it must depend on nothing
    kept: str  # the path in it that is needed; empty for a source package
    suite: str = SUITE
    architecture: str = ""  # Debian's name, if it is not the machine's

    @property
    def folder(self) -> str:
        return f"/usr/local/{self.name}"

    def source_line(self, keyring: object, mirror: str) -> str:
        """For apt."""
        settings = f"signed-by={keyring}" + f" arch={self.architecture}" * bool(self.architecture)
        return f"deb{'' if self.kept else '-src'} [{settings}] {mirror} {self.suite} main"


@dataclass(frozen=True)
class Added:
    path: str  # in the engine, of what was kept
    version: str


SIMDE = Addition("simde", "SIMDe", "libsimde-dev", "usr/include/simde")
NEWER_QEMU = Addition(
    "qemu", "a newer QEMU", "qemu-user", f"usr/bin/{_NEWER_ARCH.qemu}", f"{SUITE}-backports"
)
KLEIDIAI = Addition("kai", "Debian's source of KleidiAI", "kleidiai", "", "sid")
BUILT_KLEIDIAI = Addition(
    "kb", "Debian's build of KleidiAI", "libkleidiai-dev:arm64", "usr", "sid", "arm64"
)
ADDITIONS = SIMDE, NEWER_QEMU, KLEIDIAI, BUILT_KLEIDIAI
