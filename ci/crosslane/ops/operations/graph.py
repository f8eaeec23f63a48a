"""A graph from the tree's own tests. ops/graphs/ makes its cases, and each call has its answer."""

from crosslane.ops.call import Arithmetic, Call
from crosslane.ops.graphs.calls import operations_of
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Expectations, Undefined
from crosslane.support.vocabulary import GRAPH


def _expect(call: Call, arithmetic: Arithmetic) -> Expectations:
    if call.answer:
        return call.answer(arithmetic)
    return tuple(Undefined("the portable build gave no result") for _ in call.outputs)


OPS = (
    Op(
        GRAPH,
        lambda _: (),
        _expect,
        output_shape=lambda call: (call.output.rows, call.output.elements),
        more_output_shapes=lambda call: [(one.rows, one.elements) for one in call.more_outputs],
        smaller=lambda _: (),  # nothing tells which smaller graphs are legal
        work=lambda call: int(call.parameters[0]),
        stops=lambda call, _: [rf"ggml_compute_forward_{op}" for op in operations_of(call)],
    ),
)
