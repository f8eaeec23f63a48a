"""What the cases that convert rows share."""

from collections.abc import Callable, Sequence

from crosslane.formats.blocks import FLOAT_TYPES, Q8_BLOCKS, RULE_QUANTIZED
from crosslane.ops.call import Output, Tensor
from crosslane.ops.cases import floats
from crosslane.ops.cases.case import GUARDS, Case, InputSource, Made
from crosslane.ops.cases.floats import FloatMaker
from crosslane.ops.cases.sizes import length_classes
from crosslane.ops.cases.space import Class, Point, Space
from crosslane.ops.cases.weights import WeightMaker
from crosslane.ops.description import OfferedType


def from_floats(
    op: str, info: OfferedType, family: str, make: FloatMaker, k: int, m: int = 1, **more: int | str
) -> Case:
    def recipe(source: InputSource) -> Made:
        values = make(source, (m, k // info.block, info.block)).reshape(m, k)
        floats_in = Tensor.floats("source", values, gap=12 * int(more.get("strided", 0)))
        return (floats_in,), Output.of(info.name, m, k)

    return Case(op, info, family, {"k": k, "m": m, **more}, recipe)


def to_floats(
    op: str,
    info: OfferedType,
    family: str,
    make: WeightMaker,
    k: int,
    m: int = 1,
    **more: int | str,
) -> Case:
    def recipe(source: InputSource) -> Made:
        return (make(source, info, m, k),), Output.of("f32", m, k)

    return Case(op, info, family, {"k": k, "m": m, **more}, recipe)


def source_maker(info: OfferedType) -> FloatMaker | None:
    """None where the bytes of a quantizer are no contract."""
    if not info.is_decodable:
        return None
    if info.name in RULE_QUANTIZED:
        return floats.clear_of_ties
    if info.name in FLOAT_TYPES:
        return floats.float_edges
    if info.name == "i32":
        return floats.whole_numbers
    return floats.random if info.name in Q8_BLOCKS else None


def conversion_space(
    info: OfferedType, case: Callable[[Point], Case], data: Sequence[str], limit: int = 30_000
) -> Space:
    """A row at a time, so that only its length, its place and its data can matter."""
    dimensions: dict[str, Sequence[Class]] = {
        "k": length_classes(info.block),
        "m": (range(1, 5),),
        "guard": ("end", GUARDS),
        "data": (data[0], data[1:]) if data[1:] else data,
    }
    return Space(dimensions, case, lambda point: point["k"] * point["m"], limit)


def row_sizes(info: OfferedType) -> list[int]:
    return [1, 33, 100] if info.block == 1 else [info.block, 3 * info.block]
