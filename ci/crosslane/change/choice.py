"""Which targets and compilers a change needs. It never depends on what has been fetched."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from more_itertools import unique_everseen

from crosslane.arch import ARCHITECTURES, FEATURES, GENERIC, Arch
from crosslane.audit.run import Job, prepare
from crosslane.change.blocks import callers_of
from crosslane.change.builds import Configuration, configurations, plan_of, readers, sources_of
from crosslane.change.effect import Effect, Reading, Sides, forcing_headers, study
from crosslane.change.ledger import Account, Ledger
from crosslane.change.lines import SYSTEMS, ChangedLine, Gap, gaps
from crosslane.change.options import instruction_flags, switches_for
from crosslane.change.source import Source, conditions_of, read_source
from crosslane.config.matrix import Compiler, Matrix, Target
from crosslane.guest.sites import Emulator
from crosslane.subjects import kleidiai
from crosslane.support.background import usable_cores
from crosslane.support.errors import BuildError, GuestError
from crosslane.toolchain.engines import Engine
from crosslane.toolchain.engines.additions import QEMU_VERSION
from crosslane.toolchain.engines.base import core_architectures

EngineFor = Callable[[Compiler], Engine]  # fetches the compiler if it must
Chosen = list[tuple[Effect, Sequence[Target]]]

_COMPILERS_MACRO = re.compile(rf"\b(?!{SYSTEMS}\b|__cplusplus)__\w+")
_ASKS_THE_CPU = re.compile(rb"(?i)cpu_(has|get|supports)|features|vlen|svcnt|hwcap|cpuid")
_QUICKLY_ASKED = Gap.UNEVALUATED, Gap.UNREAD, Gap.HIDDEN


@dataclass
class Chooser:
    engine_for: EngineFor
    matrix: Matrix
    sides: Sides
    allowed: Sequence[Target]
    compiler: Compiler
    is_ignored: Callable[[ChangedLine], bool]
    asked: list[Effect] = field(default_factory=list)  # the builds that account for lines
    _studied: dict[tuple[str, str], Effect] = field(default_factory=dict)

    def effect_on(self, build: Configuration) -> Effect:
        if (key := (build.compiler.name, build.targets[0].name)) not in self._studied:
            self._studied[key] = study(self.engine_for(build.compiler), self.sides, build)
        return self._studied[key]

    @functools.cached_property
    def _builds(self) -> list[Configuration]:
        """The order is the same on every machine."""
        targets = sorted(self.allowed, key=lambda one: (bool(one.ladder), is_special(one)))
        return configurations(self.sides.head, targets, self.compiler)

    def exactly_these(self) -> Chosen:
        return [(one, one.configuration.targets) for one in self._ask(self._builds)]

    def _ask(self, builds: Sequence[Configuration]) -> list[Effect]:
        self.engine_for(self.compiler).provide(*(build.targets[0].arch for build in builds))
        with ThreadPoolExecutor(usable_cores()) as pool:
            self.asked += (effects := list(pool.map(self.effect_on, builds)))
        return effects

    def first(self) -> Chosen:
        """The default targets, and for code of one architecture all that share its build."""
        usual = [one for one in self.allowed if one.name in self.matrix.default]
        for side in self.sides.base, self.sides.head:
            usual += side.more_targets(usual, self.allowed)
        effects = self._ask([one for one in self._builds if any(t in usual for t in one.targets)])
        if self._has_vector_macros(effects):
            scalable = (one for one in self._builds if len({t.vlen for t in one.targets}) > 1)
            asked = [effect.configuration for effect in effects]
            plain = (one for one in scalable if not is_special(one.targets[0]))
            effects += self._ask([one for one in plain if one not in asked])
            return [(effect, effect.configuration.targets) for effect in effects]
        chosen: Chosen = []
        for effect in effects:
            targets = effect.configuration.targets
            others = [
                one for one in effects if one.configuration.targets[0].arch != targets[0].arch
            ]
            is_shared = others and all(
                _places(effect) <= _places(other) and other.is_felt for other in others
            )
            chosen.append((effect, [t for t in targets if t in usual] if is_shared else targets))
        return chosen

    def _has_vector_macros(self, effects: Sequence[Effect]) -> bool:
        """Whether an edited block is written once for any SIMD unit, and differs for each."""
        head, spellings = self.sides.head, defaultdict(set)
        for key, block in (pair for one in effects for pair in one.probes.blocks.items()):
            for file, line in block.places & self.sides.edited:
                conditions = conditions_of(read_source(file, head.files[file]).as_code, line)
                if {*re.findall(r"\w+", conditions)} & {*head.simd_macros}:
                    spellings[key].add(block.spelling)
        return any(len(some) > 1 for some in spellings.values())

    def for_options(self) -> Chosen:
        """A build so far, with an option of the tree turned the other way."""
        chosen: Chosen = []
        head, tried = self.sides.head, set()
        left = self._gaps(self.asked) if head.takes_options else []
        for line, plain in itertools.product(left, self.asked):
            target = plain.configuration.targets[0]
            if line.place not in {one.place for one in left} or is_special(target):
                continue
            if not self._may_close(line, plain.configuration, False):
                continue
            for switch in switches_for(head, line, head.cmake_options(target)):
                if (target.name, switch) in tried or switch[0] == kleidiai.OPTION:
                    continue
                tried.add((target.name, switch))
                build = Configuration(self.compiler, (target.with_option(*switch),))
                if not self._is_plain_but_for_code(build, plain):
                    continue
                effect = self.effect_on(build)
                rest = self._gaps([*self.asked, effect])
                if not effect.head.error and len(rest) < len(left) and self._base_runs(build):
                    left = rest
                    self.asked.append(effect)
                    chosen.append((effect, build.targets))
                    break
        return chosen

    def _is_plain_but_for_code(self, build: Configuration, plain: Effect) -> bool:
        """An option may need a library that is not there, or instructions that the CPU lacks."""
        with suppress(BuildError):
            plan = plan_of(self.engine_for(build.compiler), self.sides.head, build)
            return instruction_flags(plan) == instruction_flags(plain.head.plan)
        return False

    def _base_runs(self, build: Configuration) -> bool:
        engine, job = self.engine_for(build.compiler), Job(self.sides.base, (), build.compiler)
        with suppress(BuildError, GuestError):
            return bool(prepare(engine, Emulator(engine), job, build.targets[0]))
        return False

    def for_gaps(self, *, other_targets: bool) -> Chosen:
        """The builds that compile what those so far leave out."""
        chosen: Chosen = []
        left = self._gaps(self.asked)
        for build in self._candidates(other_targets):
            is_other_compiler = build.compiler != self.compiler
            if self.may_close_any(left, build, is_other_compiler):
                effect = self.effect_on(build)
                is_sound = not (effect.base.error and effect.head.error)
                if is_sound and len(rest := self._gaps([*self.asked, effect])) < len(left):
                    left = rest
                    self.asked.append(effect)
                    chosen.append((effect, build.targets))
        return chosen

    def for_other_macros(self) -> Chosen:
        """An edit that changes no token here may do so where a macro is defined otherwise."""
        felt = {place for effect in self.asked for place in _places(effect)}
        places: set[tuple[str, int]] = set()
        words: set[str] = set()
        for diff, edit in ((one, edit) for one in self.sides.diffs for edit in one.edits):
            if diff.new.is_code and not (own := {(diff.new.name, n) for n in edit.new}) & felt:
                places |= own
                was = {word for line in edit.old for word in diff.old.tokens(line)}
                words |= was ^ {word for line in edit.new for word in diff.new.tokens(line)}
        conditions = " ".join(
            condition.text
            for source in sources_of(self.sides.head).values()
            for one in source.directives
            if one.macro in words
            for branch in source.nesting(one.lines.start)
            for condition in source.branches[branch].conditions
        )
        chosen: Chosen = []
        for build in unique_everseen(self._builds, lambda one: one.targets[0].arch):
            arch = build.targets[0].arch
            is_asked = any(one.configuration.targets[0].arch == arch for one in self.asked)
            is_likely = not is_asked and re.search(arch.source_marks, conditions)
            if is_likely and _places(effect := self.effect_on(build)) & places:
                places -= _places(effect)
                self.asked.append(effect)
                chosen.append((effect, build.targets))
        return chosen

    def for_variants(self) -> Chosen:
        """The ladders, if the change may give a variant other flags or another score."""
        if not any(map(self.sides.head.decides_variant, self.sides.changed_files)):
            return []
        asked = [effect.configuration for effect in self.asked]
        near = {build.targets[0].arch for build in asked}
        ladders = (one for one in self._builds if one.targets[0].ladder and one not in asked)
        effects = (self.effect_on(one) for one in ladders if one.targets[0].arch in near)
        sound = [one for one in effects if not (one.base.error and one.head.error)]
        self.asked += sound
        return [(effect, effect.configuration.targets) for effect in sound]

    def _gaps(self, effects: Sequence[Effect]) -> list[ChangedLine]:
        return [line for line in gaps(self.sides, effects) if not self.is_ignored(line)]

    def _candidates(self, other_targets: bool) -> Iterator[Configuration]:
        taken = [effect.configuration for effect in self.asked]
        builds = [one for one in self._builds if other_targets and one not in taken]
        sources = (diff.new for diff in self.sides.diffs)
        if all(one.is_code and self.sides.head.decides_variant(one.name) for one in sources):
            builds.sort(key=lambda one: not one.targets[0].ladder)
        yield from builds
        for compiler in (one for one in self.matrix.compilers.values() if one != self.compiler):
            yield from (Configuration(compiler, one.targets) for one in self._builds)

    def out_of_reach(self, line: ChangedLine) -> str:
        """The name of the hardware that it is for, if no target can have that."""
        known = self.sides.head.out_of_reach
        return next((one.title for one in known if one.marks(line.place[0], line.needed)), "")

    def may_close_any(
        self, lines: Sequence[ChangedLine], build: Configuration, is_other_compiler: bool = False
    ) -> bool:
        """Asking CMake, or reading a few units of the head, is much quicker than a study."""
        likely = [line for line in lines if self._may_close(line, build, is_other_compiler)]
        if any(one.is_deleted or one.gap not in _QUICKLY_ASKED for one in likely):
            return True
        if not likely:
            return False
        head, engine = self.sides.head, self.engine_for(build.compiler)
        engine.provide(build.targets[0].arch)
        try:
            plan = plan_of(engine, head, build)
        except BuildError:
            return True
        hidden = [line.place for line in likely if line.gap is Gap.HIDDEN]
        if hidden and _may_keep(engine, Reading(head, plan), hidden):
            return True
        unread = {line.place[0] for line in likely if line.gap is Gap.UNREAD}
        read = {*plan["units"], *plan["opened"], *plan["evaluated"]}
        generated = (
            read_source(n, text.encode("latin-1")) for n, text in plan["generated"].items()
        )
        return bool(readers([*sources_of(head).values(), *generated], unread) & read) or any(
            number in plan["evaluated"].get(file, ()) for file, number in (o.place for o in likely)
        )

    def _may_close(self, line: ChangedLine, build: Configuration, is_other_compiler: bool) -> bool:
        arch, head = build.targets[0].arch, self.sides.head
        if self.out_of_reach(line) or line.is_for_another_system:
            return False
        named = [one for one in ARCHITECTURES.values() if _names(line, one)]
        text = f"{line.place[0]} {line.clue} {line.needed}"
        target = build.targets[0]
        is_dear = kleidiai.is_used(target.ggml) or (target.is_soft and line.gap is Gap.UNEVALUATED)
        if is_dear and not _names_mark(target, text):
            return False  # its parts would be fetched only to ask
        if is_other_compiler:
            is_usual = any(one.name in self.matrix.default for one in build.targets)
            is_asked = any(one.configuration.targets == build.targets for one in self.asked)
            is_fitting = arch in named if named else is_usual
            return bool(
                is_asked
                and is_fitting
                and line.gap is Gap.HIDDEN
                and _COMPILERS_MACRO.search(line.clue)
            )
        for text in line.place[0], line.needed:
            homes = [one for one in ARCHITECTURES.values() if re.search(one.source_marks, text)]
            if homes and arch not in homes and arch not in named:
                return False
        return arch in named or arch in core_architectures() or head.has_references

    def for_unreached(
        self, ledger: Ledger, tried: Sequence[str], is_waived: Callable[[str], bool]
    ) -> Iterator[tuple[Effect, list[Target]]]:
        """Other targets of an architecture for its own code, and a portable one for shared code."""
        builds = [one for one in self._builds if not one.targets[0].ladder]
        portable = [b for b in builds if b.targets[0].tier == GENERIC][:1]
        felt = {one.configuration.targets[0].arch for one in self.asked}
        idle = {one.block.name for one in ledger.unsettled if not one.is_entered}
        varies = functools.cache(functools.partial(self._depends_on_target, idle))
        for build in sorted(builds, key=lambda b: not any(t.name in tried for t in b.targets)):
            arch = build.targets[0].arch
            targets = [
                t
                for t in build.targets
                if t.name not in tried and not self.sides.head.why_idle_on(t)
            ]
            is_built = len(targets) < len(build.targets)
            is_wanted = False
            for one in ledger.unsettled:
                home = {target.arch for target in one.compiled_for}
                if one.obstacle or is_waived(min(one.block.places)[0]):
                    continue
                if is_special(build.targets[0]):
                    is_wanted |= self._may_reach(build.targets[0], one)
                    continue
                is_near = (is_built and arch in home) or (build in portable and home == felt)
                is_wanted |= (home == {arch}) or (is_near and varies(one.block.name))
            if targets and is_wanted:
                effect = self.effect_on(build)
                if effect.assembly or any(
                    not a.is_settled for _, a in ledger.of(effect.probes.blocks)
                ):
                    yield effect, targets

    def _may_reach(self, special: Target, account: Account) -> bool:
        """Such a build is dear, so the block or a use of its function must be for it."""
        if any(is_special(one) and one.arch == special.arch for one in account.compiled_for):
            return True
        name = account.block.name.rpartition("::")[2]
        return not account.is_entered and any(
            _names_mark(special, f"{file} {conditions_of(source, line)}")
            for file, source in sources_of(self.sides.head).items()
            if source.is_code and name
            for line in source.mentions(name)
            if self._is_hidden(source, line)
        )

    def _depends_on_target(self, idle: Set[str], name: str) -> bool:
        """Whether another target may go further into this shared function than those so far.

        `idle` has the changed functions that no case has entered.
        """
        head = self.sides.head
        bodies = {
            (one.head.units[source], body)
            for one in self.asked
            for (source, own), body in one.probes.bodies.items()
            if own == name
        }
        if not bodies:  # data, which any code may read
            return True
        plain = name.rpartition("::")[2]
        if name not in idle:
            texts = (entity.text for unit, _ in bodies for entity in unit.named(plain))
            return len({body for _, body in bodies}) > 1 or any(map(_ASKS_THE_CPU.search, texts))
        callers = {caller for unit, _ in bodies for caller in callers_of(unit, plain)}
        if any(re.fullmatch(head.portable_functions, caller) for caller in callers):
            return True
        units = [unit for unit, _ in bodies]
        texts = (
            entity.text for unit in units for one in callers - idle for entity in unit.named(one)
        )
        return any(map(_ASKS_THE_CPU.search, texts)) or any(
            self._is_hidden(source, line)
            for file, source in sources_of(head).items()
            if source.is_code and head.is_in_scope(file)
            for caller in callers
            for line in source.mentions(caller)
        )

    def _is_hidden(self, source: Source, line: int) -> bool:
        """Under a condition that no build so far is known to meet."""
        kept = (branch for one in self.asked for branch in one.head.branches.get(source.name, ()))
        return source.branch_of(line) not in {0, *kept}


def _may_keep(engine: Engine, reading: Reading, places: Sequence[tuple[str, int]]) -> bool:
    """Whether the conditions of a build let one of these lines through."""
    sources = sources_of(reading.subject)
    generated = (read_source(n, t.encode("latin-1")) for n, t in reading.plan["generated"].items())
    units = readers([*sources.values(), *generated], {file for file, _ in places})
    reading.read(engine, units | forcing_headers(reading.plan))
    return bool(reading.error) or any(
        sources[file].as_code.branch_of(line) in reading.branches.get(file, ())
        for file, line in places
    )


def _marks_of(target: Target) -> list[str]:
    """The words for what it has, and a build of the usual toolchain under QEMU has not."""
    features = (FEATURES[name] for name in target.features)
    rare = (one.name for one in features if not one.is_emulated or one.first_qemu > QEMU_VERSION)
    return [*rare, *(["kleidiai"] if kleidiai.is_used(target.ggml) else [])]


def is_special(target: Target) -> bool:
    return bool(_marks_of(target))


def _names_mark(special: Target, text: str) -> bool:
    stems = (re.sub(r"(?<=avx512)\w+|2$", "", mark) for mark in _marks_of(special))
    return any(stem in text.lower().replace("_", "") for stem in stems)


def _places(effect: Effect) -> set[tuple[str, int]]:
    own = {place for block in effect.probes.blocks.values() for place in block.places}
    return own | {(source, 0) for source in effect.assembly}


def _names(line: ChangedLine, arch: Arch) -> bool:
    if line.gap is Gap.UNEVALUATED:
        words = (arch.family or arch.name, arch.cmake_processor[:3])
        return any(word.lower() in line.clue.lower() for word in words)
    return bool(re.search(arch.source_marks, line.clue))
