"""Build the runners with which a draft is tried, and share its entries among them."""

import re
from collections.abc import Generator as Yielding
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from more_itertools import map_reduce

from crosslane.audit.run import Job, prepare
from crosslane.config.functions.entries import Declared, Symbol, type_name
from crosslane.config.functions.needs import offered_by
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import check_limits
from crosslane.config.matrix import Target
from crosslane.guest.session import Guest
from crosslane.guest.sites import Emulator
from crosslane.subjects.declared.generated import Generator
from crosslane.subjects.kinds.functions import Functions
from crosslane.support.background import usable_cores
from crosslane.support.console import say
from crosslane.support.errors import BuildError, InputError
from crosslane.support.forking import Work, shared_out
from crosslane.support.progress import progress_bar
from crosslane.toolchain.engines.process import Launch
from crosslane.tools.draft.entry import DraftEntry
from crosslane.tools.draft.layout import Build
from crosslane.tools.draft.pairing import Pairing
from crosslane.tools.draft.parameters import UndraftableError
from crosslane.tools.draft.probe import Probe
from crosslane.tools.draft.rehearsal import Rehearsal, align_by_convention
from crosslane.tools.draft.shapes import learn_shapes
from crosslane.tools.draft.survey import HeaderSurvey, first_error

Siblings = list[DraftEntry]  # with one reference


def _launch(survey: HeaderSurvey, subject: Functions, target: Target) -> Launch:
    job = Job(subject, [target], survey.compiler)
    return prepare(survey.engine, Emulator(survey.engine), job, target).launch


def _references_alone(
    survey: HeaderSurvey, build: Build, functions: Sequence[Function]
) -> Functions:
    """Each stands in for a variant too."""
    plain = survey.subject(build)
    file, sources = plain.generator.file, plain.generator.sources
    place = file.parts[0].headers[0]

    def declared(function: Function) -> Declared:
        own, again = (Symbol(function.reference, place) for _ in range(2))
        return Declared(function, own, (again,), place, place, (place,) * len(function.declared))

    generator = Generator(replace(file, functions=tuple(map(declared, functions))), sources)
    return replace(Functions.of(generator, plain.files[plain.declaration]), is_trial=True)


def _uncompiled(error: BuildError | InputError) -> set[str]:
    """The functions in which the compiler found errors, and those that they were inlined into."""
    return set(re.findall(r"(?:In function|inlined from) '(?:[^'(\n]* )?([\w:]+)[(']", error.cause))


def _share_out(title: str, work: Work[Siblings, Siblings], entries: Sequence[DraftEntry]) -> None:
    named = {one.name: one for one in entries}
    groups = list(map_reduce(entries, lambda one: one.reference).values())
    with progress_bar(title, len(groups)) as bar:
        for done in shared_out(groups, work, usable_cores()):
            for entry in done:
                vars(named[entry.name]).update(vars(entry))
            bar.advance()


def _builds(pairing: Pairing, build: Build) -> Iterator[Build]:
    """The likeliest first. Functions that the headers define need no sources."""
    running, library = (one for one in pairing.entries if one.is_running), pairing.survey.library
    symbols = {s for one in running for s in (one.reference, *(v.symbol for v in one.variants))}
    symbols -= {name for end in pairing.ends for name, s in end.functions.items() if s.is_defined}
    if build.project or build.sources or not symbols:
        yield build
    yield library.with_sources(
        replace(build, project=None), {s.rpartition(":")[2] for s in symbols}
    )


def learn_from_references(pairing: Pairing) -> Build:
    """Each entry gets its shapes. Returns the build that worked."""
    survey, build = pairing.survey, pairing.build
    for target, end in zip(survey.targets, pairing.ends, strict=True):
        waiting = (one for one in pairing.entries if one.is_running and not one.shapes)
        if not (own := [one for one in waiting if one.reference in end.functions]):
            continue
        errors = []
        for build in _builds(pairing, build):  # noqa: B020
            try:
                subject = _references_alone(survey, build, [one.open_function for one in own])
                _learn(_launch(survey, subject, target), own)
                break
            except (BuildError, InputError) as error:
                errors.append(first_error(error))
                how = build.project[0] if build.project else "its sources"
                say(f"The build with {how} fails: {errors[-1]}", "yellow")
        else:
            raise InputError(f"The library does not build: {errors[0]}", "Write the file by hand.")
    return build


def _learn(launch: Launch, entries: Sequence[DraftEntry]) -> None:
    def work(groups: Iterator[Siblings]) -> Yielding[Siblings, None, None]:
        with Guest(launch) as guest:
            for (entry,) in groups:
                with entry.noting_lacks():
                    if type_name(entry.reference) not in guest.description.types:
                        raise UndraftableError("add the source that defines its reference")
                    probe = Probe(guest, entry.open_function, entry.parameters)
                    entry.parameters, entry.shapes = learn_shapes(probe, entry.parameters)
                    entry.function.check()
                    check_limits(entry.function)
                yield [entry]

    _share_out("Watching the references", work, entries)


def _with_variants(
    survey: HeaderSurvey, build: Build, entries: Sequence[DraftEntry], target: Target
) -> Launch | None:
    """Those that do not compile are left out. None if the target has none then."""
    has = offered_by(target)
    while True:
        running = [one for one in entries if one.is_running]
        own = [(one, v) for one in running for v in one.variants if has.issuperset(v.needs or ())]
        if not own:
            return None
        subject = survey.subject(build, [line for one in running for line in one.lines()])
        try:
            return _launch(survey, subject, target)
        except (BuildError, InputError) as error:
            blamed = _uncompiled(error)
            for entry, variant in [(one, v) for one, v in own if v.symbol in blamed] or own:
                entry.leave_out(variant, f"it does not build for {target.name}", first_error(error))


def rehearse(pairing: Pairing, build: Build, entries: Sequence[DraftEntry]) -> None:
    survey, wide = pairing.survey, None
    launches = {
        offered_by(one): _with_variants(survey, build, entries, one) for one in survey.targets
    }
    plain, running = survey.targets[0], [one for one in entries if one.is_running]
    floats = (
        one for one in running if one.gives_floats and one.reference in pairing.ends[0].functions
    )
    if (functions := [one.function for one in floats]) and plain.arch.wider_floats:
        target = replace(plain, flags=(*plain.flags, *plain.arch.wider_floats))
        wide = _launch(survey, _references_alone(survey, build, functions), target)

    def work(groups: Iterator[Siblings]) -> Yielding[Siblings, None, None]:
        with ExitStack() as stack:
            guests = {stack.enter_context(Guest(one)): has for has, one in launches.items() if one}
            rehearsal = Rehearsal(guests, stack.enter_context(Guest(wide)) if wide else None)
            for siblings in groups:
                rehearsal.mend(siblings)
                yield siblings

    _share_out("Trying the draft", work, running)
    align_by_convention(running)
