"""Arm's KleidiAI, which a ggml tree's build would download."""

import functools
import gzip
import hashlib
import os
import re
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from typing import NamedTuple

from crosslane.support.console import say
from crosslane.support.errors import ToolchainError
from crosslane.support.files import locked
from crosslane.support.vocabulary import SUBSTITUTE
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.additions import BUILT_KLEIDIAI, KLEIDIAI

OPTION = "GGML_CPU_KLEIDIAI"
MIRROR = "CROSSLANE_KLEIDIAI_MIRROR"
BUILT = "KLEIDIAI_BUILT"
KERNELS = "mul_mat_kleidiai/", "mul_mat/f16"  # it takes f16 weights from any buffer
_HOME = "https://github.com/ARM-software/kleidiai"
_SCRIPT = "ggml/src/ggml-cpu/CMakeLists.txt"
_MOST_BYTES = 2**27
_SECONDS = 30
_UNPACK = 'rm -rf "$0.new" && mkdir -p "$0.new" && tar --strip-components=1 -xof - -C "$0.new" '
_UNPACK += '&& mv "$0.new" "$0"'


class Pin(NamedTuple):
    version: str
    path: str  # below the project's home. A change must not send a review to another address
    algorithm: str
    checksum: str


def is_used(options: Mapping[str, str]) -> bool:
    return options.get(OPTION, "").upper() in ("ON", "1", "TRUE", "YES")


def pin_of(files: Mapping[str, bytes]) -> Pin | None:
    text = files.get(_SCRIPT, b"").decode("latin-1")
    settings = dict(re.findall(r'set\s*\(\s*(KLEIDIAI_\w+)\s+"([^"]*)"', text))
    if not (tag := settings.get("KLEIDIAI_COMMIT_TAG")):
        return None
    address = settings.get("KLEIDIAI_DOWNLOAD_URL", "").replace("${KLEIDIAI_COMMIT_TAG}", tag)
    path = re.fullmatch(rf"{re.escape(_HOME)}((/\w[\w.-]*)+)", address)
    check = re.search(r'KLEIDIAI_\w*(MD5|SHA256)\s+"(\w+)"', text)
    algorithm, checksum = (check[1].lower(), check[2].lower()) if check else ("", "")
    return Pin(tag.removeprefix("v"), path[1] if path else "", algorithm, checksum)


def options(engine: Engine, files: Mapping[str, bytes]) -> dict[str, str]:
    """For native/runner/ggml/kleidiai.cmake. A tree without that backend needs none."""
    pin = pin_of(files)
    return _options(engine, pin) if pin else {}


@functools.cache
def _options(engine: Engine, pin: Pin) -> dict[str, str]:
    if folder := _pinned_source(engine, pin):
        return {"KLEIDIAI_SOURCE": folder, "KLEIDIAI_VERSION": pin.version}
    has_source, has_built = (engine.is_fetched(one) for one in (KLEIDIAI, BUILT_KLEIDIAI))
    try:
        part = BUILT_KLEIDIAI if has_built and not has_source else KLEIDIAI
        added = engine.addition(part)
    except ToolchainError:
        added = engine.addition(part := BUILT_KLEIDIAI)
    found = {"KLEIDIAI_SOURCE" if part is KLEIDIAI else BUILT: added.path}
    found["KLEIDIAI_VERSION"] = added.version
    if (version := re.split(r"[+~-]", added.version)[0]) != pin.version:
        found[SUBSTITUTE] = f"Debian's KleidiAI {version} in place of the pinned {pin.version}"
    return found


def _pinned_source(engine: Engine, pin: Pin) -> str:
    """Its folder in the engine, if it can be had."""
    if not (pin.path and pin.checksum):
        return ""
    folder = str(engine.work / "kleidiai" / pin.checksum)
    with locked("kleidiai"):
        if engine.run(["test", "-d", folder]).status:
            try:
                archive = _download(os.environ.get(MIRROR, _HOME) + pin.path, pin)
            except (OSError, ValueError, EOFError, HTTPException) as error:
                say(f"KleidiAI {pin.version} cannot be had, so Debian's is used: {error}", "yellow")
                return ""
            engine.check(["sh", "-c", _UNPACK, folder], stdin=archive)
    return folder


def _download(address: str, pin: Pin) -> bytes:
    with urllib.request.urlopen(address, timeout=_SECONDS) as answer:
        packed = answer.read(_MOST_BYTES)
    if hashlib.new(pin.algorithm, packed).hexdigest() != pin.checksum:
        raise ValueError("the archive does not have the checksum that the tree gives")
    return gzip.decompress(packed)


def untried(engine: Engine, base: Mapping[str, bytes], head: Mapping[str, bytes]) -> str:
    """What of the change a build with Debian's KleidiAI says nothing of."""
    pin, former, given = pin_of(head), pin_of(base), options(engine, head)
    if pin and pin != former:
        if not given.get("KLEIDIAI_SOURCE", "").endswith(f"/{pin.checksum}"):
            return f"the change pins KleidiAI {pin.version}, whose archive could not be had"
        if former and pin.checksum == former.checksum:  # which is all that the cache goes by
            return f"the change pins KleidiAI {pin.version} with the checksum of the former archive"
    if BUILT in given and _listed(base) != _listed(head):
        return "the change lists other files of KleidiAI, whose source could not be had"
    if SUBSTITUTE in given and _names_in(head) - _names_in(base):
        return f"the change calls more of KleidiAI, and the build would have {given[SUBSTITUTE]}"
    return ""


def _listed(files: Mapping[str, bytes]) -> list[bytes]:
    return re.findall(rb"\$\{KLEIDIAI_SRC\}\S*", files.get(_SCRIPT, b""))


def _names_in(files: Mapping[str, bytes]) -> set[bytes]:
    own = (text for name, text in files.items() if "/kleidiai/" in name)
    return {word for text in own for word in re.findall(rb"\bkai_\w+", text)}
