"""What a change does to one build: which blocks it changes there, and what else."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from posixpath import basename

from crosslane.change.blocks import Probes, callable_names
from crosslane.change.builds import (
    BuildPlan,
    Configuration,
    assembled_in,
    plan_of,
    preprocessed,
    readers,
    sources_of,
)
from crosslane.change.diff import FileDiff
from crosslane.change.differences import Difference, differences
from crosslane.change.sites import entry_of
from crosslane.change.source import read_source
from crosslane.change.unit import Entity, Place, Unit
from crosslane.subjects import Subject
from crosslane.support.errors import BuildError
from crosslane.toolchain.engines import Engine

_PROTOTYPE = re.compile(r"(?m)^[ \t]*[A-Z_]+_API\b[^;{]*;")
_ACTS = re.compile(rb"\b_*(asm|alias|ifunc|constructor|destructor)_*\b")  # though it only declares
_NO_PLAN = BuildPlan(
    units={}, other_steps=[], variant_objects={}, generated={}, evaluated={}, opened={}
)


@dataclass(frozen=True)
class Sides:
    base: Subject
    head: Subject
    diffs: Sequence[FileDiff]

    @functools.cached_property
    def edited(self) -> set[Place]:
        """The head's lines that may differ in more than comments and spacing."""
        return {(d.new.name, line) for d in self.diffs for edit in d.edits for line in edit.new}

    def is_macro_use(self, place: Place, is_in_new_function: bool) -> bool:
        file, line = place
        is_edited = place in self.edited or (is_in_new_function and file in self.head.files)
        return is_edited and "?" not in read_source(file, self.head.files[file]).as_code.code[line]

    @functools.cached_property
    def changed_files(self) -> set[str]:
        """Also those out of scope, which the others may include."""
        base, head = self.base.files, self.head.files
        idle = {diff.new.name for diff in self.diffs if not diff.changes_code}
        return {n for n in base.keys() | head.keys() if base.get(n) != head.get(n)} - idle


@dataclass
class Reading:
    """One side of one build. It has only the units that may differ from the other side's."""

    subject: Subject
    plan: BuildPlan
    units: dict[str, Unit] = field(default_factory=dict)
    error: str = ""

    def read(self, engine: Engine, names: set[str]) -> None:
        def is_own(file: str) -> bool:
            return file in self.subject.files and self.subject.is_in_scope(file)

        wanted = names & self.plan["units"].keys() - self.units.keys()
        try:
            for name, output in preprocessed(engine, self.subject, self.plan, wanted).items():
                self.units[name] = Unit(name, output, is_own)
        except BuildError as error:
            self.error = error.cause

    @functools.cached_property
    def branches(self) -> dict[str, set[int]]:
        """Of each file that is read, those that some unit keeps."""
        kept: dict[str, set[int]] = defaultdict(set)
        for unit in self.units.values():
            for file, own in unit.branches.items():
                kept[file] |= own
        return dict(kept)


@dataclass(eq=False)
class Effect:
    sides: Sides
    configuration: Configuration
    base: Reading
    head: Reading
    probes: Probes
    changed_units: list[Unit] = field(default_factory=list)  # which are to get probes
    # Where only the machine code tells what changed. Each has the labels of its part, if not all.
    assembly: dict[str, set[str]] = field(default_factory=dict)
    why_all: str = ""  # why any case may be touched, and not only those that enter a function
    offers_other_calls: bool = False
    has_lost_code: set[str] = field(default_factory=set)  # files

    @property
    def is_felt(self) -> bool:
        return bool(self.why_all or self.probes.entered or self.offers_other_calls)

    def touch_all(self, why: str) -> None:
        self.why_all = self.why_all or why


