"""What the spaces of the products share, and the space of a matrix product on one path."""

import math
from collections.abc import Sequence
from dataclasses import replace

from crosslane.formats.blocks import FORMATS
from crosslane.ops.call import Output, Tensor, View
from crosslane.ops.cases.case import GUARDS, Case, InputSource, Made
from crosslane.ops.cases.classes import Dimensions
from crosslane.ops.cases.sizes import length_classes
from crosslane.ops.cases.space import Class, Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.products import SPECIAL_PATHS, product_case, product_inputs, row_unit

# All types share the code that deals out rows, planes and threads. These stand for the others:
# floats, small blocks and super-blocks.
_LEADING_TYPES = ("f16", "q4_0", "q4_K")
_THREADS: Sequence[Class] = (1, 2, (3, 4, 5, 8))
_THREAD_WORK = 20_000  # a thread that waits for the others spins
# Planes along dimensions 2 and 3.
_PLANES = ("1x1", ("2x1", "3x1", "4x1", "8x1"), ("1x2", "2x2", "3x2", "2x3"))
_VIEWS = ("packed", "strided", "permuted")


def leads(info: OfferedType) -> bool:
    return info.name in _LEADING_TYPES


def shared_dimensions(info: OfferedType, path: str) -> Dimensions:
    exact = ("exact",) if info.is_decodable else ()
    return {
        "guard": ("end", GUARDS),
        "data": ("random", (*exact, "same-sign", "zero-blocks", "large-scales")),
        "path": (path,),
    }


def weight_rows(info: OfferedType, is_repacked: bool) -> Sequence[Class]:
    """The last class has the rows of real models' keys and queries."""
    if is_repacked and "strided-output" not in info.offers:  # ggml repacks only whole groups
        return 16, range(32, 161, 16), range(8, 73, 16), (512, 1024, 4096)
    return range(1, 4), range(4, 65, 4), range(6, 71, 4), range(5, 71, 2), (512, 1024, 4096)


def activation_rows(fewest: int) -> Sequence[Class]:
    """The last class has the batches that llama.cpp feeds a model."""
    even, odd = (range(first + fewest // 4 * 4, 36, 4) for first in (2, 3))
    fours = range(max(4, fewest), 37, 4)
    return range(fewest, fewest + 2), even, fours, (*odd, *range(9, 36, 4)), (64, 128, 512)


def threaded(info: OfferedType, dimensions: Dimensions) -> Dimensions:
    return {"k": length_classes(row_unit(info)), **dimensions, "threads": _THREADS}


def work_limit(info: OfferedType) -> int:
    return 240_000 if row_unit(info) > 64 else 140_000


def thread_work(point: Point) -> int:
    return int(_THREAD_WORK * (point["threads"] - 1))


def matrix_space(op: str, info: OfferedType, path: str) -> Space:
    is_repacked = op == "mul_mat_repack"
    sizes = {"m": weight_rows(info, is_repacked), "n": activation_rows(SPECIAL_PATHS.get(path, 1))}
    layouts: Dimensions = {"strided": (0, 1)}
    if "batches" in info.offers and is_repacked:  # one matrix, and activations in three dimensions
        layouts = {"repeats": _PLANES[:2], "view": _VIEWS}
    elif "batches" in info.offers:
        layouts = {"planes": _PLANES, "repeats": _PLANES, "weights": _VIEWS, "view": _VIEWS}
        if info.activation != "f32":
            layouts = {**layouts, "given": ("f32", info.activation)}

    def make(point: Point) -> Case:
        if "view" in point:
            return _batched_case(op, info, point)
        k, m, n, strided = (point[name] for name in ("k", "m", "n", "strided"))
        return product_case(op, info, point["data"], k, m, n, strided=strided)

    def work(point: Point) -> int:
        planes = math.prod(_planes(point)[1])
        return int(point["k"] * point["m"] * point["n"] * planes + thread_work(point))

    def is_legal(point: Point) -> bool:
        """A single plane has nothing to be permuted with."""
        views = point.get("weights"), point.get("view")
        pairs = zip(views, _planes(point), strict=True)
        return all(view != "permuted" or planes[0] > 1 for view, planes in pairs)

    dimensions = {**threaded(info, {**sizes, **layouts}), **shared_dimensions(info, path)}
    return Space(dimensions, make, work, work_limit(info), is_legal, covers_pairs=leads(info))


def _planes(point: Point) -> tuple[tuple[int, int], tuple[int, int]]:
    """Of the weights, and of the activations."""
    a, b = map(int, point.get("planes", "1x1").split("x"))
    c, d = map(int, point.get("repeats", "1x1").split("x"))
    return (a, b), (a * c, b * d)


def _batched_case(op: str, info: OfferedType, point: Point) -> Case:
    own, repeated = _planes(point)
    m, n = point["m"] * math.prod(own), point["n"] * math.prod(repeated)
    is_converted = point.get("given", "f32") != "f32"

    def recipe(source: InputSource) -> Made:
        x, y = product_inputs(source, info, point["data"], (point["k"], m, n), is_converted)
        x = _viewed(x, own, point.get("weights", "packed"), info.size)
        y = _viewed(y, repeated, point["view"], 3 * FORMATS[y.type].size)
        return (x, y), replace(Output.of("f32", n, point["m"]), view=View(repeated))

    # As in the cases that are no batches, so that one condition describes a fault of strides.
    strided = {point.get("weights", "packed"), point["view"]} != {"packed"}
    dimensions = {"k": point["k"], "m": point["m"], "n": point["n"], "strided": int(strided)}
    return Case(op, info, "", dimensions, recipe)


def _viewed(tensor: Tensor, planes: tuple[int, int], view: str, gap: int) -> Tensor:
    if view == "permuted":  # as attention sees its heads
        return replace(tensor, view=View(planes, (0, 2, 1, 3)))
    if view != "strided":
        return replace(tensor, gap=0, view=View(planes))
    return replace(tensor, gap=gap, view=View(planes, plane_gaps=(2 * gap, gap)))
