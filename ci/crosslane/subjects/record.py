"""The record of a subject: all that the rest of crosslane knows of it."""

import functools
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import ClassVar, Self

from crosslane.config.matrix import Target
from crosslane.subjects.git import has_changes, head_revision
from crosslane.subjects.notes import distrusted_instructions
from crosslane.subjects.snapshot import executable_among, read_tree
from crosslane.support.files import digest, digest_of
from crosslane.support.paths import native_dir
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.machine_code import MachineCode

Maker = Callable[[str], bytes]  # builds one CMake target, and returns its file


@dataclass(frozen=True)
class OutOfReach:
    """Code for a CPU or a backend that no target can run."""

    title: str
    macros: tuple[str, ...]  # whose #if, or if() in CMake, guards its code
    folders: tuple[str, ...] = ()  # by name, at any depth

    def marks(self, path: str, condition: str = "") -> bool:
        """Whether the file is part of it, or the text names one of its macros."""
        words = {*re.findall(r"\w+", condition)}
        return bool({*path.split("/")[:-1]} & {*self.folders} or words & {*self.macros})

    def is_in(self, files: Mapping[str, bytes]) -> bool:
        macros = [macro.encode() for macro in self.macros]
        return any(map(self.marks, files)) or any(m in t for t in files.values() for m in macros)


