"""Hold a run against its base: new failures, outputs that moved, and coverage that was lost."""

import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

from more_itertools import first, map_reduce

from crosslane.audit.accumulator import with_accumulator
from crosslane.audit.drawing import CodecError, build_call
from crosslane.audit.graph_trial import REFUSED_STRIDES, near
from crosslane.audit.judge import has_moved, was_as_wrong
from crosslane.audit.records import first_wrong
from crosslane.audit.reference import references_differ, run_beside_reference
from crosslane.audit.run import Audit, Job, Ready, audit, prepare
from crosslane.change.vector_code import has_written_vectors
from crosslane.config.functions.entries import type_name
from crosslane.config.functions.narrowing import is_legal_call
from crosslane.guest.session import Guest
from crosslane.guest.sites import Placement
from crosslane.ops.call import Call, Ending, Reply
from crosslane.ops.cases.case import Case
from crosslane.ops.declared.calls import sizes_of
from crosslane.ops.description import Description
from crosslane.ops.graphs.cases import GraphAnswer, GraphCase
from crosslane.ops.registry import all_cases, op_of
from crosslane.ops.selection import parse_expression
from crosslane.results.baseline import (
    mark_against_baseline,
    mark_lost_coverage,
    mark_old_overruns,
)
from crosslane.results.schema import CaseRecord, Loss, Results, TargetResults, route_name
from crosslane.support.errors import BuildError, GuestError
from crosslane.support.vocabulary import (
    FAST_PATH,
    GRAPH,
    LADDER,
    MOVED,
    PASSES,
    Acceptance,
    Symptom,
    Verdict,
)
from crosslane.toolchain.engines import Engine

_LEEWAY = 1e-3  # two builds round a wrong formula otherwise, and the bound is for the right one
_DECLINES = re.compile(r"(?i)\b(not |un)(supported|implemented)\b")
_DECLINED = "the tree says that it does not support a call, which the base did not offer either"


def hold_against(
    engine: Engine, done: Audit, before: Results, accepted: Collection[Acceptance]
) -> None:
    """As far as records alone can tell."""
    mark_against_baseline(done.results, before, Acceptance.CHANGED_OUTPUTS in accepted)
    offered = {
        target: {route_name(case.op, case.info.name, case.dimensions) for case in cases}
        for target, cases in done.offered.items()
    }
    matches = parse_expression(done.job.selection.expression)
    accepts_losses = Acceptance.LOST_COVERAGE in accepted
    is_written = functools.partial(has_written_vectors, engine, done)
    mark_lost_coverage(
        done.results, before, offered, lambda one: matches(one.lower()), accepts_losses, is_written
    )


def hold_against_base(
    engine: Engine,
    site_for: Placement,
    done: Audit,
    former: Job,
    also: Mapping[str, Collection[str]] | None,
    accepted: Collection[Acceptance],
    lost: Sequence[tuple[str, str]] = (),
) -> Audit:
    """Run on the base what the verdict needs, and `also` these cases of each target, or all.

    `lost` has the kernels, with causes, that are known to be tested less.
    """
    before = _run_base(engine, site_for, done, former, also)
    for error in before.results.get("graph_errors", []):
        done.results.setdefault("graph_errors", []).append(f"In the base: {error}")
    hold_against(engine, done, before.results, accepted)
    for target, ready in done.ready.items():
        run = done.results["targets"][target]
        offered = {f"{case.op}/{case.info.name}" for case in before.offered.get(target, ())}
        is_accepted = Acceptance.LOST_COVERAGE in accepted
        losses = [*done.job.subject.losses_since(former.subject, ready.target)]
        if target in before.ready:
            gone = _variants_of(before.ready[target]) - _variants_of(ready) - dict(losses).keys()
            losses += ((kernel, "is no longer in its table") for kernel in sorted(gone))
        for kernel, cause in *lost, *losses:
            loss = Loss(kernel=kernel, cause=cause, cases=[], accepted=is_accepted)
            run.setdefault("lost", []).append(loss)
        if target in before.ready and offered:
            in_base = {case.id for case in before.offered[target]}
            mark_old_overruns(run["cases"], in_base)
            mark_declined_calls(run["cases"], in_base)
            mark_old_strides(run["cases"], before.results["targets"][target]["cases"])
            with ExitStack() as guests:
                moves = _Moves(engine, done, before, target, guests)
                moves.mark(run, is_accepted=Acceptance.CHANGED_OUTPUTS in accepted)
    return before


