"""The graphs that a run takes from the tree's own tests, and the portable build that they need."""

import functools
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from crosslane.arch import GENERIC, PORTABLE_ARCH
from crosslane.config.matrix import Compiler, Target
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.cases.case import Case
from crosslane.ops.description import Description
from crosslane.ops.graphs import choice
from crosslane.ops.graphs.cases import graph_cases
from crosslane.ops.graphs.catalog import Catalog
from crosslane.ops.graphs.graph import Content, Graph
from crosslane.ops.selection import Selection
from crosslane.subjects import Subject
from crosslane.subjects.build import build_runner
from crosslane.subjects.ggml_source import in_place_operations
from crosslane.subjects.recorder import Recorder, portable_launch
from crosslane.support.errors import BuildError
from crosslane.support.files import digest
from crosslane.support.paths import own_version
from crosslane.support.words import first_error, plural
from crosslane.toolchain.disk_cache import DiskCache
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.process import Launch

# Without SIMD, and with its asserts on. It compiles in a third of a Release build's time.
_PORTABLE = Target(
    "the portable build",
    PORTABLE_ARCH,
    "qemu64",
    (),
    0,
    GENERIC,
    "",
    {
        **{f"GGML_{name}": "OFF" for name in ("SSE42", "AVX", "AVX2", "FMA", "F16C", "BMI2")},
        **dict.fromkeys(("GGML_LLAMAFILE", "GGML_CPU_REPACK"), "OFF"),
        **dict.fromkeys(("CMAKE_C_FLAGS_RELEASE", "CMAKE_CXX_FLAGS_RELEASE"), "-O1 -g0"),
    },
)
_NO_BUILD = "the portable build does not compile"
_CACHE = DiskCache(
    "graphs", megabytes=256
)  # the catalog of each tree's tests, and its usual graphs
_Contents = tuple[int, dict[int, Content]]


@dataclass
class PortableBuild:
    """Its runner starts with the first call, in each process that has a copy of this."""

    launch: Launch | None = None
    identity: str = ""
    _guests: dict[int, Guest] = field(default_factory=dict)  # by process

    def __call__(self, call: Call, **options: Any) -> Reply:
        if not self.launch:
            return Reply(Ending.UNSUPPORTED, text=_NO_BUILD)
        if os.getpid() not in self._guests:
            self._guests[os.getpid()] = Guest(self.launch).__enter__()
        return self._guests[os.getpid()].call(call, **options)

    def close(self) -> None:
        if guest := self._guests.pop(os.getpid(), None):
            guest.__exit__()


@dataclass
class TreeGraphs:
    graphs: list[Graph] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # on those that are left out
    errors: list[str] = field(default_factory=list)  # what kept some from being judged
    portable: PortableBuild = field(default_factory=PortableBuild)

    def cases(self, description: Description) -> list[Case]:
        return list(graph_cases(description, self.graphs, self.portable))

    def build_portable(self, engine: Engine, subject: Subject, compiler: Compiler) -> None:
        if self.portable.launch:
            return
        try:
            runner = build_runner(engine, subject.portable_part, _PORTABLE, compiler)
        except BuildError as error:
            text = f"The graphs of the tree's tests lack a judge, since {_NO_BUILD}"
            text += f": {first_error(error.cause)}"
            if text not in self.errors:
                self.errors = [*self.errors, text]
        else:
            self.portable.launch = portable_launch(engine, runner.path)
            self.portable.identity = digest(runner.path.read_bytes())
            engine.at_exit(self.portable.close)


@dataclass(eq=False)
class Recording:
    """Of one file of tests. Its methods raise a BuildError if that cannot be recorded."""

    recorder: Recorder
    in_place: Collection[str]
    is_borrowed: bool

    @staticmethod
    def of(engine: Engine, subject: Subject, compiler: Compiler) -> "Recording | None":
        if not (sources := (subject.tests_from or subject).recorder_sources()):
            return None
        in_place = in_place_operations(subject.files)
        return Recording(Recorder(engine, compiler, sources), in_place, bool(subject.tests_from))

    @functools.cached_property
    def catalog(self) -> Catalog:
        def make() -> bytes:
            tests = map(msgspec.json.Decoder(Graph).decode, self.recorder.graphs())
            return msgspec.msgpack.encode(Catalog.of(list(tests)))

        kept = _CACHE.file(digest(f"{own_version()} {self.recorder.key}".encode()), make)
        return msgspec.msgpack.decode(kept.read_bytes(), type=Catalog)

    @functools.cached_property
    def usual(self) -> tuple[list[Graph], str]:
        """With a remark on the others."""

        def choose() -> bytes:
            chosen, count = self.completed(self.catalog.usual), len(self.catalog.names)
            remark = (
                f"Of {plural(count, 'graph')} from the tree's tests, {len(chosen):,} "
                "are usual cases. The others are like a cheaper one, or too dear under QEMU."
            )
            return msgspec.json.encode((chosen, remark))

        facts = own_version(), self.recorder.key, *sorted(self.in_place), str(self.is_borrowed)
        kept = _CACHE.file(f"{digest(' '.join(facts).encode())}.json", choose)
        return msgspec.json.decode(kept.read_bytes(), type=tuple[list[Graph], str])

    def completed(self, graphs: Sequence[Graph]) -> list[Graph]:
        """With their contents and variations. A test that fails to fill its inputs is left out."""
        contents: dict[int, dict[int, Content]] = {-1: {}}
        for line in self.recorder.contents([graph.test for graph in graphs if graph.test >= 0]):
            with suppress(msgspec.DecodeError):
                contents.update([msgspec.json.decode(line, type=_Contents)])
        filled = (
            replace(
                graph,
                contents=contents[graph.test],
                may_be_illegal=graph.may_be_illegal or self.is_borrowed,
            )
            for graph in graphs
            if graph.test in contents
        )
        return choice.with_variations(filled, self.in_place)

    def named(self, keys: Collection[str]) -> list[Graph]:
        """Each alone, and so with every variation."""
        wanted = (self.catalog.graph(key) for key in sorted(keys) if key in self.catalog.names)
        affordable = (one for one in wanted if one.work <= choice.NEEDED_WORK)
        return [graph for one in affordable for graph in self.completed([one])]


def tree_graphs(subject: Subject, recording: Recording | None, selection: Selection) -> TreeGraphs:
    """The usual ones, and any that the selection names."""
    if not selection.may_choose_graphs:
        return TreeGraphs()
    if not recording:
        return TreeGraphs(remarks=[subject.without_tests] if subject.without_tests else [])
    try:
        graphs, remark = recording.usual
        named = recording.named(selection.graph_keys - {graph.key for graph in graphs})
    except BuildError as error:
        cause = first_error(error.cause)
        return TreeGraphs(remarks=[f"No cases from the tree's tests, which do not build: {cause}"])
    remarks = [remark]
    if recording.is_borrowed:
        remarks.append(
            "Its graphs are borrowed, so no oracle judges them, and one that aborts is left out."
        )
    return TreeGraphs([*graphs, *named], remarks)
