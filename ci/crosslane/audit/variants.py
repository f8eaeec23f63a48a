"""What no one case can show of a variant: that it ran its own vector code, to some effect."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from more_itertools import first, map_reduce, take

from crosslane.audit.stacks import Stacks, read_stacks
from crosslane.config.functions.arguments import Role
from crosslane.config.functions.entries import type_name
from crosslane.config.functions.signature import Function
from crosslane.guest.session import Guest
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.cases.case import Case
from crosslane.ops.declared.outputs import counted_outputs
from crosslane.ops.declared.presets import changed_elements, far_from, first_contents
from crosslane.results.schema import CaseRecord, Failure, kernel_of
from crosslane.subjects import Subject
from crosslane.subjects.declared.evidence import SIGNS
from crosslane.subjects.notes import read_json_note
from crosslane.support.vocabulary import FAST_PATH, NO_STAND_IN, Symptom, Verdict
from crosslane.toolchain.engines import Engine
from crosslane.trace.binary import read_runner
from crosslane.trace.probes import reached_addresses

if TYPE_CHECKING:
    from crosslane.audit.run import Ready

_GLANCE = 2**16  # elements, among which two that differ are looked for
_NO_INTRINSIC = (
    "it ran vector code but no intrinsic of those that it needs, so only a real CPU can tell "
    "whether it falls back"
)


@dataclass
class _Variant:
    function: Function
    record: CaseRecord  # of its fast-path case, which gets the verdict
    waiting: Iterator[Case]
    signs: Mapping[str, str]
    lesser: set[str]  # its siblings that need less
    reference: int = 0
    may_be_wider: bool = False  # on a soft target, its vector code has no intrinsic that tells
    reached: set[int] = field(default_factory=set)  # by it, and not by its reference
    written: set[str] = field(default_factory=set)  # the outputs that had something to compare
    values: dict[str, set[str]] = field(default_factory=dict)  # up to two of each

    @property
    def unwritten(self) -> list[str]:
        """An array of pointers counts as one output, since a function may only read some rows."""
        names = []
        for one in self.function.declared:
            if one.is_written and one.role is not Role.SCRATCH:
                members = re.compile(rf"{one.name}(_\d+){{{one.levels}}}")
                if not any(map(members.fullmatch, self.written)):
                    names.append(one.name)
        return names

    @property
    def is_constant(self) -> bool:
        """A function that is given no data may well be."""
        has_data = any(not one.is_fixed for one in self.function.fed)
        return has_data and all(len(seen) < 2 for seen in self.values.values())


class _Watcher:
    """Traps in the runner tell what ran, so this works on a real CPU too."""

    def __init__(self, guest: Guest, addresses: Sequence[int], seed: int) -> None:
        self._guest, self._seed = guest, seed
        self._reached = functools.partial(reached_addresses, guest, addresses)
        self._reached()

    def follow(self, variant: _Variant, case: Case) -> None:
        call = case.build(self._seed, lambda _: b"")
        reference = self._guest.call(call, portable=True, preset=first_contents(call))
        by_reference = self._reached()
        if reference.ending is not Ending.DONE:
            return
        variant.reference = reference.entry
        _note_outputs(variant, call, reference)
        if variant.signs and "used" not in variant.record:
            self._guest.call(call, preset=far_from(reference.output))
            variant.reached |= self._reached() - by_reference


def _note_outputs(variant: _Variant, call: Call, reference: Reply) -> None:
    outputs = counted_outputs(call, reference.output), changed_elements(call, reference)
    inputs = {tensor.name for tensor in call.inputs}
    for output, numbers, changed in zip(call.outputs, *outputs, strict=True):
        written = numbers[changed[: len(numbers)]]
        if written.size:
            variant.written.add(output.name)
        results = numbers if output.name in inputs else written
        seen = variant.values.setdefault(output.name, set())
        seen.update(map(str, np.unique(results[:_GLANCE])[:2]))  # all NaNs are one answer


def prove_variants(
    engine: Engine,
    subject: Subject,
    ready: "Ready",
    records: Sequence[CaseRecord],
    offered: Sequence[Case],
    seed: int,
) -> None:
    """The fast-path case of each variant gets what is found. One case nearly always settles it."""
    variants = list(_variants(subject, ready, records, offered))
    if not variants:
        return
    places: dict[str, list[int]] = read_json_note(ready.runner.path, SIGNS)
    stacks_of = functools.partial(
        read_stacks, engine, ready.target.arch, ready.runner.path, subject
    )
    with Guest(replace(ready.launch, others={})) as guest:
        watcher = _Watcher(guest, sorted({at for some in places.values() for at in some}), seed)
        unsettled, batch = variants, 1
        while unsettled:
            turns = [(one, take(batch, one.waiting)) for one in unsettled]
            for variant, cases in turns:
                for case in cases:
                    watcher.follow(variant, case)
            stacks = stacks_of(at for one in unsettled for at in (one.reference, *one.reached))
            for variant in unsettled:
                _note_use(variant, ready, places, stacks)
            unsettled, batch = [one for one, cases in turns if cases and _problem(one)], batch * 16
    for variant in variants:
        if variant.may_be_wider and "used" not in variant.record:
            kernel = kernel_of(variant.record)
            for record in (one for one in records if kernel_of(one) == kernel):
                record["weakness"] = _NO_INTRINSIC
        elif failure := _problem(variant):
            variant.record.pop("reason", None)
            variant.record.update({"verdict": Verdict.MISMATCH, "failure": failure})


def _variants(
    subject: Subject, ready: "Ready", records: Sequence[CaseRecord], offered: Sequence[Case]
) -> Iterator[_Variant]:
    """But for those whose cases may crash, hang or end early."""
    arch = ready.target.arch
    failing = {
        (one["op"], one["type"])
        for one in records
        if "failure" in one or NO_STAND_IN in one.get("reason", "")
    }
    cases = map_reduce(offered, lambda case: (case.op, case.info.name))
    needs = {kernel: subject.needs_of("/".join(kernel)) for kernel in cases}
    for record in (one for one in records if one["shape"]["family"] == FAST_PATH):
        if (kernel := (record["op"], record["type"])) in failing:
            continue
        own = sorted(cases[kernel], key=lambda case: case.family != FAST_PATH)
        level = arch.level_of(needs[kernel])
        lesser = {k[1] for k in needs if k[0] == kernel[0] and 0 <= arch.level_of(needs[k]) < level}
        assert own[0].declared
        yield _Variant(own[0].declared, record, iter(own), arch.signs_of(needs[kernel]), lesser)


def _note_use(
    variant: _Variant, ready: "Ready", places: Mapping[str, list[int]], stacks: Stacks
) -> None:
    """A compiler may inline the reference, and vectorize it there."""
    function_at = read_runner(ready.runner.path).function_at
    reference = function_at(variant.reference)
    names = [frame[:2] for frame in stacks.get(variant.reference, ())[:1]]

    def is_own(address: int) -> bool:
        frames = stacks.get(address, ())
        is_in_reference = reference.size and function_at(address) == reference
        is_inlined = any(frame[:2] in names for frame in frames[1:])
        is_lesser = any(type_name(frame.function) in variant.lesser for frame in frames)
        return not (is_in_reference or is_inlined or is_lesser)

    own = set(filter(is_own, variant.reached))
    used = (need for need, sign in variant.signs.items() if own.intersection(places.get(sign, ())))
    if need := first(used, None):
        variant.record["used"] = need
    stand_ins = places.get(ready.target.arch.stands_in_as, ())
    if variant.signs.keys() & ready.target.stand_ins and own.intersection(stand_ins):
        variant.may_be_wider = True
    variant.reached.clear()


def _problem(variant: _Variant) -> Failure | None:
    name, reference = variant.record["type"], variant.function.reference
    if variant.signs and "used" not in variant.record:
        detail = (
            f"in no case did {name} run {' or '.join(variant.signs)} code of its own. Check the "
            "defines and flags that switch that code on, and its `needs`"
        )
        return {"symptom": Symptom.SCALAR_FALLBACK, "detail": detail}
    if not variant.reference:  # its cases say why
        return None
    if unwritten := variant.unwritten:
        detail = (
            f"in no case did {reference} write an element of {', '.join(unwritten)} that counts. "
            "Check `valid` and the ranges of the inputs, or declare it as `scratch`"
        )
        return {"symptom": Symptom.NOTHING_SHOWN, "detail": detail}
    if variant.is_constant:
        detail = (
            f"{reference} gave the same answer in every case, so a constant would pass. "
            "Declare inputs for which its answers differ"
        )
        return {"symptom": Symptom.NOTHING_SHOWN, "detail": detail}
    return None