def mark_declined_calls(cases: Sequence[CaseRecord], in_base: Collection[str]) -> None:
    """A change may add a form of an operation for some types, and abort for the others.

    Only our own cases take it to offer those. A graph of the tree's tests must work.
    """
    for case in cases:
        if "failure" not in case or case["id"] in in_base or case["shape"]["family"] == GRAPH:
            continue
        failure = case["failure"]
        if failure["symptom"] == Symptom.ABORT and _DECLINES.search(failure["detail"]):
            case["verdict"], case["reason"] = Verdict.UNSUPPORTED, _DECLINED
            del case["failure"]


def mark_old_strides(cases: Sequence[CaseRecord], in_base: Sequence[CaseRecord]) -> None:
    """A graph that did not work in the base may meet a stride that its operation ignored there."""

    def stride_of(case: CaseRecord) -> tuple[object, ...]:
        return case["op"], *map(case["shape"].get, ("strides", "input", "dimension"))

    failing = [
        case for case in cases if "failure" in case and {GRAPH, "strides"} <= {*case["shape"]}
    ]
    ignored = {stride_of(case) for case in failing if case["verdict"] == Verdict.KNOWN}
    records = {case["id"]: case for case in in_base}
    plain = (case for case in in_base if "strides" not in case["shape"] and "failure" in case)
    broken = {case["shape"].get(GRAPH): case["failure"]["symptom"] for case in plain}

    def was_hidden(case: CaseRecord) -> bool:
        was, symptom = records.get(case["id"]), broken.get(case["shape"][GRAPH])
        if not was:
            return True
        if was.get("reason") == REFUSED_STRIDES:  # a graph that always aborts only seems to
            return symptom == Symptom.ABORT
        return bool(symptom) or was["verdict"] == Verdict.UNSUPPORTED

    for case in failing:
        if stride_of(case) in ignored and was_hidden(case):
            case["verdict"] = Verdict.KNOWN


def _variants_of(ready: Ready) -> set[str]:
    types = Description.parse(ready.introduction).types.values()
    return {f"{function.name}/{info.name}" for info in types for function in info.declared}


def _run_base(
    engine: Engine,
    site_for: Placement,
    done: Audit,
    job: Job,
    also: Mapping[str, Collection[str]] | None,
) -> Audit:
    targets = [ready.target for ready in done.ready.values()]
    job = replace(job, targets=targets, must_match=False, watch=None, only={})
    only, introductions = {}, {}
    for target in targets:
        records, own = done.results["targets"][target.name]["cases"], done.ready[target.name]
        with suppress(BuildError, GuestError):  # the audit will say so
            former = prepare(engine, site_for(target), job, target).introduction
            if (
                job.subject.has_references
            ):  # it gets the head's own calls, whatever they are named now
                introductions[target.name] = own.introduction
                only[target.name] = frozenset(_shared_calls(done, target.name, former))
            elif also is not None:
                needed = (one["id"] for one in records if _needs_the_base(one))
                dropped = ids_offered_only_by(former, own.introduction, job)
                only[target.name] = frozenset([*needed, *dropped, *also.get(target.name, ())])
    failed = (
        case["id"]
        for run in done.results["targets"].values()
        for case in run["cases"]
        if "failure" in case
    )
    selection = replace(job.selection, more_ids=tuple(failed))  # some were found by exploring
    job = replace(
        job, selection=selection, only=only, introductions=introductions, recalls_passes=True
    )
    return audit(engine, site_for, job)


def ids_offered_only_by(introduction: str, other: str, job: Job) -> frozenset[str]:
    if introduction == other:
        return frozenset()
    return _offered_ids(introduction, job.seed) - _offered_ids(other, job.seed)


@functools.lru_cache(maxsize=8)
def _offered_ids(introduction: str, seed: int) -> frozenset[str]:
    return frozenset(case.id for case in all_cases(Description.parse(introduction), [], seed))