def study(engine: Engine, sides: Sides, configuration: Configuration) -> Effect:
    base, head = (_reading(engine, side, configuration) for side in (sides.base, sides.head))
    effect = Effect(sides, configuration, base, head, Probes(sides.is_macro_use))
    if doubt := sides.head.untried_since(sides.base, engine, configuration.targets[0]):
        effect.touch_all(doubt)  # the two builds may be alike only because a part is missing
    suspects = _suspects(effect)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda side: side.read(engine, suspects), (base, head)))
    if head.error or base.error:
        effect.touch_all(f"the {'change' if head.error else 'base'} cannot be read by itself")
    if head.error:
        return effect
    pairs = [(base.units.get(name), unit) for name, unit in sorted(head.units.items())]
    pairs = [(old, new) for old, new in pairs if _may_differ(effect, old, new)]
    if any(not old or new.branches.keys() - old.branches.keys() for old, new in pairs):
        base.read(engine, {*base.plan["units"]})  # code may have moved, or be included anew
    for old, new in pairs:
        others = [unit for name, unit in base.units.items() if name != new.source]
        _compare(effect, old, new, others)
    for unit in effect.changed_units if not effect.why_all else ():
        effect.probes.mark_functions(unit)
    return effect


def _reading(engine: Engine, subject: Subject, configuration: Configuration) -> Reading:
    try:
        return Reading(subject, plan_of(engine, subject, configuration))
    except BuildError as error:
        return Reading(subject, _NO_PLAN, error=error.cause)


def _suspects(effect: Effect) -> set[str]:
    """The units whose command differs, or that may read a changed file."""
    sides, old, new = effect.sides, effect.base.plan, effect.head.plan
    units = old["units"].keys() | new["units"].keys()
    rebuilt = {name for name in units if old["units"].get(name) != new["units"].get(name)}
    if rebuilt or old["other_steps"] != new["other_steps"]:
        effect.touch_all("the commands of the build differ")
    if old["variant_objects"] != new["variant_objects"]:
        effect.touch_all("its variants are built otherwise")
    if _adapter(sides.base) != _adapter(sides.head):
        effect.offers_other_calls = True
        if sides.head.has_references:
            effect.touch_all("its functions are declared otherwise")
    generated = [
        read_source(name, text.encode("latin-1"))
        for plan in (old, new)
        for name, text in plan["generated"].items()
    ]
    changed = {name for name, _ in old["generated"].items() ^ new["generated"].items()}
    sources = [*sources_of(sides.base).values(), *sources_of(sides.head).values(), *generated]
    return rebuilt | forcing_headers(new) | readers(sources, changed | sides.changed_files)


def forcing_headers(plan: BuildPlan) -> set[str]:
    """The units that may read any header, since their command names one."""
    return {name for name, commands in plan["units"].items() if _has_forced_header(commands[0])}


def _has_forced_header(command: Sequence[str]) -> bool:
    """One of the runner's own includes nothing of the subject."""
    forced = re.findall(r"\0-(?:include|imacros)\0?([^\0]*)", "\0".join(command))
    return any("native/runner/" not in header for header in forced)


def _adapter(subject: Subject) -> dict[str, bytes]:
    """What of it a compiler reads. The commands tell of the rest."""
    return {k: v for k, v in subject.generated_files().items() if not k.endswith(".cmake")}


def _assembled(effect: Effect, unit: Unit) -> set[str]:
    """The changed files that it has the assembler read."""
    sources = sources_of(effect.sides.head)
    names = assembled_in(read_source(unit.source, unit.text))
    found: set[str] = set()
    while more := {one for one in sources if basename(one) in names} - found:
        found |= more
        names = {name for one in more for name in assembled_in(sources[one])}
    return found & effect.sides.changed_files


def _may_differ(effect: Effect, old: Unit | None, new: Unit) -> bool:
    if new.is_nasm:
        return not old or old.surroundings != new.surroundings
    if b".inc" in new.text and (files := _assembled(effect, new)):
        effect.touch_all(f"the assembler reads {min(files)}")
        effect.assembly[new.source] = set()
        for file in files:
            new.branches[file].add(0)
    if old and old.surroundings != new.surroundings:
        effect.touch_all(f"{new.source} includes other things")
    return not old or old.text != new.text


