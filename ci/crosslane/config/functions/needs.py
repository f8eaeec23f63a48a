"""What a variant or a source can need, and which targets have it."""

import re
from collections.abc import Collection

from crosslane.arch import ARCHITECTURES, FEATURES
from crosslane.arch.record import Extension
from crosslane.config.matrix import Target

_EXTENSIONS = {one.name for arch in ARCHITECTURES.values() for one in arch.extensions}
NEEDS = (*ARCHITECTURES, *FEATURES, *sorted(_EXTENSIONS - {*FEATURES}), "wasm")


def _extensions(target: Target) -> list[Extension]:
    has, found = {target.arch.name, *target.features}, []
    for one in target.arch.extensions:
        if one.comes_with in has and re.search(one.cpu, target.cpu):
            has.add(one.name)
            found.append(one)
    return found


def offered_by(target: Target) -> frozenset[str]:
    return frozenset({target.arch.name, *target.features, *(e.name for e in _extensions(target))})


def flags_for(target: Target, needs: Collection[str]) -> list[str]:
    """The target's own, and those for the extensions among the needs."""
    wanted = [one.flag for one in _extensions(target) if one.name in needs and one.flag]
    options = [flag for flag in wanted if flag.startswith("-")]
    if not (suffix := "".join(flag for flag in wanted if flag not in options)):
        return [*target.flags, *options]
    marches = [flag for flag in target.flags if flag.startswith("-march=")]
    march = marches[-1] if marches else f"-march={target.arch.base_march}"
    return [*(flag for flag in target.flags if flag not in marches), march + suffix, *options]


def needs_of_flag(flag: str) -> set[str]:
    """Those that a compiler's flag for instructions stands for. None for any other flag."""
    name, _, value = flag.removeprefix("-m").partition("=")
    if not flag.startswith("-m") or value == "native":
        return set()
    if not value:
        return {name.replace(".", "")} & {*NEEDS}
    for arch in ARCHITECTURES.values():
        if name == "arch" and arch.marches and re.match(arch.marches, value):
            extensions = re.split(r"[+_]", value)[1:]
            return {arch.name, *(one for one in extensions if one in NEEDS)}
    return set()
