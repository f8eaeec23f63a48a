"""The operation of a function that a user declared. Its reference stands in for an oracle."""

import functools
import math
import re

from crosslane.config.functions.elements import ELEMENTS
from crosslane.config.functions.signature import Function
from crosslane.ops.call import Call
from crosslane.ops.declared.calls import sizes_of
from crosslane.ops.declared.cases import cases, named, spaces, workloads
from crosslane.ops.declared.smaller import smaller_calls
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Undefined

_MOST_PASSES = 16  # over its buffers, as a search for a needle may make
_FLOAT_WORK = 8  # a sine takes many steps, and QEMU works out each in software


def _work(call: Call) -> int:
    floats = (one.elements for one in call.tensors if ELEMENTS[one.type].is_float)
    elements = sum(one.elements for one in call.tensors) + _FLOAT_WORK * max(floats, default=0)
    return max(elements, min(math.prod(sizes_of(call).values()), _MOST_PASSES * elements))


@functools.cache
def declared_op(function: Function) -> Op:
    return Op(
        function.name,
        cases=functools.partial(cases, function),
        expect=lambda *_: Undefined("only its reference knows the answer"),
        workloads=functools.partial(workloads, function),
        spaces=functools.partial(spaces, function),
        named=functools.partial(named, function),
        smaller=smaller_calls,
        may_zero_inputs=False,
        work=_work,
        stops=lambda call, _: [re.escape(call.type)],
    )
