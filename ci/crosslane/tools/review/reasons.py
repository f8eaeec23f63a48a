"""Why a line is in its state, and what to do about it, in words."""

from crosslane.change.blocks import Need
from crosslane.change.builds import configurations
from crosslane.change.judge import Judgement
from crosslane.change.ledger import Account
from crosslane.change.lines import ChangedLine, Gap, State, gaps
from crosslane.subjects import Subject
from crosslane.support.words import some
from crosslane.toolchain.engines.base import core_architectures
from crosslane.tools.review.acceptance import TRAILER

_ACCEPT = f"accept it with a commit trailer `{TRAILER}: untested REASON`"
_WAIVE = "list its path under `untested:` in the matrix file"
_GAPS = {
    Gap.UNREAD: "no target's build reads this file",
    Gap.IDLE_CONDITION: "this condition changes the code of no target",
    Gap.IDLE_MACRO: "only code that no target compiles uses this macro",
    Gap.ASSEMBLED_DATA: "nothing can tell whether data in assembly matter to a case",
    Gap.UNASSEMBLED: "no target's assembler makes an instruction of it",
}


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


class Reasons:
    def __init__(self, judgement: Judgement) -> None:
        self._judgement, self._chooser = judgement, judgement.chooser
        self._head: Subject = self._chooser.sides.head
        self._closers = self._other_targets()

    def _other_targets(self) -> dict[tuple[str, int], list[str]]:
        """For each gap, targets that the user left out and that would close it."""
        chooser = self._chooser
        found: dict[tuple[str, int], list[str]] = {}
        left = [line for line in self._judgement.lines if line.gap]
        others = [
            one
            for one in chooser.matrix.targets.values()
            if one not in chooser.allowed and one.arch in core_architectures()
            if self._head.is_meant_for(one)
        ]
        for build in configurations(self._head, others, chooser.compiler):
            if chooser.may_close_any(left, build):
                rest = {
                    one.place
                    for one in gaps(chooser.sides, [*chooser.asked, chooser.effect_on(build)])
                }
                found |= {
                    one.place: [t.name for t in build.targets]
                    for one in left
                    if one.place not in rest
                }
                left = [line for line in left if line.place in rest]
        return found

    def of(self, line: ChangedLine) -> tuple[str, str]:
        """The reason, and the next step."""
        if line.gap:
            reason, step = self._of_gap(line)
            return ("code was deleted before it; " if line.is_deleted else "") + reason, step
        if line.state is State.NO_CODE:
            return "it only has to compile" if line.accounts else "", ""
        account = next((one for one in line.accounts if not one.is_settled), None)
        if not account:
            return next((f"its table {one.edge}" for one in line.accounts if one.edge), ""), ""
        reason, step = self._of_block(account)
        if account.block.is_deletion:
            reason = f"next to a deletion; {reason}"
        elif line.place not in self._chooser.sides.edited:
            reason = f"an edit elsewhere has changed it; {reason}"
        return reason, f"{step}, or {_ACCEPT}" if step else _sentence(_ACCEPT)

    def _of_gap(self, line: ChangedLine) -> tuple[str, str]:
        if targets := self._closers.get(line.place):
            return (
                f"no chosen target compiles it; {some(targets)} would",
                f"Review on {targets[0]} too",
            )
        assert line.gap
        reason = _GAPS.get(line.gap, "")
        if line.gap is Gap.UNEVALUATED:
            reason = "no target's CMake run evaluates it" + (
                f", under {line.clue}" if line.clue else ""
            )
        elif line.hiding:
            reason = f"hidden by `{line.hiding[-1]}` at line {line.hiding[-1].lines.start}"
            if line.hiding[-1].name == "else":
                reason += f", after `{line.hiding[0]}`"
            if line.innermost:
                reason += f", and within that under `{line.innermost}`"
        if hardware := self._chooser.out_of_reach(line):
            return f"{reason}; it is for {hardware}, which no target can run", _sentence(_WAIVE)
        if line.is_for_another_system:
            return f"{reason}; it is not for Linux, so no target compiles it", _sentence(_ACCEPT)
        if line.gap is Gap.ASSEMBLED_DATA:
            return reason, _sentence(_ACCEPT)
        return (
            reason,
            f"Add a target to the matrix file whose options let it in, {_WAIVE}, or {_ACCEPT}",
        )

    def _of_block(self, account: Account) -> tuple[str, str]:
        block, names = account.block, [target.name for target in account.compiled_for]
        where, untried = f"compiled for {some(names)}", self._judgement.untried
        widen = "Widen a range in the functions file" if self._head.has_references else "Add a case"
        step = f"{widen} so that it is reached"
        if sharing := self._sharing(account):
            step = (
                f"Review on {some(sharing)} too, where the same code may take it. Or {step.lower()}"
            )
        if all(name in untried for name in names):
            return f"{where}, but {untried[names[0]]}", "Review on a machine that has what it needs"
        if account.obstacle:
            return f"{where}, but it cannot take a probe: {account.obstacle}", ""
        if block.need is Need.MATTERS:
            return f"{where}, but no case's output depends on {block.name}", step
        if account.ran_in_vain:
            reason = (
                f"{where}, but run only by cases that fail in the base too, or that judge nothing"
            )
            return reason, "Mend that failure or that tolerance first"
        if block.need is Need.IS_USED:
            return f"{where}, but no code that uses {block.name} ran", step
        if not block.entered:
            return f"{where}, but no case runs this instruction of {block.name}", step
        if account.is_entered:
            return f"{where}; cases run {block.name}, but none takes this branch", step
        if not sharing and self._head.has_references:
            step = "Declare a function that calls it in the functions file"
        return f"{where}, but no case calls {block.name or 'its function'}", step

    def _sharing(self, account: Account) -> list[str]:
        """Targets that the user left out, and that have the same build as one which compiles it."""
        chooser = self._chooser
        names = {target.name for target in account.compiled_for}
        allowed = {target.name for target in chooser.allowed}
        builds = configurations(self._head, chooser.matrix.targets.values(), chooser.compiler)
        alike = (build.targets for build in builds if any(t.name in names for t in build.targets))
        return [
            target.name for targets in alike for target in targets if target.name not in allowed
        ]
