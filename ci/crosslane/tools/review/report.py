"""The verdict of a review, its text for a pull request, and its page."""

import copy
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from more_itertools import map_reduce

from crosslane.change.lines import State, changed_lines
from crosslane.reports import document as doc
from crosslane.reports.delivery import deliver
from crosslane.results.scope import (
    ACCEPT_LOSSES,
    ACCEPT_OUTPUTS,
    Lack,
    limits,
    texts_of,
    verdict_of,
)
from crosslane.support.vocabulary import MOVED, Acceptance, Symptom
from crosslane.support.words import plural, some, spans
from crosslane.tools.review.acceptance import TRAILER, Accepted
from crosslane.tools.review.change import Change
from crosslane.tools.review.diff_view import anchor, diff_view
from crosslane.tools.review.schema import (
    FILE_NAME,
    STATUS,
    SUSPECTS,
    KernelTally,
    Review,
    ReviewCost,
    ReviewLine,
    ReviewVerdict,
)

REPORT_FILES = (FILE_NAME, "review.md", "review.html")
BUNDLES = "review"  # a folder of its own, so that a test's bundles stay
_UNTESTED = State.NOT_RUN, State.NOT_COMPILED
_MOST_ITEMS = 12
# Each of these has a part of the report to itself.
_TOLD_ELSEWHERE = Lack.UNTESTED_CODE, Lack.LOST_COVERAGE, Lack.CHANGED_OUTPUTS


def empty_review(change: Change, command: str) -> Review:
    """As it is for a change without code."""
    lines = [
        ReviewLine(file=change.path(file), line=line, state=State.NO_CODE, targets=[], reason="")
        for file, line in (one.place for one in changed_lines(change.sides, ()))
    ]
    return Review(
        schema=1,
        generator="crosslane",
        verdict="",
        headline="",
        subject=change.sides.head.name,
        base=change.base_commit,
        head=change.head_commit,
        uncommitted=change.sides.head.uncommitted,
        command=command,
        compilers=[],
        targets=[],
        runs=[],
        findings=[],
        broken=[],
        fixed=[],
        still_failing=[],
        changed_outputs=[],
        lost=[],
        accepted=[],
        lines=lines,
        out_of_scope=change.out_of_scope,
        costs=[],
        mutants=None,
        scope=[],
        remarks=[],
    )


def headline_so_far(review: Review, accepted: Accepted) -> str:
    _decide(draft := copy.deepcopy(review), accepted)
    return draft["headline"]


def _decide(review: Review, accepted: Accepted) -> ReviewVerdict:
    for line in review["lines"]:
        if line["state"] in _UNTESTED and accepted.waives(line["file"]):
            line["accepted"] = True
            line.pop("next_step", None)
    _complete_scope(review, accepted)
    status = verdict_of(review["scope"], has_failed=bool(review["findings"] or review["broken"]))
    review["verdict"] = verdict = next(one for one in ReviewVerdict if STATUS[one] is status)
    review["broken"] += texts_of(review["scope"], [Lack.LOST_COVERAGE])
    review["headline"] = f"{verdict.upper()}: {'; '.join(_headline(review))}"
    return verdict


def conclude(review: Review, change: Change, accepted: Accepted, out: Path) -> ReviewVerdict:
    verdict = _decide(review, accepted)
    passed = None if verdict is ReviewVerdict.INCOMPLETE else verdict is ReviewVerdict.PASS
    blocks = [*_outcome(review), *_lines(review), *_costs(review), *_models(review)]
    blocks += [*_mutants(review), *_circumstances(review)]
    blocks += diff_view(change, review["lines"], review["findings"])
    document = doc.Document(doc.VerdictLine(review["headline"], passed), "", blocks)
    deliver(review, document, out, REPORT_FILES)
    return verdict


def _untested(review: Review) -> list[ReviewLine]:
    return [one for one in review["lines"] if one["state"] in _UNTESTED and "accepted" not in one]


def _complete_scope(review: Review, accepted: Accepted) -> None:
    review["lost"] += accepted.weakenings
    review["accepted"] = list(_accepted(review, accepted))
    scope = [one for one in review["scope"] if ACCEPT_LOSSES not in one["text"]]
    if Acceptance.LOST_COVERAGE in accepted.reasons:
        lost = [f"Lost coverage, accepted: {one}." for one in accepted.weakenings]
        scope += limits(Lack.ACCEPTED, lost)
    elif review["lost"]:
        lost = [f"Lost coverage: {one}." for one in accepted.weakenings]
        lost.append(_how_to_accept(ACCEPT_LOSSES, Acceptance.LOST_COVERAGE))
        scope += limits(Lack.LOST_COVERAGE, lost)
    by_file = map_reduce(_untested(review), lambda one: one["file"], lambda one: one["line"])
    places = (f"Not tested: {file}:{spans(lines)}." for file, lines in by_file.items())
    scope += limits(Lack.UNTESTED_CODE, places)
    scope += limits(Lack.ACCEPTED, (f"Accepted: {one}." for one in review["accepted"]))
    review["scope"] = list({(one["lack"], one["text"]): one for one in scope}.values())
    review["remarks"] = texts_of(scope, set(Lack) - {*_TOLD_ELSEWHERE})