def _compare(effect: Effect, old: Unit | None, new: Unit, base_units: Sequence[Unit]) -> None:
    if new.is_assembly:
        is_same = (
            old and old.text.split() == new.text.split() and len(old.places) == len(new.places)
        )
        if new.is_nasm or not is_same:
            effect.touch_all(f"{new.source} is assembly")
            effect.assembly[new.source] = set()
        return
    found, gone = differences(old, new, base_units)
    if effect.base.error:  # then all its code would count as new
        found = [one for one in found if _is_edited(effect.sides, new, one.entity)]
    effect.has_lost_code.update(old.place_at(one.node.start_byte)[0] for one in gone if old)
    functions = {one.entity.name for one in found if one.entity.function}
    declared = [*(one.entity for one in found if not one.entity.function), *gone]
    far_reaching = [one for one in declared if not _is_harmless(one, functions, old, new)]
    for entity in far_reaching:
        effect.touch_all(f"{entity.name or 'a declaration'} may matter anywhere")
    found = found if functions or far_reaching else []
    for entity in (one.entity for one in found if one.entity.is_constexpr):
        effect.touch_all(f"the compiler may work out {entity.name} anywhere")
    is_reordered = old and not (found or declared) and _squeezed(old.text) != _squeezed(new.text)
    if is_reordered or (old and old.frame != new.frame):
        effect.touch_all(f"{new.source} changed outside its functions")
    if effect.sides.head.may_be_uncalled(new.source) and functions:
        functions &= callable_names(new, _named_outside(effect.sides.head, new.source))
    for difference in found:
        _add(effect, new, difference, is_callable=difference.entity.name in functions)
    # What is only added to a type breaks no assert, so the unit need not be compiled with them.
    is_wanted = effect.probes.has_any(new) or any(
        one.has_lost_tokens or one.entity.function for one in found
    )
    if is_wanted and len(effect.head.plan["units"][new.source]) == 1:  # or one text would not do
        effect.changed_units.append(new)
    elif is_wanted:
        effect.touch_all(f"{new.source} is compiled more than once")
    if any(not entry_of(f).insertions for one in found if (f := one.entity.function)):
        effect.touch_all("a changed function cannot take a probe")


def _add(effect: Effect, unit: Unit, difference: Difference, *, is_callable: bool) -> None:
    if re.match(rb"_*asm_*\b", text := difference.entity.text):
        labels = re.findall(r"\w+", text.decode("latin-1"))
        effect.assembly.setdefault(unit.source, set()).update(labels)
    else:
        effect.probes.add(unit, difference, is_callable=is_callable)


def _squeezed(text: bytes) -> bytes:
    return b"".join(text.split())


def _is_harmless(entity: Entity, functions: set[str], old: Unit | None, new: Unit) -> bool:
    """A prototype is, if its function changes too, or if only changed functions can name it.

    So is a static function that is gone with all its uses, since its callers have changed.
    """
    if entity.function and entity.name.isidentifier() and not entity.scope:
        is_static = any(word.text == b"static" for word in entity.function.children)
        return is_static and not new.count(entity.name) and not _ACTS.search(entity.text)
    if not _is_prototype(entity) or not old:
        return False
    counts = [unit.count(entity.name) for unit in (old, new)]
    return entity.name in functions or min(counts) == 0 or max(counts) == 1


def _is_prototype(entity: Entity) -> bool:
    """In C++, a variable with a constructor can look like one, but takes values."""
    declarator = entity.node.child_by_field_name("declarator")
    while declarator and declarator.type in ("pointer_declarator", "reference_declarator"):
        declarator = declarator.named_children[-1]
    if not declarator or declarator.type != "function_declarator" or _ACTS.search(entity.text):
        return False
    parameters = declarator.child_by_field_name("parameters")
    return all(
        one.child_count > 1 or one.text == b"void" or one.type != "parameter_declaration"
        for one in (parameters.named_children if parameters else ())
    )


def _is_edited(sides: Sides, unit: Unit, entity: Entity) -> bool:
    return any(unit.place_at(token.start) in sides.edited for token in entity.tokens)


def _named_outside(subject: Subject, source: str) -> set[str]:
    """In other files. A public prototype calls nothing."""
    others = (_words_of(name, text) for name, text in subject.build_files.items() if name != source)
    return set().union(*others)


@functools.lru_cache(maxsize=1024)
def _words_of(name: str, content: bytes) -> frozenset[str]:
    return frozenset(
        re.findall(r"\w+", _PROTOTYPE.sub("", read_source(name, content).as_code.text))
    )
