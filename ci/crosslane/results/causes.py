"""Failures whose own record tells their cause, whatever their type, target and symptom."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crosslane.results.schema import CaseRecord
from crosslane.support.vocabulary import GRAPH, Symptom


class PlainCause(NamedTuple):
    op: str  # "" for any
    pattern: str

    def is_follower(self, failed: tuple[str, CaseRecord]) -> bool:
        """Whether it only comes along, and must not stand for the finding."""
        return self is _RACE and failed[1]["failure"]["symptom"] != Symptom.RACE


_RACE = PlainCause("", "only with several threads, and it depends on their order")
_GAP = "only if an input has a gap between rows or planes, which ggml accepts for it"
_HUGE = "only if an input has a stride of over 4 GiB"


def _way(case: CaseRecord) -> tuple[object, ...]:
    shape = case["shape"]
    return case["op"], shape["input"], shape["dimension"], case["failure"]["symptom"]


def with_plain_causes(
    cases: Sequence[CaseRecord],
) -> Iterator[tuple[CaseRecord, PlainCause | None]]:
    """The failures among one target's cases."""
    failed = [case for case in cases if "failure" in case]
    gapped = [case for case in failed if case["shape"].get("strides") == "gapped"]
    ids, ways = {case["id"] for case in gapped}, set(map(_way, gapped))
    racing = {
        case["op"]: case["verdict"] for case in failed if case["failure"]["symptom"] == Symptom.RACE
    }
    alone = {(one["op"], one["type"]) for one in failed if one["shape"].get("threads") == 1}
    plain = {one["shape"].get(GRAPH) for one in failed if "strides" not in one["shape"]}
    for case in failed:
        shape, cause = case["shape"], None
        # A missing barrier can also spoil a call in the same way in either order.
        is_by_threads = case["op"] in racing and (case["op"], case["type"]) not in alone
        is_by_threads &= case["verdict"] == racing.get(case["op"])
        if case["failure"]["symptom"] == Symptom.RACE or is_by_threads:
            cause = _RACE
        elif shape.get("family") == GRAPH and "strides" in shape and shape[GRAPH] not in plain:
            is_gap = (
                case["id"].replace("strides=huge", "strides=gapped") in ids or _way(case) in ways
            )
            cause = PlainCause(case["op"], _GAP if is_gap else _HUGE)
        yield case, cause
