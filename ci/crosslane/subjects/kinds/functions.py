"""Anyone's SIMD functions, as a functions file declares them."""

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from crosslane.config.functions.entries import Symbol
from crosslane.config.functions.file import FILE_NAME, FunctionsFile, load_functions
from crosslane.config.functions.narrowing import narrowings
from crosslane.config.functions.needs import flags_for, offered_by
from crosslane.config.matrix import Target
from crosslane.subjects.declared.blame import blame_the_declaration, refuse_absent_symbols
from crosslane.subjects.declared.cmake import library_cmake
from crosslane.subjects.declared.evidence import (
    SIGNS,
    constants_near,
    entries,
    telling_instructions,
)
from crosslane.subjects.declared.generated import PREFIX, Generator
from crosslane.subjects.declared.outside import fetch_outside
from crosslane.subjects.declared.prototypes import check_prototype, read_prototypes
from crosslane.subjects.declared.sources import read_sources
from crosslane.subjects.git import has_changes, head_revision
from crosslane.subjects.notes import json_note
from crosslane.subjects.record import Maker, Subject
from crosslane.subjects.snapshot import executable_among
from crosslane.support.errors import BuildError, InputError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.base import core_architectures
from crosslane.toolchain.machine_code import MachineCode


@dataclass(frozen=True)
class Functions(Subject):
    name = option = adapter = "functions"
    title = "a declared library"
    help = "your own SIMD functions, declared in YAML"
    metavar = "FILE"
    has_references = reads_above = True
    out_of_scope = rf"{PREFIX}.*|.*\.(md|rst)"
    portable_functions = r"(?!)"
    entry_points = ()
    before_threads = ""

    generator: Generator = field(kw_only=True)
    declaration: str = field(kw_only=True)  # the functions file, among `files`
    is_earlier: bool = False  # so what it lacks is no mistake of the user's
    is_trial: bool = False  # for a draft: a variant that no source defines is only not offered

    @classmethod
    def find(cls, folder: Path) -> Path | None:
        path = folder if folder.suffix in (".yaml", ".yml") else folder / FILE_NAME
        return path if path.is_file() else None

    @classmethod
    def read(cls, folder: Path) -> tuple[Path, dict[str, bytes]]:
        subject = cls.load(folder)
        return subject.folder, dict(subject.files)

    @classmethod
    def load(cls, folder: Path) -> Self:
        file = load_functions(folder / FILE_NAME if folder.is_dir() else folder)
        sources = read_sources(file)
        subject = cls.of(Generator(file.completed(sources.files.values()), sources))
        refuse_absent_symbols(subject.generator)
        revision = head_revision(sources.root, tracked=".")
        is_edited = revision is not None and has_changes(sources.root, sources.files)
        return replace(subject, revision=revision, uncommitted=is_edited)

    @classmethod
    def of(cls, generator: Generator, text: bytes | None = None) -> Self:
        sources, path = generator.sources, generator.file.path.resolve()
        is_inside = path.is_relative_to(sources.root)
        own = path.relative_to(sources.root).as_posix() if is_inside else PREFIX + FILE_NAME
        # The calls lie among the sources, since a variant may be a static function of a header.
        calls = {
            f"{PREFIX}calls{end}": generator.calls(own).encode()
            for own, end in generator.units.items()
        }
        calls |= {name: text.encode() for name, text in generator.copies()}
        files = sources.files | {own: text or path.read_bytes()} | calls
        named = {f"{cls.name}/{name}": content for name, content in files.items()}
        return cls(
            sources.root,
            named,
            executable=executable_among(sources.root, named),
            generator=generator,
            declaration=f"{cls.name}/{own}",
        )

    def load_copy(self, copy: Path) -> Self:
        """A copy without a functions file that can be read has what it holds of this one's."""
        file, copy = self.generator.file, copy.resolve()
        path = file.path.resolve()
        if path.is_relative_to(self.folder):
            with suppress(InputError):
                file = load_functions(copy / path.relative_to(self.folder))
        is_borrowed = file is self.generator.file
        sources = read_sources(file, (self.folder, copy), is_borrowed=is_borrowed)
        generator = Generator(sources.holding(file).completed(sources.files.values()), sources)
        if is_borrowed:
            generator = Generator(self._defined_in(generator), sources)
        return replace(self.of(generator), is_earlier=True)

    def _defined_in(self, earlier: Generator) -> FunctionsFile:
        """Its file without the symbols that came with later code. A prototype defines nothing."""
        now = self.generator

        def has(symbol: Symbol) -> bool:
            name = symbol.word
            if name in earlier.source_words:
                return True
            if name in now.source_words:
                return False
            is_pasted = name not in now.header_words
            has_code = bool(earlier.header_words or earlier.source_words)
            return name in earlier.header_words or (is_pasted and has_code)

        file = earlier.file
        functions = (replace(one, variants=(*filter(has, one.variants),)) for one in file.functions)
        return replace(
            file,
            functions=tuple(one for one in functions if one.variants and has(one.reference)),
            setup=file.setup if file.setup and has(file.setup) else None,
        )

    def rooted_at(self, folder: Path) -> Self:
        if folder not in self.folder.parents:
            return self
        generator = Generator(self.generator.file, self.generator.sources.rooted_at(folder))
        moved = self.of(generator, self.files[self.declaration])
        return replace(
            moved,
            revision=self.revision,
            uncommitted=self.uncommitted,
            is_sanitized=self.is_sanitized,
        )

    def counterpart(self, folder: Path) -> Self | None:
        if self.folder.is_relative_to(folder.resolve()):
            return self
        here = Path.cwd().resolve()
        below = self.folder.relative_to(here) if self.folder.is_relative_to(here) else Path()
        twin = self.load_copy(folder / below if (folder / below).is_dir() else folder)
        if not twin.generator.file.functions:
            raise InputError(f"{folder} has none of the functions of {self.generator.file.path}")
        return twin

    def _variants(self) -> Iterator[tuple[str, Symbol]]:
        for one in self.generator.file.functions:
            yield from ((f"{one.function.name}/{v.kind}", v) for v in one.variants)

    def unrun_variants(self, target: Target) -> dict[str, str]:
        has = offered_by(target)
        lacking = ((kernel, one.needs) for kernel, one in self._variants() if not one.needs <= has)
        return {kernel: ", ".join(sorted(needs)) for kernel, needs in lacking}

    def why_idle_on(self, target: Target) -> str | None:
        has = offered_by(target)
        can_run = any(one.needs <= has for _, one in self._variants())
        return None if can_run else "It lacks what each variant needs"

    def is_meant_for(self, target: Target) -> bool:
        """Code for `neon` alone seldom builds for 32 bits, unless someone asks."""
        core = core_architectures()
        shared = {feature.name for arch in core for feature in arch.features}
        has = offered_by(target)
        own = (one.needs for _, one in self._variants() if one.needs <= has)
        return not target.ladder and any(target.arch in core or needs - shared for needs in own)

    def must_read(self, file: str) -> bool:
        """A project has much that is no part of its library."""
        named = self.generator.sources.places.values()
        return not self.generator.file.project or file.partition("/")[2] in named

    def more_targets(self, chosen: Sequence[Target], among: Sequence[Target]) -> list[Target]:
        found: list[Target] = []
        for needs in (*self._needs.values(), *(part.needs for part in self.generator.file.parts)):
            if not any(needs <= offered_by(one) for one in (*chosen, *found)):
                found += [one for one in among if needs <= offered_by(one)][:1]
        return found

    def losses_since(self, base: Subject, target: Target) -> Iterator[tuple[str, str]]:
        assert isinstance(base, Functions)
        has = offered_by(target)
        before = [kernel for kernel, needs in base._needs.items() if needs <= has]
        offered = {kernel for kernel, needs in self._needs.items() if needs <= has}
        now = {one.function.name: one.function for one in self.generator.file.functions}
        for old in (one.function for one in base.generator.file.functions):
            own = [kernel for kernel in before if kernel.startswith(f"{old.name}/")]
            kept = [kernel for kernel in own if kernel in offered]
            yield from ((kernel, "is no longer offered") for kernel in own if kernel not in kept)
            causes = narrowings(old, now[old.name]) if kept else ()
            yield from ((kernel, cause) for cause in causes for kernel in kept)

    def kernel_functions(self) -> frozenset[str]:
        return frozenset(one.word for _, one in self._variants())

    def cmake_options(self, target: Target) -> Mapping[str, str]:
        has, file = offered_by(target), self.generator.file
        wanted = [*(one.needs for _, one in self._variants()), *(one.needs for one in file.parts)]
        needs = sorted({need for one in wanted if one <= has for need in one})
        options = {
            "NEEDS": ";".join(needs),
            "FLAGS": ";".join(flags_for(target, needs)),
            "TIER": target.tier_of(self.name),
        }
        if self.is_trial:
            options["IS_TRIAL"] = "ON"
        return options

    def outside_sources(self, engine: Engine, target: Target) -> Mapping[str, str]:
        return fetch_outside(self.generator, engine, target)

    def unoffered(self, target: Target, offered: Collection[str]) -> list[str]:
        has = offered_by(target)
        runnable = (
            d for d in self.generator.file.functions if any(v.needs <= has for v in d.variants)
        )
        return [one.function.name for one in runnable if one.function.name not in offered]

    def declarations(self) -> set[str]:
        return {self.declaration} & self.files.keys()

    def generated_files(self) -> dict[str, bytes]:
        texts = {
            "library.cmake": library_cmake(self.generator),
            **{
                f"check/prototypes{end}": self.generator.prototypes(own)
                for own, end in self.generator.units.items()
            },
        }
        return {f"native/runner/functions/{name}": text.encode() for name, text in texts.items()}

    def check(self, make: Maker) -> None:
        prototypes = read_prototypes(make("prototypes"))
        for index, (symbol, declared) in enumerate(self.generator.symbols, 1):
            if index not in prototypes:  # this target lacks its needs
                continue
            if not (prototype := prototypes[index]):
                symbol.place.refuse(f"{symbol.name} is no function")
            if declared:
                check_prototype(declared, symbol, prototype)
            elif prototype.parameters:
                symbol.place.refuse(f"{symbol.name} takes arguments", "Declare a wrapper.")

    def needs_of(self, kernel: str) -> frozenset[str]:
        return self._needs.get(kernel, frozenset())

    @functools.cached_property
    def _needs(self) -> dict[str, frozenset[str]]:
        return {kernel: one.needs for kernel, one in self._variants()}

    def notes(self, code: MachineCode, read: Maker, target: Target) -> Iterator[str]:
        yield from super().notes(code, read, target)
        prototypes = read_prototypes(read("prototypes"))
        signatures = {
            symbol: prototype.signature
            for index, (symbol, _) in enumerate(self.generator.symbols, 1)
            if (prototype := prototypes.get(index))
        }
        has = offered_by(target)
        built = [
            (one, v)
            for one in self.generator.file.functions
            for v in one.variants
            if v.needs <= has
        ]
        for one, variant in built:
            yield from (f"signature {signatures[symbol]}" for symbol in (variant, one.reference))
        starts = entries(code, len(built))
        yield json_note("constants", [constants_near(code, pair) for pair in starts])
        signs = {sign for _, one in built for sign in code.arch.signs_of(one.needs).values()}
        if target.is_soft:
            signs.add(code.arch.stands_in_as)
        yield json_note(SIGNS, telling_instructions(code, sorted(signs)))

    @contextmanager
    def explaining(self, target: Target) -> Iterator[None]:
        try:
            try:
                yield
            except BuildError as error:
                blame_the_declaration(self.generator, error.cause, target.name)
                raise
        except InputError as error:
            raise BuildError(error.cause) if self.is_earlier else error from None


SUBJECT = Functions