def _needs_the_base(case: CaseRecord) -> bool:
    is_open = case["shape"]["family"] in (FAST_PATH, LADDER) or "oracle" in case
    return case["verdict"] not in PASSES or is_open


def _had_a_wider_bound(was: CaseRecord, now: CaseRecord) -> bool:
    """Whether the base may have had one, for a wrong value that only the head shows."""
    is_wrong = "failure" in now and now["failure"]["symptom"] == Symptom.WRONG_VALUE
    is_other = was["verdict"] == Verdict.UNSUPPORTED or was.get("accumulator") != now.get(
        "accumulator"
    )
    return is_wrong and is_other and "failure" not in was and bool(was["digest"])


def _shared_calls(done: Audit, target: str, former: str) -> Iterator[str]:
    """The ids of the cases that were legal calls of the base's functions too."""
    types = Description.parse(former).types.values()
    entries = {old.entry(info.name): old for info in types for old in info.declared}
    for record in done.results["targets"][target]["cases"]:
        case = done.cases[target][record["id"]]
        if case.declared and (old := entries.get(case.declared.entry(case.info.name))):
            is_same = old.declared == case.declared.declared
            if is_same or is_legal_call(
                old, case.declared, sizes_of(case.build(done.job.seed, lambda _: b""))
            ):
                yield record["id"]


