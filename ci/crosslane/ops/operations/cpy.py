"""Copy rows from one type to another, or from a view to packed rows of the same type."""

from collections.abc import Iterator

from crosslane.ops.arrays import laid_out, output_of, tensor_of
from crosslane.ops.cases import classes, weights
from crosslane.ops.cases.case import Case, InputSource, Made
from crosslane.ops.cases.conversions import from_floats, row_sizes, source_maker, to_floats
from crosslane.ops.cases.space import Point, Space
from crosslane.ops.description import OfferedType
from crosslane.ops.op import Op, conversion_kernels
from crosslane.ops.oracle.activations import convert
from crosslane.ops.rows import first_input


def _cases(info: OfferedType) -> Iterator[Case]:
    sizes = row_sizes(info)
    variants: list[dict[str, int | str]] = [{}, {"threads": 2}]
    for k, more in ((k, more) for k in sizes for more in variants):
        yield to_floats("cpy", info, "to-f32", weights.random, k, 5, **more)
        if (make := source_maker(info)) and "quantize" in info.offers:
            strided = int(k > sizes[0])
            yield from_floats("cpy", info, "from-f32", make, k, 5, strided=strided, **more)


def _spaces(info: OfferedType) -> Iterator[Space]:
    make = source_maker(info) if "quantize" in info.offers else None

    def recipe(source: InputSource, point: Point) -> Made:
        k, _, *planes = sizes = classes.sizes_at(point)
        rows, layout = classes.elements_at(point) // k, point.get("view", "packed")
        if make and point["way"] == "from-f32":
            values = make(source, (rows, k // info.block, info.block)).reshape(sizes[::-1])
            return (tensor_of("source", "f32", values, layout),), output_of(sizes, info.name)
        blocks = weights.random(source, info, rows, k)
        return (laid_out(blocks, (planes[0], planes[1]), layout),), output_of(sizes)

    dimensions = {
        "k": classes.lengths_of(info),
        "m": ((2, 3), (1, 7)),
        **classes.with_views(info, "padded", "permuted"),
        "way": ("to-f32", "from-f32") if make else ("to-f32",),
    }
    yield classes.space_of("cpy", info, dimensions, recipe, covers_pairs=False)


def _packing(name: str) -> Op:
    def spaces(info: OfferedType) -> Iterator[Space]:
        def recipe(source: InputSource, point: Point) -> Made:
            return (first_input(source, info, point),), output_of(
                classes.sizes_at(point), info.name
            )

        views = classes.with_views(info, "padded", "permuted", "transposed")
        dimensions = {"k": classes.LENGTHS, "m": ((2, 3), (1, 7, 33)), **views}
        yield classes.space_of(name, info, dimensions, recipe, covers_pairs=name == "cont")

    return Op(name, lambda _: (), convert, spaces=spaces, stops=_stops)


def _stops(*_: object) -> list[str]:
    return ["ggml_compute_forward_dup"]


OPS = (
    _packing("cont"),
    _packing("dup"),
    Op(
        "cpy",
        _cases,
        convert,
        spaces=_spaces,
        relies_on=conversion_kernels,
        stops=_stops,
        may_zero_inputs=False,
    ),
)
