"""The sizes that each case draws: its strides, and which of its buffers lie in others."""

import numpy as np

from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import Sizes, nearest
from crosslane.support.vocabulary import Shape

SHIFT = "_shift"  # ends the key of a buffer that lies in another, so many elements from its start


def with_drawn(function: Function, free: Sizes, chosen: Shape, rng: np.random.Generator) -> Sizes:
    """A quarter of the cases have no gap between rows, and a quarter have equal strides."""
    plain = nearest(function, free)
    assert plain is not None
    strides = [one.name for one in function.strides]
    signs = [one.sign_name for one in function.strides]
    places = {
        one.place_name: 1 + one.shifts.index(int(chosen[one.name + SHIFT]) * one.parts)
        for one in function.overlapping
        if one.name + SHIFT in chosen
    }
    if not (strides or places):
        return plain
    highest = {size.name: size.range(plain)[1] for size in function.drawn_sizes}
    apart = {
        name: int(rng.integers(plain[name], max(highest[name], plain[name]) + 1))
        for name in strides
    }
    apart |= {name: int(rng.integers(2)) for name in signs}
    widest = max((plain[name] for name in strides), default=0)
    equal = dict.fromkeys(strides, (widest + 63 + int(rng.integers(64))) // 32 * 32)
    backwards = equal | dict.fromkeys(signs, 1)
    least = dict.fromkeys(strides, widest)
    first = ({}, {}, equal, equal, backwards, apart, apart, apart)[rng.integers(8)]
    # One plane lies in another only with that one's stride.
    tried = (nearest(function, free | places | one) for one in (first, equal, least, {}))
    return next(filter(None, tried), plain)