@dataclass
class _Moves:
    """Where digests differ, both sides run the call again, and their outputs are compared."""

    engine: Engine
    done: Audit
    before: Audit
    target: str
    cleanup: ExitStack
    guests: tuple[Guest, Guest] | None = None

    def mark(self, run: TargetResults, *, is_accepted: bool) -> None:
        old = {case["id"]: case for case in self.before.results["targets"][self.target]["cases"]}
        pairs = [(old[case["id"]], case) for case in run["cases"] if case["id"] in old]
        # A reference is the same for all its variants, so the first of them stands for it.
        variants = map_reduce(
            pairs, lambda pair: pair[1]["op"], lambda pair: pair[1]["type"], first
        )
        for was, now in pairs:
            case = self.done.cases[self.target][now["id"]]
            is_first = not case.declared or now["type"] == variants[now["op"]]
            is_old_fault = now["verdict"] == Verdict.KNOWN and "failure" in was
            is_sound = now["verdict"] in (*PASSES, Verdict.UNSUPPORTED) and "failure" not in was
            if is_old_fault and was["digest"] != now["digest"] and self._has_moved(case):
                self._note(run, now, None, is_accepted)
            elif _had_a_wider_bound(was, now) and self._was_as_wrong(case):
                now["verdict"] = Verdict.KNOWN
            elif is_sound and case.family == GRAPH:
                if detail := self._of_graph(was, now):
                    self._note(run, now, detail, is_accepted)
            elif is_first and is_sound and (detail := self._without_oracle(case, was, now)):
                self._note(run, now, detail, is_accepted)

    def _note(
        self, run: TargetResults, case: CaseRecord, detail: str | None, is_accepted: bool
    ) -> None:
        if is_accepted:
            run.setdefault("accepted_outputs", []).append(case["id"])
            return
        case["verdict"] = Verdict.MISMATCH
        if not detail:
            case["failure"]["detail"] += f"; {MOVED}"
            case["failure"]["has_moved"] = True
            return
        case.pop("reason", None)
        case["failure"] = {"symptom": Symptom.CHANGED_OUTPUT, "detail": detail, "has_moved": True}
        if declared := self.done.cases[self.target][case["id"]].declared:
            case["failure"]["reference"] = type_name(declared.reference)

    def _guests(self) -> tuple[Guest, Guest]:
        if not self.guests:
            launches = (side.ready[self.target].launch for side in (self.before, self.done))
            base, head = (self.cleanup.enter_context(Guest(launch)) for launch in launches)
            self.guests = base, head
        return self.guests

    def _call(self, case: Case) -> tuple[Call, Guest, Guest]:
        base, head = self._guests()
        return build_call(case, self.done.job.seed, head), base, head

    def _of_graph(self, was: CaseRecord, now: CaseRecord) -> str:
        """The bounds are the base's, so that a change cannot widen them."""
        old_case, case = (side.cases[self.target][now["id"]] for side in (self.before, self.done))
        assert isinstance(old_case, GraphCase) and isinstance(case, GraphCase)
        if now["digest"] and case.graph.overwritten - old_case.graph.overwritten:
            return "the same test now overwrites one of its inputs"
        is_rebuilt = case.graph.nodes != old_case.graph.nodes  # an oracle takes it at its word
        if not (("oracle" in now or is_rebuilt) and was["digest"] and now["digest"]):
            return ""
        now["oracle"] = "base"
        if was["digest"] == now["digest"]:
            return ""
        (base, head), seed = self._guests(), self.done.job.seed
        former, call = build_call(old_case, seed, base), build_call(case, seed, head)
        if call.outputs != former.outputs:
            return "the same test now has a result of another shape or type"
        # The head may make other blocks of a type that only the subject knows.
        same = (
            replace(own, data=old.data)
            for own, old in zip(call.inputs[1:], former.inputs[1:], strict=True)
        )
        old, new = base.call(former), head.call(replace(call, inputs=(call.inputs[0], *same)))
        assert isinstance(former.answer, GraphAnswer)
        if not Ending.DONE is old.ending is new.ending is former.answer.spread.reply.ending:
            return "it gives another output than the base, and nothing bounds the difference"
        outcome = near(former, new, old.output, former.answer.spread)
        return f"unlike the base: {first_wrong(former, outcome)}" if outcome.failed else ""

    def _has_moved(self, case: Case) -> bool:
        try:
            call, base, head = self._call(case)
        except CodecError:
            return False
        if case.family == GRAPH and case.dimensions.get("strides"):  # it reads what lies in a gap
            return False
        if call.declared:
            old, new = (run_beside_reference(guest, call)[0] for guest in (base, head))
            return Ending.DONE is old.ending is new.ending and bool(
                references_differ(call, old, new)
            )
        old, again, new = (
            with_accumulator(one, call, one.call(call)) for one in (base, base, head)
        )
        is_steady = Ending.DONE is old.ending is new.ending and old.output == again.output
        if not is_steady:  # a race gives other outputs by itself
            return False
        if old.arithmetic != new.arithmetic and not has_moved(call, new, old):  # the base's bound
            return False
        return has_moved(call, old, new) and not self._is_left_with_shared_fault(call, new)

    def _was_as_wrong(self, case: Case) -> bool:
        """A change that sums more precisely is held to a bound that may show an old fault."""
        call, base, head = self._call(case)
        old, new = (with_accumulator(one, call, one.call(call)) for one in (base, head))
        is_narrower = Ending.DONE is old.ending is new.ending and old.arithmetic != new.arithmetic
        return is_narrower and was_as_wrong(call, old, new)

    def _is_left_with_shared_fault(self, call: Call, new: Reply) -> bool:
        """A change may mend one of two faults, and leave that which the portable build has too."""
        job = self.before.job
        if not (job.graphs and job.graphs.graphs):  # only a tree with graphs has such a build
            return False
        job.graphs.build_portable(self.engine, job.subject, job.compiler)
        with suppress(GuestError):  # it lacks the paths of other CPUs
            shared = job.graphs.portable(call)
            return shared.ending is Ending.DONE and not has_moved(call, shared, new, _LEEWAY)
        return False

    def _without_oracle(self, case: Case, was: CaseRecord, now: CaseRecord) -> str:
        if case.declared and was.get("portable_digest") != now.get("portable_digest"):
            call, base, head = self._call(case)
            old, new = (run_beside_reference(guest, call)[1] for guest in (base, head))
            return references_differ(call, old, new)
        if op_of(case).makes_a_choice and was.get("layout") != now.get("layout"):
            return f"it chose {was.get('layout')} in the base, and now chooses {now.get('layout')}"
        if "oracle" in now and was["input_digest"] != now["input_digest"]:
            return "the tree's own quantizer, which no oracle knows, gives other bytes than before"
        is_copied = "oracle" in now and was["verdict"] == now["verdict"] == Verdict.EXACT
        if is_copied and was["digest"] != now["digest"]:
            return (
                "the tree's own dequantizer, which no oracle knows, gives other values than before"
            )
        return ""
