"""What a change does on a target that no case there can judge, though all its blocks ran."""

import re
from collections import Counter
from collections.abc import Sequence

from crosslane.audit.run import Ready
from crosslane.change.builds import BuildPlan
from crosslane.change.effect import Effect
from crosslane.ops.description import Description
from crosslane.support.paths import native_dir
from crosslane.support.words import some
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import read_runner

_UNIT = re.compile(r"build/variants/(\w+)-flags\.c")  # of native/runner/variants/
_TUNING = re.compile(r"#define __tune_")


def _undeclared(ready: Ready) -> list[str]:
    addresses = Description.parse(ready.introduction).undeclared
    return [read_runner(ready.runner.path).function_at(one).name for one in addresses]


def unjudged_entries(base: Ready, head: Ready) -> str:
    """Entries of a table that the change fills otherwise, and that no function declares."""
    was, now = _undeclared(base), _undeclared(head)
    moved = (
        [new for old, new in zip(was, now, strict=True) if old != new]
        if len(was) == len(now)
        else []
    )
    names = dict.fromkeys([*(Counter(now) - Counter(was)), *moved])
    return f"a table now has {some(names)} in an entry that no function declares" if names else ""


def unchecked_flags(engine: Engine, effect: Effect) -> str:
    """What a variant may newly use, by the compiler's macros, and its ladder cannot check."""
    target = effect.configuration.targets[0]
    if not target.ladder:
        return ""
    program = effect.configuration.compiler.for_arch(target.arch).c

    def macros(flags: Sequence[str]) -> set[str]:
        listing = engine.run([program, *flags, "-dM", "-E", "-xc", "/dev/null"]).text
        return {line for line in listing.splitlines() if not _TUNING.match(line)}

    old, new = _flags(effect.base.plan), _flags(effect.head.plan)
    table = (native_dir() / f"runner/variants/features/{target.arch}.inc").read_text()
    checked = set(re.findall(r"\w+", table))
    for variant, flags in ((name, own) for name, own in new.items() if own != old.get(name)):
        before = map(macros, [old[variant]] if variant in old else [[], *old.values()])
        if names := sorted({one.split()[1] for one in macros(flags).difference(*before)} - checked):
            return f"the change gives {variant} flags that no CPU is checked for: {some(names)}"
    if own := sorted(_own_flags(effect.head.plan) - _own_flags(effect.base.plan)):
        return (
            f"the change gives files flags of their own, which no CPU is checked for: {some(own)}"
        )
    return ""


def _own_flags(plan: BuildPlan) -> set[str]:
    """Those that a file has beyond its variant's. Outside a variant, beyond those of all."""
    variants = {f"ggml_cpu_{name}": set(flags) for name, flags in _flags(plan).items()}
    shared = set.intersection(*variants.values()) if variants else set()
    found = set()
    for path, flags in plan["variant_objects"].items():
        library, _, file = path.partition(".dir/")
        usual = variants.get(re.sub(r"\W", "_", library), shared)
        found |= {f"{file} {flag}" for flag in flags if flag not in usual}
    return found


def _flags(plan: BuildPlan) -> dict[str, list[str]]:
    return {
        found[1]: [word for word in commands[0] if word.startswith("-m")]
        for unit, commands in plan["units"].items()
        if (found := _UNIT.fullmatch(unit))
    }
