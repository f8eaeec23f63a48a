"""What the cases of dot products and of matrix products share."""

from dataclasses import replace

from crosslane.formats.blocks import FORMATS
from crosslane.ops.call import Output
from crosslane.ops.cases import activations, weights
from crosslane.ops.cases.activations import ActivationMaker
from crosslane.ops.cases.case import Case, Made, Source
from crosslane.ops.cases.weights import WeightMaker
from crosslane.ops.description import TypeInfo

# Families that are not listed have random data, and differ in their shapes.
_MAKERS: dict[str, tuple[WeightMaker, ActivationMaker]] = {
    "exact": (weights.exact, activations.exact),
    "sparse": (weights.exact, activations.sparse),
    "extreme": (weights.extreme, activations.extreme),
    "same-sign": (weights.random, activations.same_sign),
    "one-hot": (weights.random, activations.one_hot),
    "large-scales": (weights.large, activations.large),
    "tiny-weights": (weights.tiny, activations.large),
    "tiny-activations": (weights.large, activations.tiny),
    "underflow": (weights.tiny, activations.underflowing),
    "negative-zero": (weights.smallest, activations.barely_negative),
    "every-scale": (weights.every_scale, activations.random),
    "zero-blocks": (weights.random, activations.with_zero_blocks),
    "non-finite": (weights.non_finite, activations.random),
}
# The fewest activation rows that take each of ggml's special paths.
SPECIAL_PATHS = {"llamafile": 2, "tiled": 8}
SCALE_FAMILIES = ("large-scales", "tiny-weights", "tiny-activations", "zero-blocks")


def row_unit(info: TypeInfo) -> int:
    """A row is whole blocks of the weights and of the activations."""
    return max(info.block, FORMATS[info.activation].block)


def can_underflow(info: TypeInfo) -> bool:
    """Two halves never multiply to less than a float can hold."""
    return info.activation in ("f32", "q8_K")


def product_case(
    op: str,
    info: TypeInfo,
    family: str,
    k: int,
    m: int = 1,
    n: int = 1,
    given_weights: WeightMaker | None = None,
    **more: int | str,
) -> Case:
    """`more` may hold path, threads, guard, strided, and `act` for another activation type."""
    make_weights, make_activations = _MAKERS.get(family, (weights.random, activations.telling))
    kind = str(more.get("act", info.activation))

    def recipe(source: Source) -> Made:
        x = (given_weights or make_weights)(source, info, m, k)
        made = make_activations(source, kind, n, x)
        y = made.packed() if op == "vec_dot" else made.clear_of_ties(source)
        if not more.get("strided"):
            return (x, y), Output.of("f32", n, m)
        # ggml counts strides in blocks, takes repacked weights dense, and writes a dense matrix.
        own_layout = "strided-output" in info.offers
        x = replace(x, gap=info.size if own_layout or op != "mul_mat_repack" else 0)
        y = replace(y, gap=3 * FORMATS[y.type].size)
        return (x, y), Output.of("f32", n, m, gap=20 if own_layout or op == "vec_dot" else 0)

    return Case(op, info, family, {"k": k, "m": m, "n": n, **more}, recipe)
