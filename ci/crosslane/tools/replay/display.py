"""What `crosslane repro` prints."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.audit.judge import canonical_output
from crosslane.audit.records import element_text
from crosslane.ops.call import Call, Tensor, shape_of
from crosslane.ops.declared.calls import describe_call
from crosslane.ops.declared.outputs import counted_outputs
from crosslane.ops.graphs.calls import operations_of
from crosslane.support.console import show
from crosslane.support.vocabulary import GRAPH, Verdict
from crosslane.tools.replay.attempt import Attempt
from crosslane.tools.replay.bundle import Bundle

_SHOWN_ELEMENTS = 16
_CONTEXT = 2
_MAX_TEXT = 400


def _field(label: str, text: object, style: str | None = None) -> None:
    """On one line, so that a bundle's text cannot pass for a line of ours."""
    show(f"  {label:<10}{' '.join(str(text).split())[:_MAX_TEXT]}", style)


def show_bundle(bundle: Bundle) -> None:
    manifest, call = bundle.manifest, bundle.call
    environment, failure = manifest["environment"], manifest["failure"]
    show(f"\n{call.op}/{call.type}", "bold")
    _field("bundle", bundle.label)
    _field("recorded", f"{failure['symptom']} on {manifest['target']['name']}: {failure['detail']}")
    _field("from", f"{manifest['case']}, seed {manifest['seed']}")
    _field("input", describe_shape(call))
    revision = manifest["revision"] or "no revision"
    _field(
        "sources", f"{manifest['subject']}, {revision}{', with a diff' if bundle.has_diff else ''}"
    )
    _field("compiler", environment["compiler"])
    _field("cpu", environment["cpu"])


def differences(recorded: Mapping[str, object], here: Mapping[str, object]) -> Iterator[str]:
    """Of the things that `here` names, since only those take part in the replay."""

    def shown(value: object) -> str:
        if value is None:
            return "none"
        return value if isinstance(value, str) else json.dumps(value)

    for key, now in here.items():
        then = recorded.get(key)
        if isinstance(then, dict) and isinstance(now, dict):
            yield from differences(then, dict.fromkeys(then) | now)
        elif then != now:
            yield f"{key}: recorded {shown(then)}; here {shown(now)}"


def show_differences(bundle: Bundle, here: Mapping[str, object]) -> None:
    sources = {"revision": bundle.manifest["revision"], "sources": bundle.manifest["source_digest"]}
    found = list(differences({**bundle.manifest["environment"], **sources}, here))
    for text in found[:40]:
        _field("differs", text, "yellow")
    if not found:
        _field("here", "the environment is the recorded one")


def _elements(tried: Attempt, content: bytes) -> NDArray[Any]:
    call, which = tried.call, tried.outcome.output
    if call.declared and content:
        return counted_outputs(call, content, by=tried.expected)[which]
    return np.frombuffer(call.split(content)[which], call.outputs[which].unit)


def show_outputs(tried: Attempt) -> None:
    """The wrong elements with their neighbours, or else the first few."""
    which = tried.outcome.output
    output = tried.call.outputs[which]
    heading = "element" if output.type == "f32" or tried.call.declared else "byte"
    expected, actual = (_elements(tried, side) for side in (tried.expected, tried.reply.output))
    size = max(len(expected), len(actual))
    wrong = np.zeros(size, bool) if tried.outcome.wrong is None else tried.outcome.wrong
    indices = np.arange(size)
    if size > _SHOWN_ELEMENTS and wrong.any():
        near = np.flatnonzero(wrong)[:_SHOWN_ELEMENTS, None] + np.arange(-_CONTEXT, _CONTEXT + 1)
        indices = np.unique(near.clip(0, size - 1))
    if size:
        show(f"\n  {heading:>8} {'expected':>16} {'actual':>16}", "bold")
    for index in indices[:_SHOWN_ELEMENTS]:
        sides = expected, actual
        cells = (
            element_text(tried.call, output, side[index]) if len(side) else "-" for side in sides
        )
        line = f"  {index:>8} " + " ".join(f"{cell:>16}" for cell in cells)
        show(f"{line}  wrong" if wrong[index] else line, "red" if wrong[index] else None)
    if size > len(indices[:_SHOWN_ELEMENTS]):
        show(f"  {'':>8} of {size:,}", "dim")


def show_verdict(bundle: Bundle, tried: Attempt, *, is_rebuilt: bool) -> None:
    outcome = tried.outcome
    detail = " ".join(outcome.detail.split())
    if outcome.verdict is Verdict.UNSUPPORTED:
        show(f"\nNOTHING TESTED: {detail}", "bold red")
    elif not outcome.failed:
        where = "with the current sources" if is_rebuilt else "here, unlike in the recorded run"
        show(f"\nPASS: {outcome.verdict} {where}", "bold green")
    else:
        now, then = (canonical_output(tried.call, o) for o in (tried.reply.output, bundle.actual))
        if outcome.symptom != bundle.manifest["failure"]["symptom"]:
            how = "which is not the recorded symptom"
        else:
            how = "as recorded" if now == then else "with other output than recorded"
        show(f"\nFAIL: {outcome.symptom}, {how}: {detail}", "bold red")


def describe_shape(call: Call) -> str:
    if call.declared:
        return describe_call(call)

    def sizes(tensor: Tensor) -> str:
        shape = shape_of(tensor)[: 2 if tensor.view.planes == (1, 1) else 4]
        return " x ".join(map(str, reversed(shape)))

    shapes = [f"{tensor.name} {tensor.type} {sizes(tensor)}" for tensor in call.inputs[:3]]
    if call.op == GRAPH:
        shapes[0] = f"a graph of {', '.join(operations_of(call))}"
    settings = [call.path, f"{call.threads} threads" if call.threads > 1 else ""]
    return ", ".join(filter(None, [*shapes, *settings]))
