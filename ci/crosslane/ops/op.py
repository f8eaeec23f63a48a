"""The record of an operation: all that the rest of crosslane knows of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from crosslane.ops.axis import Axis, rows_and_blocks
from crosslane.ops.call import Arithmetic, Call, Reply, Tensor
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.space import Space
from crosslane.ops.description import OfferedType
from crosslane.ops.oracle.expectation import Expectations
from crosslane.ops.workload import Workload
from crosslane.support.vocabulary import Capability, Shape


class Suite(Enum):
    QUANTIZE_FNS = auto()
    BACKEND_OPS = auto()


@dataclass(frozen=True)
class Use:
    """How a case used an operation, as far as results tell."""

    type: str
    path: str
    activation: str
    is_repacked: bool
    has_plain_remainder: bool  # the subject gives rows that fill no tile to its dot product


def conversion_kernels(use: Use) -> list[str]:
    return [f"dequantize/{use.type}", f"quantize/{use.type}"]


def _elements(call: Call) -> int:
    return sum(tensor.rows * tensor.elements for tensor in call.inputs)


@dataclass(frozen=True)
class Op:
    """The defaults suit an operation that works row by row."""

    name: str
    cases: Callable[[OfferedType], Iterable[Case]]
    expect: Callable[[Call, Arithmetic], Expectations]  # the oracle, with its bound
    workloads: Callable[[OfferedType], Iterable[Workload]] = lambda _: ()
    spaces: Callable[[OfferedType], Iterable[Space]] = lambda _: ()  # of its legal calls
    # By an id outside its spaces.
    named: Callable[[OfferedType, str], Iterable[Case]] = lambda *_: ()
    is_offered: Callable[[OfferedType], bool] | None = None  # by default, if the runner names it
    suite: Suite = Suite.BACKEND_OPS
    also_tests: tuple[str, ...] = ()  # operations that its cases vouch for
    takes_any_type: bool = False  # also one whose products nothing here can judge
    same_bits_as: str = ""  # the plainer operation whose portable tier it must match
    makes_a_choice: bool = False  # several are right, so a review holds its layout to the base's
    converts_activations: bool = False  # to the type that the reply names
    # Finds out what the kernel sums in. It is given a way to get the output of another call.
    probe: Callable[[Call, Arithmetic, Callable[[Call], bytes]], Arithmetic] | None = None

    # Rows, and elements in a row.
    output_shape: Callable[[Call], tuple[int, int]] = lambda call: (
        call.inputs[0].rows,
        call.inputs[0].elements,
    )
    output_tile: int = 1  # the rows whose blocks its output interleaves
    more_output_shapes: Callable[[Call], Iterable[tuple[int, int]]] = lambda _: ()
    # Dimensions 2 and 3 of each output. By default those that were the first input's stay so.
    output_planes: Callable[[Call], Iterable[tuple[int, int]]] | None = None
    axes: Callable[[Call, int], Iterable[Axis]] = rows_and_blocks  # given the unit of a row
    smaller: Callable[[Call], Iterable[Call]] | None = None  # calls to shrink to, in place of axes
    may_zero_inputs: bool = True  # to shrink a failure
    work: Callable[[Call], int] = _elements  # about the multiplications; it sets the time limit
    oracle_work: Callable[[Call], float] = _elements  # a bundle may not ask for too much

    relies_on: Callable[[Use], Iterable[str]] = lambda _: ()  # kernels whose faults it shares
    stops: Callable[[Call, Reply], Iterable[str]] = lambda *_: ()  # patterns of functions, for gdb
    # The widest that its fast path can use.
    unit: Callable[[Case], Capability] = lambda _: Capability.VECTOR
    title: Callable[[Shape], str] | None = None  # of a traced case, if not the name

    def is_offered_for(self, info: OfferedType) -> bool:
        if info.declared:
            return False
        return self.is_offered(info) if self.is_offered else self.name in info.offers

    def output_shapes(self, call: Call) -> list[tuple[int, int]]:
        return [self.output_shape(call), *self.more_output_shapes(call)]

    def with_inputs(self, call: Call, inputs: tuple[Tensor, ...]) -> Call:
        """The same call on other inputs, with outputs that fit them."""
        following = {call.inputs[0].view.planes: inputs[0].view.planes}
        call = replace(call, inputs=inputs)
        planes = [following.get(old.view.planes, old.view.planes) for old in call.outputs]
        first, *more = (
            replace(
                old,
                rows=m,
                elements=k,
                row_bytes=old.row_bytes * k // old.elements,
                view=replace(old.view, planes=new),
            )
            for old, (m, k), new in zip(
                call.outputs,
                self.output_shapes(call),
                self.output_planes(call) if self.output_planes else planes,
                strict=True,
            )
        )
        return replace(call, output=first, more_outputs=tuple(more))
