"""Debian packages that only some targets need. An addition gets a folder of its own."""

from dataclasses import dataclass

from crosslane.arch import ARCHITECTURES, Arch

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
    package: str  # or several, with spaces. What they depend on is not fetched
    kept: str  # the path in it that is needed; empty for a source package
    suite: str = SUITE
    architecture: str = ""  # Debian's name, if it is not the machine's

    @property
    def folder(self) -> str:
        return f"/usr/local/{self.name}"

    def source_line(self, keyring: object, mirror: str) -> str:
        """For apt."""
        settings = f"signed-by={keyring}"
        if self.architecture:
            settings += f" arch={self.architecture}"
        return f"deb{'' if self.kept else '-src'} [{settings}] {mirror} {self.suite} main"


@dataclass(frozen=True)
class Tools:
    """Programs that some builds need. They are installed in place, with what they depend on."""

    name: str
    packages: tuple[str, ...]

    @property
    def title(self) -> str:
        return ", ".join(self.packages)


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
    "kb", "Debian's build of KleidiAI", "libkleidiai-dev", "usr", "sid", "arm64"
)
ADDITIONS = SIMDE, NEWER_QEMU, KLEIDIAI, BUILT_KLEIDIAI
NASM = Tools("nasm", ("nasm",))
MESON = Tools("meson", ("meson", "pkgconf"))
Part = Arch | Addition | Tools
