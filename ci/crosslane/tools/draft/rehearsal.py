"""Run a few cases of each entry, and mend what the draft got wrong.

A variant that fails stays in, so that `test` reports it, unless a guess may well be the cause.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from more_itertools import first, map_reduce

from crosslane.audit.judge import Outcome
from crosslane.audit.reference import run_beside_reference
from crosslane.config.functions.entries import type_name
from crosslane.config.functions.sizes import check_limits
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.cases.case import Case
from crosslane.ops.declared.cases import cases
from crosslane.ops.declared.outputs import counted_outputs
from crosslane.ops.declared.presets import changed_elements, first_contents
from crosslane.ops.description import OfferedType
from crosslane.support.vocabulary import Symptom
from crosslane.tools.draft.entry import POSITIVE, DraftEntry, limit_range
from crosslane.tools.draft.parameters import ParameterUse, UndraftableError
from crosslane.tools.draft.precision import propose_tolerance
from crosslane.tools.draft.suffixes import NamedVariant, words_of

_PER_FAMILY, _PLAIN = 2, 14  # cases
_RANGES = "0..65520", "0..255", "1..15", "1..2"
_STEPS, _ALIGNMENTS = (2, 4, 8, 16, 32, 64), (16, 32, 64)
_CONVENTION = 3  # functions
_BITS = 12, 10, 8, 4
_APPROXIMATED = re.compile(
    r"a?(sin|cos|tan)h?2?f?|sincos|exp(2|10|m1|fast)?f?|log(2|10|1p)?f?|pow(er)?f?|erf|sigmoid|[gs]ilu"
    r"|gelu|softmax|(inv|r)?sqrt|rotator2?"
)
Failures = dict[NamedVariant, Outcome]
Guess = tuple[Mapping[str, Any], str]  # what callers may have to keep to, as fields and in words


def sample_calls(entry: DraftEntry) -> list[Call]:
    """Of each family a short case and a long one, and more of the random ones."""
    info = OfferedType(type_name(entry.variants[0].symbol), 1, 1, "", frozenset())
    chosen: list[Case] = []
    for family, some in map_reduce(cases(entry.function, info), lambda case: case.family).items():
        start, count = (0, _PLAIN) if family == "random" else (len(some) // 4, _PER_FAMILY)
        places = np.linspace(start, len(some) - 1, count)
        chosen += (some[at] for at in dict.fromkeys(places.astype(int)))
    return [case.build(0, lambda _: b"") for case in chosen]


@dataclass
class Rehearsal:
    guests: Mapping[Guest, frozenset[str]]  # one for each build, with what its target offers
    wide: Guest | None  # has the references in a higher precision

    def _offering(self, entry: DraftEntry, variant: NamedVariant) -> Iterator[Guest]:
        for guest in self.guests:
            info = guest.description.types.get(type_name(variant.symbol))
            if info and any(one.name == entry.name for one in info.declared):
                yield guest

    def mend(self, siblings: Sequence[DraftEntry]) -> None:
        """They have one reference."""
        for entry in siblings:
            self._drop_undefined(entry)
            with entry.noting_lacks():
                if entry.variants:
                    self._settle_reference(entry)
        running = [one for one in siblings if one.variants and not one.lack]
        failures = [self._failures(one, one.variants) for one in running]
        failing = [variant for some in failures for variant in some]
        # Code for different CPUs seldom has the same fault, so then the draft is likelier wrong.
        count = sum(len(one.variants) for one in running)
        is_common = 2 * len(failing) > count and len({one.needs for one in failing}) > 1
        for entry, some in zip(running, failures, strict=True):
            if some:
                guesses = [*_scalar_ranges(entry)] if is_common or len(failing) == count else []
                if is_common and not _is_approximated(entry):
                    guesses += _conventions(entry)
                self._settle_variants(entry, some, guesses, is_common=is_common)

    def _drop_undefined(self, entry: DraftEntry) -> None:
        for variant in [*entry.variants]:
            able = [g for g, has in self.guests.items() if has.issuperset(variant.needs or ())]
            if not able or able != [*self._offering(entry, variant)]:
                entry.leave_out(variant, "no source defines it for a target that could run it")

    def _settle_reference(self, entry: DraftEntry) -> None:
        pairs = (
            (one, v)
            for one in self.guests
            for v in entry.variants
            if one in self._offering(entry, v)
        )
        guest, offered = next(pairs)

        def replies() -> list[tuple[Call, Reply]]:
            check_limits(entry.function)
            calls = [call.of_variant(type_name(offered.symbol)) for call in sample_calls(entry)]
            return [(c, guest.call(c, portable=True, preset=first_contents(c))) for c in calls]

        runs, ranges = replies(), list(_RANGES) if entry.whole_scalars else []
        while failed := first((r for _, r in runs if r.ending is not Ending.DONE), None):
            if not ranges:
                where = f" at {failed.fault_buffer}" if failed.fault_buffer else ""
                raise UndraftableError(
                    f"give legal ranges, since the reference fails{where} with these"
                )
            entry.integers = ranges.pop(0)
            runs = replies()
        if not all(map(_is_finite, runs)):
            entry.floats = POSITIVE
            entry.remarks.append(
                "the reference is not finite at zero or below, so the inputs are above"
            )
            runs = replies()
        if not _tells_anything(runs):
            raise UndraftableError(
                "give inputs for which the reference writes each output, and not always the same"
            )
        is_wide = self.wide and type_name(entry.reference) in self.wide.description.types
        entry.tolerance = propose_tolerance(self.wide if is_wide else None, runs)

    def _failures(self, entry: DraftEntry, among: Sequence[NamedVariant]) -> Failures:
        found: Failures = {}
        for call in sample_calls(entry):
            known: dict[Guest, Reply] = {}
            for variant in (one for one in among if one not in found):
                own = call.of_variant(type_name(variant.symbol))
                outcomes = (
                    run_beside_reference(g, own, known)[2] for g in self._offering(entry, variant)
                )
                if failed := first((one for one in outcomes if one.failed), None):
                    found[variant] = failed
        return found

    def _settle_variants(
        self, entry: DraftEntry, failures: Failures, guesses: Sequence[Guess], *, is_common: bool
    ) -> None:
        for change, remark in guesses:
            if not self._failures(replace(entry, **change), [*failures]):
                vars(entry).update(change)
                name = min(one.symbol for one in failures)
                entry.narrowed = f"{remark}, since {name} fails otherwise"
                return
        crashing = [one for one, outcome in failures.items() if outcome.symptom is Symptom.CRASH]
        wider = (one for one in _ALIGNMENTS if one > entry.align and crashing)
        fitting = (one for one in wider if not self._failures(replace(entry, align=one), crashing))
        entry.crashes_below = first(fitting, 0)
        common = "most variants do, so say what is legal or tolerated" if is_common else ""
        if why := _doubt(entry) or common:
            for variant, outcome in failures.items():
                entry.leave_out(variant, f"it fails; {why}", outcome.detail.partition(";")[0])


def align_by_convention(entries: Sequence[DraftEntry]) -> None:
    """One variant that crashes for want of alignment is a fault, and several are a convention."""
    crashing = [one for one in entries if one.crashes_below and one.is_running]
    if len(crashing) < _CONVENTION:
        return
    for entry in crashing:
        entry.align = entry.crashes_below
        entry.narrowed = "the alignment, since several of this library's variants crash without it"


def _scalar_ranges(entry: DraftEntry) -> Iterator[Guess]:
    if names := ", ".join(entry.whole_scalars):
        later = _RANGES[_RANGES.index(entry.integers) + 1 :] if entry.integers else _RANGES
        yield from (({"integers": one}, f"the range of {names}") for one in later[:-1])


def _conventions(entry: DraftEntry) -> Iterator[Guess]:
    has_sizes = any(one.use is ParameterUse.SIZE for one in entry.parameters)
    steps = [one for one in _STEPS if one > entry.step and has_sizes]
    yield from (({"step": one}, "the step") for one in steps)
    for align in (one for one in _ALIGNMENTS if one > entry.align):
        yield {"align": align}, "the alignment"
        yield from (({"align": align, "step": s}, "the alignment and the step") for s in steps[-1:])
    if entry.wide_integers:
        yield from (({"bits": bits}, "the ranges of the inputs") for bits in _BITS)


def _doubt(entry: DraftEntry) -> str:
    if names := [*entry.settings, *(one.name for one in entry.parameters if limit_range(one))]:
        return f"give the legal values of {', '.join(names)}"
    return "give the tolerance and the range that it promises" if _is_approximated(entry) else ""


def _is_approximated(entry: DraftEntry) -> bool:
    return entry.gives_floats and any(map(_APPROXIMATED.fullmatch, words_of(entry.name)))


def _is_finite(run: tuple[Call, Reply]) -> bool:
    outputs = counted_outputs(run[0], run[1].output) if run[1].ending is Ending.DONE else []
    return all(np.isfinite(one).all() for one in outputs)


def _tells_anything(runs: Sequence[tuple[Call, Reply]]) -> bool:
    seen: list[set[object]] = [set() for _ in runs[0][0].outputs]
    for call, reply in (run for run in runs if run[1].ending is Ending.DONE):
        written = zip(
            counted_outputs(call, reply.output), changed_elements(call, reply), strict=True
        )
        for values, (numbers, is_changed) in zip(seen, written, strict=True):
            values.update(np.unique(numbers[is_changed])[:2].tolist())
    return all(seen) and any(len(one) > 1 for one in seen)
