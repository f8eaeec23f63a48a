"""junit.xml: a suite for each target, and a test for each case."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from crosslane.console import printable
from crosslane.findings import rerun_command
from crosslane.reports.scope import ACCEPT_LOSSES, unjudged_targets
from crosslane.reports.summary import Summary, describe_problem
from crosslane.results import CaseRecord
from crosslane.vocabulary import FAILURES, Verdict


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    clean = {name: printable(value) for name, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, clean)
    element.text = printable(text)
    return element


def render_junit(summary: Summary) -> str:
    root = Element("testsuites", name="crosslane")
    unjudged = set(unjudged_targets(summary.results))
    for target, run in summary.targets.items():
        suite = _add(root, "testsuite", name=target)
        _add_properties(_add(suite, "properties"), summary, target)
        for case in run["cases"]:
            _add_case(suite, summary, target, case)
        if "error" in run:
            test = _add(suite, "testcase", classname=target, name="build and run")
            _add(test, "error", run["error"], message="no result")
        if target in unjudged:
            test = _add(suite, "testcase", classname=target, name="judge a case")
            _add(test, "error", message="nothing was judged")
        for loss in (loss for loss in run.get("lost", []) if not loss["accepted"]):
            test = _add(suite, "testcase", classname=f"{target}.coverage", name=loss["kernel"])
            advice = f"If that is meant, pass {ACCEPT_LOSSES}."
            _add(test, "failure", advice, message=f"{loss['kernel']} {loss['cause']}")
    if summary.broken_promises:
        suite = _add(root, "testsuite", name="bit-exactness")
        for case_id in summary.broken_promises:
            test = _add(suite, "testcase", classname="bit-exactness", name=case_id)
            _add(test, "failure", message="other bits on other targets")
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, *root):
        for attribute, tag in counted.items():
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    # Readers require a time, and would show one under QEMU as the kernel's speed.
    for element in (root, *root, *root.iter("testcase")):
        element.set("time", "0")
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _add_properties(properties: Element, summary: Summary, target: str) -> None:
    figures: dict[str, object] = {"subject": summary.origin}
    figures["same bits as portable"] = summary.with_portable(target)
    for other in (other for other in summary.targets if other != target):
        figures[f"same bits as {other}"] = summary.pairwise[target, other]
    figures |= {f"worst error {name}": worst for name, worst in summary.tolerances[target].items()}
    for name, value in figures.items():
        _add(properties, "property", name=name, value=str(value))


def _add_case(suite: Element, summary: Summary, target: str, case: CaseRecord) -> None:
    test = _add(
        suite, "testcase", classname=f"{target}.{case['op']}.{case['type']}", name=case["id"]
    )
    if case["verdict"] in FAILURES:
        command = rerun_command(summary.results, target, case)
        _add(test, "failure", command, type=case["verdict"], message=describe_problem(case))
    elif case["verdict"] == Verdict.KNOWN:
        _add(test, "skipped", message=f"known failure: {describe_problem(case)}")
    elif case["verdict"] == Verdict.UNSUPPORTED:
        _add(test, "skipped", message=f"unsupported: {case.get('reason', '')}")