def _how_to_accept(flag: str, kind: Acceptance) -> str:
    return f"If that is meant, pass {flag}, or add the commit trailer `{TRAILER}: {kind} REASON`."


def _accepted(review: Review, accepted: Accepted) -> Iterator[str]:
    """Only what the verdict relied on."""
    outputs = sum(one["cases"] for one in review["changed_outputs"])
    uses = {
        Acceptance.CHANGED_OUTPUTS: outputs and f"changed outputs in {plural(outputs, 'case')}",
        Acceptance.LOST_COVERAGE: review["lost"] and "lost coverage",
        Acceptance.UNTESTED: _untested(review) and plural(len(_untested(review)), "untested line"),
    }
    yield from (f"{uses[kind]} ({why})" for kind, why in accepted.reasons.items() if uses[kind])
    if waived := sum("accepted" in line for line in review["lines"]):
        yield f"{plural(waived, 'untested line')} (by the matrix file)"


def _headline(review: Review) -> Iterator[str]:
    if kernels := list(dict.fromkeys(k for one in review["findings"] for k in one["kernels"])):
        unnamed = len(kernels) - 3
        noun = "" if unnamed < 1 else " kernel" if unnamed == 1 else " kernels"
        yield f"breaks {some(kernels, 3)}{noun}"
    elif review["broken"]:
        yield textwrap.shorten(
            review["broken"][0].partition("\n")[0].rstrip(":."), 200, placeholder=" ..."
        )
    if review["fixed"]:
        yield f"fixes {plural(sum(one['cases'] for one in review['fixed']), 'case')}"
    states = Counter(line["state"] for line in review["lines"])
    if total := states.total() - states[State.NO_CODE]:
        yield f"{states[State.RUN]:,} of {plural(total, 'changed line')} ran"
    if cases := sum(run["cases"] for run in review["runs"]):
        yield f"{plural(cases, 'case')} on {plural(len(review['targets']), 'target')}"
    elif total or review["runs"]:
        yield "no case reaches the change"
    else:
        yield "no kernel's code changed"
    if review["accepted"]:
        yield f"accepted: {', '.join(review['accepted'])}"


def _short(items: Sequence[str]) -> doc.Bullets:
    more = len(items) - _MOST_ITEMS
    return doc.Bullets(
        [*items[:_MOST_ITEMS], *([f"{FILE_NAME} has {more:,} more."] if more > 0 else [])]
    )


def _tallied(lead: str, tallies: Sequence[KernelTally]) -> list[str]:
    return [
        f"{lead} on {targets}: {some([one['kernel'] for one in own], 6)} "
        f"({plural(sum(one['cases'] for one in own), 'case')})."
        for targets, own in map_reduce(tallies, lambda one: ", ".join(one["targets"])).items()
    ]


def _outcome(review: Review) -> Iterator[doc.Block]:
    yield _short(_tallied("Fixed", review["fixed"]))
    for finding in review["findings"][:_MOST_ITEMS]:
        yield doc.Heading(f"Broken: {finding['kernel']}: {finding['symptom']}", tone=doc.Tone.BAD)
        links = {SUSPECTS: f"#{anchor(*finding['suspects'][0])}"} if finding["suspects"] else {}
        links |= {"bundle": quote(finding["bundle"])} if finding["bundle"] else {}
        yield doc.Fields(finding["fields"], commands=("rerun", "bundle"), links=links)
        if finding["symptom"] == Symptom.CHANGED_OUTPUT or MOVED in finding["problem"]:
            yield doc.Paragraph(_how_to_accept(ACCEPT_OUTPUTS, Acceptance.CHANGED_OUTPUTS))
    if (more := len(review["findings"]) - _MOST_ITEMS) > 0:
        yield doc.Paragraph(f"{FILE_NAME} has {plural(more, 'more finding')}.")
    for sentence, _, message in (one.partition("\n") for one in review["broken"]):
        yield doc.Paragraph(sentence)
        if message:
            yield doc.CodeBlock(message)
    yield _short(_tallied("Other outputs than the base's, accepted,", review["changed_outputs"]))
    yield _short(_tallied("Failing as in the base", review["still_failing"]))


