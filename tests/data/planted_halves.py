"""An operation with two outputs, for a scratch copy. Its C part is in test_runner_views.py."""

from dataclasses import replace

from crosslane.ops.call import Output, Tensor, View
from crosslane.ops.cases.case import Case
from crosslane.ops.op import Op
from crosslane.ops.oracle.expectation import Numbers

PATHS = "sound", "wrong", "unwritten", "gap", "past", "bits", "toothless"
FACTOR = 31  # the index of a parameter


def _recipe(source):
    x = Tensor.floats("source", source.rng.normal(size=(24, 5)), gap=8)
    x = replace(x, view=View(planes=(3, 2), order=(2, 0, 3, 1), plane_gaps=(4, 12)))
    y = Output.of("f32", 24, 5)
    view = View(planes=(3, 2), order=(0, 3, 2, 1), plane_gaps=(8, 0))
    return (x,), replace(y, view=View(planes=(3, 2))), replace(y, name="state", view=view)


def _cases(info):
    for path in PATHS:
        yield Case("halves", info, path, {"k": 5, "path": path}, _recipe, (0,) * FACTOR + (0.5,))


def _expect(call, _):
    x = call.inputs[0].values().astype(float)
    state = x * call.parameters[FACTOR]
    bounds = abs(state) * (1e3 if call.path == "toothless" else 1e-6)
    return Numbers.exactly(-x), Numbers(state, bounds)


def _shapes(call):
    return [(call.inputs[0].rows, call.inputs[0].elements)]


OPS = (Op("halves", _cases, _expect, more_output_shapes=_shapes),)
