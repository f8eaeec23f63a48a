"""What a functions file takes from Debian: tools to build with, and libraries for a target."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from crosslane.config.matrix import Target
from crosslane.config.yaml_file import Value
from crosslane.subjects.declared.cmake import uses_nasm
from crosslane.subjects.declared.generated import Generator
from crosslane.support.errors import ToolchainError, UntriedError
from crosslane.support.files import digest_of
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.additions import MESON, NASM, Addition, Tools


def fetch_outside(generator: Generator, engine: Engine, target: Target) -> dict[str, str]:
    """Returns the options that tell CMake of them."""
    file, arch, options = generator.file, target.arch, {}
    if arch.has_nasm and uses_nasm(generator):
        engine.provide_tools(NASM)
        options["NASM_VERSION"] = digest_of(engine.version("nasm"))
    if file.project and file.project.system == "meson":
        engine.provide_tools(MESON)
        options["MESON_VERSION"] = engine.version("meson")
    if names := sorted(one.text() for one in file.tools):
        with _blaming_unknown(file.tools):
            engine.provide_tools(Tools(f"t{digest_of(names)[:5]}", tuple(names)))
        options["TOOLS"] = ";".join(names)
    if names := sorted(one.text() for one in file.packages):
        if not arch.debian:
            raise UntriedError(f"Debian 13 has no packages for {arch}")
        name, title = f"p{digest_of([names, arch.debian])[:5]}", f"{', '.join(names)} for {arch}"
        with _blaming_unknown(file.packages):
            added = engine.addition(
                Addition(name, title, " ".join(names), "usr", architecture=arch.debian)
            )
        options |= {"PACKAGES": added.path, "TRIPLE": arch.triple}
        options["PACKAGES_VERSION"] = f"v{digest_of(added.version)}"
    return options


@contextmanager
def _blaming_unknown(packages: Sequence[Value]) -> Iterator[None]:
    try:
        yield
    except ToolchainError as error:
        for one in packages:
            if re.search(rf"(?m)Unable to locate package {re.escape(one.text())}$", error.cause):
                one.refuse(f"Debian 13 has no package '{one.text()}'")
        raise