@dataclass(frozen=True)
class Subject(ABC):
    """A subclass is one kind of subject, and an instance is a snapshot of its sources."""

    name: ClassVar[str]  # in results and bundles
    title: ClassVar[str]  # in a sentence
    option: ClassVar[str]  # the flag, and the action's input, that names its folder
    help: ClassVar[str]
    metavar: ClassVar[str] = "DIR"
    adapter: ClassVar[str]  # its folder in native/runner/

    reads_above: ClassVar[bool] = False  # at another revision, it may have sources above its folder

    # What it promises.
    same_bits: ClassVar[bool] = False  # on every target
    has_portable_tier: ClassVar[bool] = False  # that the runner can switch to
    repacks_on_load: ClassVar[bool] = True  # whatever it can, unless its user says otherwise
    has_references: ClassVar[bool] = False  # to switch to, in place of an oracle
    has_every_fast_path: ClassVar[bool] = False  # so a kernel that runs scalar code fails
    has_plain_remainder: ClassVar[bool] = False  # rows that fill no tile go to its dot products
    takes_options: ClassVar[bool] = False  # those of its CMake files, from a target
    # What a report says of the cases on a path. The key "" is for every run.
    caveats: ClassVar[Mapping[str, str]] = MappingProxyType({})

    # Patterns for the names of its files.
    out_of_scope: ClassVar[str] = ""  # those that are built, but hold no kernel's code
    shared_with_others: ClassVar[str] = ""  # units with functions that no case can call
    beyond_portable: ClassVar[str] = ""  # those that the portable build never reads
    variant_files: ClassVar[str] = ""  # those that decide which variant a CPU gets

    out_of_reach: ClassVar[tuple[OutOfReach, ...]] = ()
    simd_macros: ClassVar[tuple[str, ...]] = ()  # its own, which guard code for any SIMD unit

    without_tests: ClassVar[str] = ""  # what a report says if it could have tests, and has none

    # Patterns for the names of its functions.
    portable_functions: ClassVar[str]
    entry_points: ClassVar[tuple[str, ...]]  # from the innermost out; {op} is the operation
    before_threads: ClassVar[str]  # runs once, before a call's threads start

    folder: Path
    files: Mapping[str, bytes]  # by their path in the build, which starts with its name
    revision: str | None = None
    uncommitted: bool = False  # the sources differ from that revision
    is_sanitized: bool = False  # it is to be built with the sanitizers' checks
    executable: frozenset[str] = frozenset()  # those of its files that a build may run
    overlay: Mapping[str, bytes] = field(default_factory=dict)  # is compiled in place of its files
    watches_locals: bool = False  # the overlay gets a check of each write to a local variable
    tests: bytes = b""  # its own, whose graphs are taken for cases
    tests_from: "Subject | None" = None  # another tree, whose tests stand in for those

    @classmethod
    @abstractmethod
    def find(cls, folder: Path) -> Path | None:
        """Where in the folder it lies, if it does."""

    @classmethod
    @abstractmethod
    def read(cls, folder: Path) -> tuple[Path, dict[str, bytes]]:
        """Its root and its sources. An InputError says what the folder lacks."""

    @classmethod
    def default_folder(cls) -> Path | None:
        """The one to test if none is named."""
        return None

    @classmethod
    def why_not_on(cls, target: Target) -> str | None:
        """None if it can be built for the target."""
        is_refused = target.ladder and not cls.variant_files
        return f"{cls.title} has no variants to choose among" if is_refused else None

    def why_idle_on(self, target: Target) -> str | None:
        """None if it has anything to test there."""
        return None

    def is_meant_for(self, target: Target) -> bool:
        """Whether a review that may choose any target should consider this one."""
        return not self.why_not_on(target)

    def unrun_variants(self, target: Target) -> dict[str, str]:
        """Kernels that the target cannot run, each with what it needs."""
        return {}

    def unoffered(self, target: Target, offered: Collection[str]) -> list[str]:
        """The operations that it declares for the target, of which the runner has no variant."""
        return []

    def kernel_functions(self) -> frozenset[str]:
        """Those to mutate even if they have no intrinsics."""
        return frozenset()

    @classmethod
    def plain_side(cls) -> str:
        """What a report calls the code that the runner can switch to, if there is any."""
        if cls.has_portable_tier:
            return "portable"
        return "reference" if cls.has_references else ""

    @classmethod
    def is_in_scope(cls, file: str) -> bool:
        return not re.fullmatch(cls.out_of_scope, file.partition("/")[2])

    @classmethod
    def may_be_uncalled(cls, file: str) -> bool:
        return bool(re.fullmatch(cls.shared_with_others, file.partition("/")[2]))

    def must_read(self, file: str) -> bool:
        """Whether a change to it is untested if no build reads it, and not out of scope."""
        return True

    def more_targets(self, chosen: Sequence[Target], among: Sequence[Target]) -> list[Target]:
        """For the parts of it that none of the chosen targets would build."""
        return []

    def losses_since(self, base: "Subject", target: Target) -> Iterator[tuple[str, str]]:
        """Kernels of which it asks less than the base did, each with how."""
        return iter(())

    def cmake_options(self, target: Target) -> Mapping[str, str]:
        return {}

    def outside_sources(self, engine: Engine, target: Target) -> Mapping[str, str]:
        """Options that lead its build to what it would download. That is fetched if need be."""
        return {}

    def decides_variant(self, file: str) -> bool:
        return bool(re.fullmatch(self.variant_files, file))

    def untried_since(self, base: "Subject", engine: Engine, target: Target) -> str:
        """What of a change cannot be tried, for want of an outside source."""
        return ""

    def with_backends(self, targets: Sequence[Target]) -> list[Target]:
        """Those of the targets that can have a backend which they lack, with that."""
        return []

    def operations(self) -> list[str]:
        """All that its sources define, so that a report can name those without cases."""
        return []

    @classmethod
    def tests_file(cls, folder: Path) -> Path | None:
        """Where its own tests would be, given its root."""
        return None

    @classmethod
    def builds_graphs(cls, file: str) -> bool:
        """Whether a change to it can give the same test another graph."""
        return False

    def recorder_sources(self) -> dict[str, bytes]:
        """Its own tests, with all that they need to build their graphs."""
        return {}

    def declarations(self) -> set[str]:
        """Those of its files from which crosslane makes the build, and which that never opens."""
        return set()

    def generated_files(self) -> dict[str, bytes]:
        """The part of its adapter that depends on its sources, by path in the build."""
        return {}

    def check(self, make: Maker) -> None:  # noqa: B027
        """Raise an InputError for what only a build can show, before the runner is built."""

    def notes(self, code: MachineCode, read: Maker, target: Target) -> Iterator[str]:
        """For its runner, from what the build made. An oracle's bound covers any order of a sum."""
        return distrusted_instructions(code, order_matters=self.same_bits or self.has_references)

    def needs_of(self, kernel: str) -> frozenset[str]:
        """What a variant says that it needs of a CPU."""
        return frozenset()

    def explaining(self, target: Target) -> AbstractContextManager[None]:
        """Around a build. It may find that a BuildError is one in the user's input."""
        return nullcontext()

    def load_copy(self, copy: Path) -> Self:
        """From a copy of its folder, as at another revision."""
        return self.load(copy)

    def rooted_at(self, folder: Path) -> Self:
        """With its files named from the folder of another revision, so that the names agree."""
        return self

    def counterpart(self, folder: Path) -> Self | None:
        """The same subject in another tree, if that tree cannot be recognised by itself."""
        return None

    @classmethod
    def load(cls, folder: Path) -> Self:
        """git is asked now, since the user may edit or commit while the cases run."""
        root, files = cls.read(folder)
        revision = head_revision(root := root.resolve())
        sources = {name.partition("/")[2] for name in files}
        is_edited = revision is not None and has_changes(root, sources)
        executable, path = executable_among(root, files), cls.tests_file(root)
        tests = path.read_bytes() if path and path.is_file() and not path.is_symlink() else b""
        return cls(root, files, revision, is_edited, executable=executable, tests=tests)

    @property
    def plain(self) -> Self:
        """Without probes and added checks."""
        return replace(self, overlay={}, is_sanitized=False, watches_locals=False)

    @property
    def portable_part(self) -> Self:
        """So that an edit of another architecture's code leaves the portable build as it is."""
        names = (
            n for n in self.files if not re.fullmatch(self.beyond_portable, n.partition("/")[2])
        )
        return replace(self.plain, files={name: self.files[name] for name in names})

    @property
    def origin(self) -> str:
        return describe_origin(str(self.folder), self.revision, self.uncommitted)

    @functools.cached_property
    def source_digest(self) -> str:
        return digest_of({name: digest(content) for name, content in self.files.items()})

    @functools.cached_property
    def build_files(self) -> dict[str, bytes]:
        runner = read_tree(native_dir() / "runner", "native/runner")
        if self.watches_locals:
            units = "".join(f" [==[{name}]==]" for name in sorted(self.overlay))
            runner["native/runner/watched_units.cmake"] = os.fsencode(
                f"set(WATCHED_UNITS{units})\n"
            )
        return dict(self.files) | dict(self.overlay) | runner | self.generated_files()


def describe_origin(folder: str, revision: str | None, uncommitted: bool) -> str:
    if not revision:
        return f"{folder}, which has no git revision"
    return f"{folder} at {revision[:12]}{', with uncommitted changes' if uncommitted else ''}"
