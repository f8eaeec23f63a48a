"""junit.xml: a suite for each target, and a test for each case."""

import functools
import html
from collections import Counter
from collections.abc import Iterator, Sequence

from crosslane.reports.summary import Summary, describe_problem
from crosslane.results.findings import rerun_command
from crosslane.results.scope import ACCEPT_LOSSES, unjudged_targets
from crosslane.support.console import printable
from crosslane.support.vocabulary import FAILURES, PASSES, Verdict

# Readers require a time, and would show one under QEMU as the kernel's speed.
_TIME = 'time="0"'
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}

_Test = tuple[str, str]  # the tag of its outcome, if it did not pass, and its XML


@functools.lru_cache(maxsize=2**16)  # every target has the same names
def _text(words: str) -> str:
    return html.escape(printable(words)).replace("\n", "&#10;")


def _test(
    group: str, name: str, tag: str = "", message: str = "", text: str = "", kind: str = ""
) -> _Test:
    """As a string: ElementTree takes several times as long."""
    start = f'<testcase classname="{_text(group)}" name="{_text(name)}" {_TIME}'
    if not tag:
        return tag, f"{start}/>"
    attributes = (f'type="{kind}" ' if kind else "") + f'message="{_text(message)}"'
    return tag, f"{start}><{tag} {attributes}>{_text(text)}</{tag}></testcase>"


def _totals(tests: Sequence[_Test]) -> str:
    tags = Counter(tag for tag, _ in tests)
    counts = " ".join(f'{attribute}="{tags[tag]}"' for attribute, tag in _COUNTED.items())
    return f'tests="{len(tests)}" {counts} {_TIME}'


def render_junit(summary: Summary) -> str:
    unjudged = set(unjudged_targets(summary.results))
    suites = [
        (target, _properties(summary, target), [*_tests(summary, target, target in unjudged)])
        for target in summary.targets
    ]
    if summary.broken_promises:
        name, message = "bit-exactness", "other bits on other targets"
        tests = [_test(name, case_id, "failure", message) for case_id in summary.broken_promises]
        suites.append((name, "", tests))
    everything = [test for *_, tests in suites for test in tests]
    lines = ["<?xml version='1.0' encoding='utf-8'?>"]
    lines.append(f'<testsuites name="crosslane" {_totals(everything)}>')
    for name, properties, tests in suites:
        lines.append(f'<testsuite name="{_text(name)}" {_totals(tests)}>{properties}')
        lines += [*(xml for _, xml in tests), "</testsuite>"]
    return "\n".join([*lines, "</testsuites>", ""])


def _properties(summary: Summary, target: str) -> str:
    figures: dict[str, object] = {"subject": summary.origin}
    figures["same bits as portable"] = summary.with_portable(target)
    for other in summary.targets:
        if other != target:
            figures[f"same bits as {other}"] = summary.pairwise[target, other]
    figures |= {f"worst error {name}": worst for name, worst in summary.tolerances[target].items()}
    each = (
        f'<property name="{_text(key)}" value="{_text(str(figures[key]))}"/>' for key in figures
    )
    return f"<properties>{''.join(each)}</properties>"


def _tests(summary: Summary, target: str, is_unjudged: bool) -> Iterator[_Test]:
    run = summary.targets[target]
    for case in run["cases"]:
        group, name, verdict = f"{target}.{case['op']}.{case['type']}", case["id"], case["verdict"]
        if verdict in PASSES:
            yield _test(group, name)
        elif verdict in FAILURES:
            command = rerun_command(summary.results, target, case)
            yield _test(group, name, "failure", describe_problem(case), command, verdict)
        elif verdict == Verdict.KNOWN:
            yield _test(group, name, "skipped", f"known failure: {describe_problem(case)}")
        else:
            yield _test(group, name, "skipped", f"unsupported: {case.get('reason', '')}")
    if "error" in run:
        yield _test(target, "build and run", "error", "no result", run["error"])
    if is_unjudged:
        yield _test(target, "judge a case", "error", "nothing was judged")
    for loss in run.get("lost", []):
        if not loss["accepted"]:
            message = f"{loss['kernel']} {loss['cause']}"
            advice = f"If that is meant, pass {ACCEPT_LOSSES}."
            yield _test(f"{target}.coverage", loss["kernel"], "failure", message, advice)