def _lines(review: Review) -> Iterator[doc.Block]:
    def listed(lines: Iterable[ReviewLine]) -> Iterator[str]:
        alike = map_reduce(
            lines, lambda o: (o["file"], ", ".join(o["targets"]), o["reason"], o.get("next_step"))
        )
        for (file, targets, reason, step), own in alike.items():
            said = "; ".join(filter(None, (targets and f"ran on {targets}", reason)))
            yield f"{file}:{spans(one['line'] for one in own)}: {said}" + (
                f". {step}." if step else ""
            )

    lines = review["lines"]
    states = Counter(line["state"] for line in lines)
    words = {State.RUN: "ran", State.NOT_RUN: "never ran", State.NOT_COMPILED: "not compiled"}
    if counts := ", ".join(f"{states[one]:,} {word}" for one, word in words.items() if states[one]):
        tone = doc.Tone.WARN if _untested(review) else doc.Tone.PLAIN
        yield doc.Heading(f"Lines: {counts}", tone=tone)
    items = [f"Not tested: {one}" for one in listed(_untested(review))]
    items += (
        f"Not tested, and accepted: {one}" for one in listed(o for o in lines if "accepted" in o)
    )
    items += listed(o for o in lines if o["state"] == State.RUN)
    yield _short([*items, *listed(o for o in lines if o["state"] == State.NO_CODE and o["reason"])])
    if files := review["out_of_scope"]:
        yield doc.Paragraph(f"Out of scope, and not tested: {some(files, 8)}.")


def _change_in(cost: ReviewCost) -> str:
    if not all(cost["is_right"]):
        return "wrong result" if cost["is_right"][0] else "base was wrong"
    percent = 100 * (cost["head"] / max(cost["base"], 1) - 1)
    return f"{percent:+,.1f} %" if percent else "0 %"


def _costs(review: Review) -> Iterator[doc.Block]:
    if not review["costs"]:
        return
    moved = [one for one in review["costs"] if one["base"] != one["head"]]
    moved.sort(key=lambda one: -abs(one["head"] / max(one["base"], 1) - 1))
    rows = [
        [one["workload"], one["target"], f"{one['base']:,}", f"{one['head']:,}", _change_in(one)]
        for one in moved[:_MOST_ITEMS]
    ]
    yield doc.Heading("Cost, in instructions")
    yield doc.Table(["workload", "target", "base", "head", "change"], rows, left=2)
    same, more = len(review["costs"]) - len(moved), len(moved) - len(rows)
    notes = [f"Unchanged in {plural(same, 'workload')}."] if same else []
    yield doc.Bullets([*notes, *([f"{FILE_NAME} has {more:,} smaller changes."] if more else [])])


def _models(review: Review) -> Iterator[doc.Block]:
    if "models" not in review:
        return
    # This import takes longer than all the rest of a review that has nothing to test.
    from crosslane.tools.model.report import prediction_blocks

    for target, prediction in review["models"].items():
        yield from prediction_blocks(target, prediction, is_brief=True)
    if not review["models"]:
        yield doc.Heading("The model is not counted: no target ran the change without a fault")


def _mutants(review: Review) -> Iterator[doc.Block]:
    if not (mutants := review["mutants"]):
        return
    if not mutants["planted"]:
        yield doc.Heading("Mutants: none can be planted in the changed lines that ran")
        return
    yield doc.Heading(f"Mutants: the cases caught {mutants['caught']} of {mutants['planted']}")
    if survivors := mutants["survivors"]:
        diffs = [doc.CodeBlock(one["diff"], is_diff=True) for one in survivors[:_MOST_ITEMS]]
        gist = "Survivors at " + some([f"{one['file']}:{one['line']}" for one in survivors], 4)
        yield doc.Fold("Survivors", diffs, gist)


def _circumstances(review: Review) -> Iterator[doc.Block]:
    alike = map_reduce(review["runs"], lambda run: (run["compiler"], run["why"]))
    chosen = [
        f"{', '.join(run['target'] for run in runs)} with {compiler}: {why}."
        for (compiler, why), runs in alike.items()
    ]
    yield doc.Heading("What was tested")
    operations = texts_of(review["scope"], [Lack.NO_OPERATION_CASES])
    yield doc.Bullets([*chosen, *(one for one in review["remarks"] if one not in operations)])
    if operations:
        yield doc.Fold("Operations without cases", [doc.Bullets(operations)])
    head = review["head"] + (", with uncommitted changes" if review["uncommitted"] else "")
    pairs = [("base", review["base"]), ("head", head)]
    pairs += [("compiler", compiler) for compiler in review["compilers"]]
    yield doc.Fields([*pairs, ("command", review["command"])], commands=("command",))
