"""Matrix products by ggml's backends for AMX and KleidiAI, which keep weights their own way."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from crosslane.ops.call import Tensor, View
from crosslane.ops.cases.case import GUARDS, Case, InputSource, Made
from crosslane.ops.description import OfferedType
from crosslane.ops.oracle.kleidiai import kleidiai_product
from crosslane.ops.oracle.products import batched_product
from crosslane.ops.products import SCALE_FAMILIES, matrix_op, product_case, row_unit

# On both sides of one and of two tiles of 16, and of small tiles of 4.
_COLUMNS = 1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 48, 67
_THREADS = 2, 3, 8


def _unit(info: OfferedType) -> int:
    return max(row_unit(info), 32)


def _batches(case: Case, planes: tuple[int, int]) -> Case:
    """One matrix of weights meets each plane of the activations."""
    columns = int(case.dimensions["n"]) // (planes[0] * planes[1])

    def recipe(source: InputSource) -> Made:
        (weights, activations), output = case.recipe(source)[:2]
        view = View(planes)
        return (weights, replace(activations, view=view)), replace(output, view=view)

    shape = {**case.dimensions, "n": columns, "repeats": "{}x{}".format(*planes)}
    return replace(case, dimensions=shape, recipe=recipe)


def _shared_cases(op: str, info: OfferedType, rows: tuple[int, ...], **more: str) -> Iterator[Case]:
    def case(family: str, k: int, m: int, n: int, **own: int | str) -> Case:
        return product_case(
            op, info, family, k, m, n, None, path=op.rpartition("_")[2], **own, **more
        )

    unit = _unit(info)
    lengths = itertools.cycle((1, 2, 3) if unit > 32 else (1, 2, 3, 8, 9, 4))
    shapes = [*itertools.product(rows, (1, 5)), *zip(itertools.cycle(rows[:3]), _COLUMNS)]
    yield from (case("shapes", unit * next(lengths), m, n) for m, n in shapes)
    yield from (case("long", 2048 + unit, rows[0], n) for n in (1, 3))
    for threads, n in itertools.product(_THREADS, (1, 35)):
        yield case("threads", max(unit, 64), rows[-1], n, threads=threads)
    for planes, n in itertools.product(((2, 1), (3, 2)), (1, 3)):
        yield _batches(case("batches", unit, rows[1], n * planes[0] * planes[1]), planes)


def _amx_cases(info: OfferedType) -> Iterator[Case]:
    """It takes the rows of weights by 32."""
    op, unit = "mul_mat_amx", _unit(info)
    yield from _shared_cases(op, info, (32, 64, 96, 160))
    for n, family in itertools.product((1, 18), ("exact", "extreme", "same-sign", *SCALE_FAMILIES)):
        yield product_case(op, info, family, 3 * unit, 32, n, path="amx")
    for n, guard in itertools.product((1, 5, 19), GUARDS):
        yield product_case(op, info, "bounds", unit, 32, n, path="amx", guard=guard)
    if info.block == 1:
        for m, n in itertools.product((32, 64, 96), range(1, 5)):
            yield product_case(op, info, "corners", 48, m, n, path="amx")


def _with_two_values(case: Case) -> Case:
    """No kernel's rounding changes such activations, so their bound is tight."""

    def recipe(source: InputSource) -> Made:
        (weights, given), output = case.recipe(source)[:2]
        scales = source.rng.choice((-1, 1), (given.rows, 1)) * source.rng.uniform(
            1, 2, (given.rows, 1)
        )
        values = scales * source.rng.integers(0, 2, (given.rows, given.elements))
        return (weights, replace(Tensor.floats(given.name, values), view=given.view)), output

    return replace(case, family=f"{case.family}-two-values", recipe=recipe)


def _kleidiai_cases(info: OfferedType) -> Iterator[Case]:
    """With SME, the guard at the start also means another streaming vector length."""
    op, unit = "mul_mat_kleidiai", _unit(info)
    for guard in "end", "start":
        cases = list(_shared_cases(op, info, (4, 16, 7, 2, 33, 64, 130), guard=guard))
        if info.block == 1:
            lengths = itertools.product((1, 7, 33, 100), (1, 6))
            yield from cases
            yield from (
                product_case(op, info, "lengths", k, 9, n, path="kleidiai", guard=guard)
                for k, n in lengths
            )
            continue
        yield from map(_with_two_values, cases)
        yield from (case for case in cases if case.family == "shapes" and case.shape["k"] == unit)
        yield product_case(op, info, "one-hot", unit, 5, unit, path="kleidiai", guard=guard)
    for n in 1, 5:
        yield product_case(op, info, "strided", unit, 8, n, path="kleidiai", strided=1)
        yield product_case(op, info, "bounds", unit, 8, n, path="kleidiai", guard="misaligned")
        yield product_case(op, info, "zero-blocks", 3 * unit, 8, n, path="kleidiai")


OPS = (
    matrix_op(
        "mul_mat_amx",
        _amx_cases,
        batched_product,
        relies_on=lambda use: [f"quantize/{use.activation}"],
    ),
    matrix_op("mul_mat_kleidiai", _kleidiai_cases, kleidiai_product, relies_on=lambda _: ()),
)
