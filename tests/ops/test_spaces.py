from dataclasses import replace
from itertools import combinations, product
from random import Random

import numpy as np
import pytest

from crosslane.ops.axis import across
from crosslane.ops.call import Call, Output, Tensor, View, shape_of
from crosslane.ops.cases.case import Case
from crosslane.ops.cases.covering import covering
from crosslane.ops.cases.space import Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op
from crosslane.ops.spaces import drawn_cases, named_cases, paired_cases

F32 = OfferedType("f32", 1, 4, "f32", frozenset())
TOY = Space(
    {"k": (8, 9, 4096), "m": (1, 2, 7, 512), "threads": (1, 2, 3), "path": ("", "Tiled")},
    make=lambda point: Case("toy", F32, "", {}, None),
    work=lambda point: point["k"] * point["m"],
    limit=50_000,
    is_legal=lambda point: point["path"] == "" or point["m"] % 2 == 0,
)
WIDE = replace(TOY, dimensions={**TOY.dimensions, "k": (range(1, 999), 4096)}, draws=5)
OP = Op("toy", lambda _: (), None, spaces=lambda _: [WIDE])


def pairs_in(points):
    return {pair for point in points for pair in combinations(sorted(point.items()), 2)}


def test_every_pair_that_a_legal_call_has_is_covered_by_few_points():
    names = TOY.dimensions
    every = (dict(zip(names, values, strict=True)) for values in product(*names.values()))
    points = covering(TOY, Random(0))
    assert all(map(TOY.allows, points))
    assert pairs_in(points) == pairs_in(filter(TOY.allows, every))
    assert len(points) <= 18


def test_without_pairs_each_class_is_used():
    points = covering(replace(TOY, covers_pairs=False), Random(0))
    assert len(points) <= 5
    assert all({p[name] for p in points} == {*values} for name, values in TOY.dimensions.items())


def test_the_seed_draws_other_shapes_and_each_reruns_from_its_id():
    first, second = ([case.id for case in drawn_cases(OP, F32, seed)] for seed in (0, 1))
    assert len(first) == 5
    assert first != second
    ids = first + second + [case.id for case in paired_cases(OP, F32)]
    assert [case.id for case in named_cases(OP, F32, map(str.upper, ids))] == ids


@pytest.mark.parametrize(
    "point", ["k=5,m=7,path=Tiled", "k=1000", "k=4096,m=512", "k=5,x=1", "m=2", "k=five", ""]
)
def test_an_id_of_no_legal_call_names_no_case(point):
    assert not list(named_cases(OP, F32, [f"toy-f32-drawn[{point}]"]))


@pytest.mark.parametrize("dimension", range(4))
def test_any_dimension_can_be_cut(dimension):
    values = np.arange(6.0**4).reshape(6, 6, 6, 6)
    view = View((6, 6), (0, 2, 1, 3))
    source = replace(Tensor.floats("source", values.reshape(-1, 6)), view=view)
    call = Call("toy", "f32", (source,), replace(Output.of("f32", 216, 6), view=view))
    cut = OP.with_inputs(call, across("any", {0: dimension}, 3).keep(call, np.array([0, 2])))
    kept = values.take([0, 1, 4, 5], 3 - dimension)
    assert shape_of(cut.inputs[0]) == shape_of(cut.output) == kept.shape[::-1]
    assert (cut.inputs[0].values().ravel() == kept.ravel()).all()
    assert cut.inputs[0].view.order == view.order
