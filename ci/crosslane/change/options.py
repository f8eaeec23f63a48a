"""The options of a tree's CMake files under which a line may be compiled."""

import itertools
import re
from collections.abc import Iterator, Mapping
from posixpath import basename

from crosslane.change.builds import BuildPlan, sources_of
from crosslane.change.lines import ChangedLine, Gap, cmake_conditions
from crosslane.change.source import Source
from crosslane.subjects import Subject

_OPTION = re.compile(r'(?m)^\s*option\s*\(\s*(\w+)\s+"[^"]*"\s*([^\s)]*)')
_NAME = re.compile(r"\b[A-Z][A-Z0-9]*_\w+")  # and so no macro of a compiler


def switches_for(
    subject: Subject, line: ChangedLine, given: Mapping[str, str]
) -> Iterator[tuple[str, bool]]:
    """Each with whether to turn it on. `given` has the options that a build sets by itself."""
    scripts = [
        source
        for name, source in sources_of(subject).items()
        if name.endswith(("CMakeLists.txt", ".cmake"))
    ]
    defaults = {name: value for one in scripts for name, value in _OPTION.findall(one.text)}
    conditions = [line.clue]
    names = _NAME.findall(line.clue)
    if line.gap is Gap.UNREAD:
        names.append(basename(line.place[0]))
    for script, name in itertools.product(scripts, names):
        conditions += _conditions_around(script, rf"(\b|-D){re.escape(name)}\b")
    # An option may only set a variable, for which the others then ask.
    variables = {*_NAME.findall(" ".join(conditions))} - defaults.keys()
    for script, name in itertools.product(scripts, sorted(variables)):
        conditions += _conditions_around(script, rf"\bset\s*\(\s*{name}\b")
    for name in dict.fromkeys(re.findall(r"\w+", " ".join(conditions))):
        if name in defaults:
            yield name, given.get(name, defaults[name]) != "ON"


def _conditions_around(script: Source, pattern: str) -> Iterator[str]:
    places = (number for number, code in enumerate(script.code) if re.search(pattern, code))
    return (cmake_conditions(script, number) for number in places)


def instruction_flags(plan: BuildPlan) -> set[str]:
    commands = (command for some in plan["units"].values() for command in some)
    return {word for command in commands for word in command if word.startswith("-m")}
