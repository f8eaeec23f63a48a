"""Hold an audit against the results of its baseline."""

from crosslane.audit.run import Audit
from crosslane.ops.selection import parse_expression
from crosslane.results.baseline import mark_against_baseline, mark_lost_coverage
from crosslane.results.schema import Results, route_name


def hold_against(done: Audit, before: Results, accept_losses: bool) -> None:
    mark_against_baseline(done.results, before)
    offered = {
        target: {route_name(case.op, case.info.name, case.dimensions) for case in cases}
        for target, cases in done.offered.items()
    }
    matches = parse_expression(done.job.selection.expression)
    mark_lost_coverage(
        done.results, before, offered, lambda case_id: matches(case_id.lower()), accept_losses
    )
