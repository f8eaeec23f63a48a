"""Which branches of which files a build keeps. The real preprocessor says, and nothing is built.

It is given the files' directives alone. So its answers stay true, and cached, while code is edited.
"""

import re
import shlex
from collections import defaultdict

from more_itertools import map_reduce

from crosslane.change.builds import IN_A_COPY, Configuration, plan_of, sources_of
from crosslane.subjects import Subject
from crosslane.support.files import digest, digest_of, tar_of
from crosslane.toolchain.cmake import toolchain_key
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine

# For each file that is read, the branches that it keeps. Two units may see a header differently.
Views = dict[str, set[frozenset[int]]]

_KEPT = re.compile(r"XL_KEPT (\d+) (\d+)")
_CACHE = DiskCache("configurations", megabytes=128)


def read_views(engine: Engine, subject: Subject, build: Configuration) -> Views:
    sources = sources_of(subject)
    real = build.targets[0].in_form(is_soft=False)  # it keeps the same branches
    plan = plan_of(engine, subject, Configuration(build.compiler, (real,)))
    toolchain = toolchain_key(engine, build.compiler, real.arch)
    units = [
        (name, command)
        for name, commands in plan["units"].items()
        if name in sources
        for command in commands
    ]
    if not units:
        return {}
    skeletons = {
        name: source.skeleton.replace("XL_KEPT {}", f"XL_KEPT {number}").encode("latin-1")
        if source.is_code
        else source.content
        for number, (name, source) in enumerate(sources.items())
    }

    def preprocess() -> list[list[tuple[str, str]]]:
        members = {f"src/{name}": content for name, content in skeletons.items()}
        members |= {name: text.encode("latin-1") for name, text in plan["generated"].items()}
        members["steps"] = "\n".join(
            f"{shlex.join([*command, '-w', '-E', '-P', f'src/{name}'])} | grep XL_KEPT; echo @"
            for name, command in units
        ).encode()
        finished = engine.run(["sh", "-c", f"{IN_A_COPY}sh steps"], stdin=tar_of(members))
        return [_KEPT.findall(output) for output in finished.text.split("@")[:-1]]

    names = list(sources)
    views: Views = defaultdict(set)
    key = digest_of([toolchain, plan["generated"], units, digest(*skeletons.values())])
    for markers in _CACHE.remember(key, preprocess):
        kept = map_reduce(markers, lambda one: names[int(one[0])], lambda one: int(one[1]))
        for name, branches in kept.items():
            views[name].add(frozenset(branches))
    return dict(views)
