"""Cases and an oracle of their own, for a subject that performs an operation by other rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from crosslane.ops.axis import Axis
from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.space import Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op, Use
from crosslane.ops.oracle.expectation import Expectations
from crosslane.ops.workload import Workload


@dataclass(frozen=True)
class OpForm:
    """It stands in for the operation on the types with its offer, and in calls on its paths."""

    op: str
    offer: str
    paths: tuple[str, ...]
    cases: Callable[[OfferedType], Iterable[Case]]
    expect: Callable[[Call, Arithmetic], Expectations]
    axes: Callable[[Call, int], Iterable[Axis]]
    spaces: Callable[[OfferedType], Iterable[Space]] = lambda _: ()
    workloads: Callable[[OfferedType], Iterable[Workload]] = lambda _: ()
    relies_on: Callable[[Use], Iterable[str]] = lambda _: ()

    def within(self, op: Op) -> Op:
        def of_type(info: OfferedType) -> "Op | OpForm":
            return self if self.offer in info.offers else op

        def of_path(path: str) -> "Op | OpForm":
            return self if path in self.paths else op

        def probe(call: Call, said: Arithmetic, run: Callable[[Call], bytes]) -> Arithmetic:
            return op.probe(call, said, run) if op.probe and call.path not in self.paths else said

        return replace(
            op,
            probe=probe if op.probe else None,
            cases=lambda info: of_type(info).cases(info),
            spaces=lambda info: of_type(info).spaces(info),
            workloads=lambda info: of_type(info).workloads(info),
            expect=lambda call, arithmetic: of_path(call.path).expect(call, arithmetic),
            axes=lambda call, unit: of_path(call.path).axes(call, unit),
            relies_on=lambda use: of_path(use.path).relies_on(use),
        )
