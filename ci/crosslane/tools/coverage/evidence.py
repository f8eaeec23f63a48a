"""What a line table and the executed addresses say of a statement."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from crosslane.results.schema import CaseRecord
from crosslane.subjects import Subject
from crosslane.support.vocabulary import FAILURES, PASSES
from crosslane.tools.coverage.outline import OutlineItem, OutlineStatement
from crosslane.trace.lines import LineTable
from crosslane.trace.reach import START, Executed

PROBE = "xl_probe_"
_JUDGED = {*PASSES, *FAILURES}  # a case that fails on both sides says nothing of the change


def judged_addresses(executed: Executed, cases: Iterable[CaseRecord]) -> set[int]:
    judged = [case["id"] for case in cases if case["verdict"] in _JUDGED]
    return {at for name in (*judged, START) if judged for at in executed.get(name, ())}


@dataclass(frozen=True)
class Evidence:
    """Each answer is None where the binary does not tell."""

    table: LineTable
    executed: Collection[int]

    def _any(self, addresses: Sequence[int]) -> bool | None:
        return any(at in self.executed for at in addresses) if addresses else None

    def began(self, file: str, lines: Iterable[int]) -> bool | None:
        return self._any([at for one in self.table.at(file, lines) for at in one.marks])

    def touched(self, file: str, lines: Iterable[int]) -> bool | None:
        found = self.table.at(file, lines)
        return self._any([at for one in found for at in (*one.marks, *one.instructions)])

    def ran(self, function: OutlineItem, statement: OutlineStatement, line: int) -> bool | None:
        file = function.file
        if self.touched(file, function.lines) is False:
            return False
        # An empty block has no lines. The mark of its brace is that of the code after it.
        has_own_mark = statement.lines and self.began(file, [line]) is not None
        lines = [line] if has_own_mark else statement.lines
        began = self.began(file, lines)
        # A mark without instructions can lie where two paths meet, and instructions are hoisted.
        if began and self.began(file, statement.previous) is not False:
            return True
        return False if began is False and not self.touched(file, lines) else None


def with_probes(subject: Subject, statements: Sequence[tuple[str, OutlineStatement]]) -> Subject:
    """Each statement starts with a labelled instruction that no optimizer may move or merge."""
    lines: Mapping[str, list[bytes]] = {
        file: subject.files[file].split(b"\n") for file, _ in statements
    }
    from_the_end = sorted(enumerate(statements), key=lambda one: one[1][1].start, reverse=True)
    for number, (file, statement) in from_the_end:
        probe = f'__asm__ volatile("{PROBE}{number}_%=: nop" ::);'
        if not statement.is_in_block:
            probe = f"if (__extension__({{ {probe} 0; }})) {{}} else "
        line, column = statement.start
        text = lines[file][line - 1]
        lines[file][line - 1] = text[:column] + probe.encode() + text[column:]
    probed = {file: b"\n".join(content) for file, content in lines.items()}
    return replace(subject, files={**subject.files, **probed})
