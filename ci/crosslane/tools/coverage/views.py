"""Which branches of which files a build keeps. The real preprocessor says, and nothing is built.

It is given the files' directives alone. So its answers stay true, and cached, while code is edited.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from more_itertools import map_reduce

from crosslane.change.builds import IN_A_COPY, Configuration, plan_of, readers, sources_of
from crosslane.subjects import Subject
from crosslane.support.files import digest, digest_of, tar_of
from crosslane.toolchain.cmake import toolchain_key
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import Finished

# For each file that is read, the branches that it keeps. Two units may see a header differently.
Views = dict[str, set[frozenset[int]]]

_KEPT = re.compile(r"XL_KEPT (\d+) (\d+)")
_CACHE = DiskCache("configurations", megabytes=128)


class Preprocessor:
    def __init__(self, engine: Engine, subject: Subject, configuration: Configuration) -> None:
        self._engine, self.sources = engine, sources_of(subject)
        real = configuration.targets[0].in_form(is_soft=False)  # it keeps the same branches
        self._plan = plan_of(engine, subject, Configuration(configuration.compiler, (real,)))
        self._key = toolchain_key(engine, configuration.compiler, configuration.targets[0].arch)

    def _units_reading(self, files: Collection[str]) -> list[tuple[str, list[str]]]:
        reached = readers(self.sources.values(), files)
        units = self._plan["units"].items()
        return [(name, one) for name, commands in units if name in reached for one in commands]

    def views(self, files: Collection[str]) -> Views:
        """Of all that is read by the units which read one of these files."""
        if not (units := self._units_reading(files)):
            return {}
        names = list(self.sources)
        skeletons = {
            name: source.skeleton.replace("XL_KEPT {}", f"XL_KEPT {number}").encode("latin-1")
            if source.is_code
            else source.content
            for number, (name, source) in enumerate(self.sources.items())
        }

        def preprocess() -> list[list[tuple[str, str]]]:
            steps = (
                f"{shlex.join([*command, '-w', '-E', '-P', f'src/{name}'])} | grep XL_KEPT; echo @"
                for name, command in units
            )
            outputs = self._in_a_copy(skeletons, steps).text.split("@")[:-1]
            return [_KEPT.findall(output) for output in outputs]

        views: Views = defaultdict(set)
        key = digest_of([self._key, self._plan["generated"], units, digest(*skeletons.values())])
        for markers in _CACHE.remember(key, preprocess):
            kept = map_reduce(markers, lambda one: names[int(one[0])], lambda one: int(one[1]))
            for name, branches in kept.items() if not kept.keys().isdisjoint(files) else ():
                views[name].add(frozenset(branches))
        return dict(views)

    def _in_a_copy(self, files: Mapping[str, bytes], steps: Iterable[str]) -> Finished:
        members = {f"src/{name}": content for name, content in files.items()}
        members |= {name: text.encode("latin-1") for name, text in self._plan["generated"].items()}
        members["steps"] = "\n".join(steps).encode()
        return self._engine.run(["sh", "-c", f"{IN_A_COPY}sh steps"], stdin=tar_of(members))
