"""Why a target was chosen and why a line is in its state, in words."""

from crosslane.config.matrix import Place as Site
from crosslane.reports.scope import plural, some
from crosslane.tools.lines.accounts import Account
from crosslane.tools.lines.changed import ChangedLine, Role, State
from crosslane.tools.lines.configuration import hiding_conditions
from crosslane.tools.review.change import Change
from crosslane.tools.review.choice import Choice
from crosslane.tools.review.trial import Reach

_LEADS = {
    Role.NEIGHBOUR: "next to a deletion",
    Role.GAINED: "a changed condition lets it in",
}


def why_chosen(change: Change, reach: Reach) -> str:
    effect = reach.effect
    count = len(effect.new_lines) or len(effect.old_lines)
    keeps = f"compiles {plural(count, 'changed line')}" if count else ""
    if reach.kernels is None:
        file, line = reach.unbounded or ("", 0)
        cause = reach.why_all or f"the effect of {change.path(file)}:{line} cannot be followed"
        return "; ".join(filter(None, (keeps, f"all cases, since {cause}")))
    if not reach.kernels:
        return f"{keeps}, but no case gets near them"
    kernels = sorted("/".join(kernel.split("-")[:2]) for kernel in reach.kernels)
    return f"{keeps}, reached by {some(kernels)}"


def why_in_state(choice: Choice, line: ChangedLine, state: State, account: Account) -> str:
    reason = ""
    if state is State.NOT_COMPILED:
        reason = _why_not_compiled(choice, line)
    elif state is State.NOT_RUN:
        reason = _why_not_run(choice, account)
    elif not line.source.is_code and line.source.name in choice.sides.build_files:
        reason = "a build file, so all cases ran"
    return "; ".join(filter(None, (_LEADS.get(line.role), reason)))


def _why_not_compiled(choice: Choice, line: ChangedLine) -> str:
    if line.role is Role.CONDITION and any(map(line.is_kept, choice.asked)):
        return "this condition changes the code of no target"
    if keeping := [one.configuration for one in choice.asked if line.is_kept(one)]:
        names = some(target.name for build in keeping for target in build.targets)
        return f"no chosen target compiles it; {names} would"
    source, number = line.source, line.line
    views = [one.head.views for one in choice.asked]
    if line.deleted:
        file, number = line.deleted[0]
        source = next(diff.old for diff in choice.sides.diffs if diff.old.name == file)
        views = [one.base.views for one in choice.asked]
    reason = "no target's build reads this file"
    if hiding := hiding_conditions(source, number, views):
        reason = f"hidden by `{hiding[-1]}` at line {hiding[-1].lines.start}"
        reason += f", after `{hiding[0]}`" * (hiding[-1].name == "else")
    hardware = choice.out_of_reach(line)
    return reason + f"; it is for {hardware}, which no target can run" * bool(hardware)


def _why_not_run(choice: Choice, account: Account) -> str:
    targets = {t.name: t for one in choice.chosen for t in one.configuration.targets}
    where = f"compiled for {some(account.kept_by)}"
    if all(Site.QEMU not in targets[name].runs_on for name in account.kept_by):
        return f"{where}, whose cases run on a real CPU, where lines are not traced"
    if account.run_in_vain_on:
        return f"{where}, but run only by cases that fail in the base too, or that judge nothing"
    if not account.is_in_function:
        return f"{where}, but no code that uses {account.function} ran"
    if account.is_entered:
        return f"{where}; cases run {account.function}, but none takes this branch"
    return f"{where}, but no case calls {account.function or 'its function'}"
