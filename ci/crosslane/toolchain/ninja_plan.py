"""The file that Ninja runs: CMake's, with the largest sources first and some objects given.

Ninja starts steps of equal depth in the order of its file, and a large source that started last
would keep the other cores waiting. Under another name than build.ninja it also never runs CMake,
which is the build folder's to decide.
"""

import json
import os
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from crosslane.support.files import digest_of
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.mirror import send

PLAN = "../plan/plan.ninja"  # from build/
_OBJECT_STATEMENT = re.compile(r"(?m)^build ([^\s$]+\.o): .*\n(?:  .*\n)*")


class NinjaPlan:
    """Objects are named by their path in the folder, which starts with build/."""

    def __init__(self, engine: Engine, folder: PurePosixPath, sizes: Mapping[str, int]) -> None:
        self._engine, self._folder = engine, folder
        self._text = os.fsdecode(engine.check(["cat", str(folder / "build/build.ninja")]).stdout)
        plain = {match[1] for match in _OBJECT_STATEMENT.finditer(self._text)}
        listed = json.loads(self._ninja("-t", "compdb") or "[]", strict=False)
        steps = {f"build/{step['output']}": step for step in listed if step["output"] in plain}
        self.commands: dict[str, str] = {name: step["command"] for name, step in steps.items()}
        self._sizes = {
            name: sizes.get(step["file"].removeprefix(f"{folder}/"), 0)
            for name, step in steps.items()
        }

    def due(self) -> set[str]:
        """The objects that their present command has not made."""
        self.write({})
        goals = [name.removeprefix("build/") for name in self.commands]
        said = self._ninja("-f", PLAN, "-n", "-v", *goals)
        if "no work to do" not in said and "[1/" not in said:  # the real run will say why
            return {*self.commands}
        lines = {line.partition("] ")[2] for line in said.split("\n")}
        return {name for name, command in self.commands.items() if command in lines}

    def write(self, given: Mapping[str, Collection[str]]) -> None:
        """Of a `given` object, which is in its place, Ninja only records what it was made from."""
        files, statements = {}, {}
        for match in _OBJECT_STATEMENT.finditer(self._text):
            statements[name := f"build/{match[1]}"] = match[0]
            if name in given:
                paths = [_escaped(str(self._folder / path)) for path in sorted(given[name])]
                files[f"{digest_of(name)}.d"] = os.fsencode(f"{match[1]}: {' '.join(paths)}\n")
                statements[name] += (
                    f"  command = touch {shlex.quote(match[1])} # {digest_of(paths)}\n"
                    f"  depfile = ../plan/{digest_of(name)}.d\n"
                )
        order = sorted(statements, key=lambda name: -self._sizes.get(name, 0))
        text = _OBJECT_STATEMENT.sub("", self._text) + "".join(map(statements.__getitem__, order))
        send(self._engine, self._folder / "plan", files | {"plan.ninja": os.fsencode(text)})

    def _ninja(self, *arguments: str) -> str:
        ninja = ["env", "NINJA_STATUS=[%f/%t] ", "ninja", "-C", str(self._folder / "build")]
        return os.fsdecode(self._engine.run([*ninja, *arguments]).stdout)


def _escaped(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")
