"""Graphs that follow from those of a tree's tests, made without a tree."""

import itertools
import math
import operator

import pytest

from crosslane.ops.graphs.catalog import Catalog
from crosslane.ops.graphs.graph import Graph, Node

COPRIME = 10, 5, 4, 3


def node(op, shape, sources=(), parameters=()):
    strides = tuple(itertools.accumulate((4, *shape[:3]), operator.mul))
    return Node(op, "", "f32", shape, strides, sources, parameters, -1, 0, is_output=False)


def one_step(op, shape, result=None, parameters=()):
    return Graph(7, op, (node("NONE", shape), node(op, result or shape, (0,), parameters)))


def usual_shapes(*tests):
    return [graph.steps[0].shape for graph in Catalog.of(tests).usual]


def test_a_wrong_plane_number_misses_rows_only_in_the_derived_graph():
    def visits_every_row(graph):
        _, ne1, ne2, ne3 = graph.steps[0].shape
        count = math.prod((ne1, ne2, ne3))
        return len({(i % ne1, i * ne1 % ne2, i // (ne1 * ne2)) for i in range(count)}) == count

    own, derived = Catalog.of([one_step("ROLL", COPRIME, parameters=(3, -2, 1, -1))]).usual
    assert visits_every_row(own) and not visits_every_row(derived)
    assert derived.may_be_illegal
    assert (derived.test, derived.steps[0].parameters) == (own.test, own.steps[0].parameters)


def test_a_square_stays_square_and_a_single_batch_single():
    assert usual_shapes(one_step("TRI", (5, 5, 3, 1)))[1:] == [(10, 10, 6, 1)]


def test_a_step_that_keeps_its_shape_only_by_chance_is_not_doubled():
    padded = one_step("PAD", COPRIME, (11, 5, 4, 3), parameters=(0, 1))
    assert usual_shapes(one_step("PAD", COPRIME), padded) == [COPRIME, (11, 5, 4, 3)]


def test_a_graph_of_the_trees_own_with_such_sizes_comes_first():
    even = 10, 6, 4, 2
    assert set(usual_shapes(one_step("ROLL", (10, 5, 3, 2)), one_step("ROLL", even))) == {
        (10, 5, 3, 2),
        even,
    }


def test_a_derived_graph_is_paired_through_its_test_when_a_parameter_moves():
    old, new = (
        Catalog.of([one_step("ROLL", COPRIME, parameters=words)]) for words in ((3, 0), (0, 3))
    )
    pairs = [(a.key, b.key) for a, b in zip(old.usual, new.usual, strict=True)]
    assert old.keys_beside(new, is_same_file=True) == pairs
    assert old.only_derived == {pairs[1][0]}


def catalog(*labels):
    return Catalog({}, {}, set(), [(label, f"key of {label}") for label in labels], [], {})


@pytest.mark.parametrize(
    ("now", "paired"),
    [
        (["A(n=[1,2])", "A(n=3)", "A(n=3,K=1)"], ["A(n=[1,2])", "A(n=3)"]),
        (["A(n=3,K=4)", "A(n=[1,2],K=1)", "A(n=3,K=1)"], ["A(n=[1,2],K=1)", "A(n=3,K=1)"]),
        (["A(K=[1,1],n=[1,2])", "A(K=[1,1],n=3)"], ["A(K=[1,1],n=[1,2])", "A(K=[1,1],n=3)"]),
        (["A(n=[1,2],K=1)", "A(n=3,K=1)", "A(n=[1,2],K=2)", "A(n=3,K=2)"], []),
        (["A(n=[1,3],K=1)", "B(n=3,K=1)"], []),
    ],
    ids=["same", "added", "added first", "no clear default", "other tests"],
)
def test_a_test_that_gains_a_setting_is_still_the_same_test(now, paired):
    pairs = catalog("A(n=[1,2])", "A(n=3)").keys_beside(catalog(*now), is_same_file=False)
    assert [key.removeprefix("key of ") for _, key in pairs] == paired
