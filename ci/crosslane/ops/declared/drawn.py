"""The sizes that each case draws: its strides, and which of its buffers lie in others."""

import numpy as np

from crosslane.config.functions.layout import place_of, shifts_of
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import Sizes, nearest
from crosslane.support.vocabulary import Shape

SHIFT = "_shift"  # ends the key of a buffer that lies in another, so many elements from its start


def with_drawn(function: Function, free: Sizes, chosen: Shape, rng: np.random.Generator) -> Sizes:
    """A third of the strides leave no gap."""
    sharing = (one for one in function.declared if one.name + SHIFT in chosen)
    places = {
        place_of(one.name): 1 + shifts_of(one).index(int(chosen[one.name + SHIFT]) * one.parts)
        for one in sharing
    }
    plain = nearest(function, free | places)
    assert plain is not None
    all_places = {place_of(one.name) for one in function.declared}
    wanted = dict(plain)
    for size in (one for one in function.drawn_sizes if one.name not in all_places):
        low, high = plain[size.name], size.range(plain)[1]
        if high == 1 or rng.integers(3):
            wanted[size.name] = int(rng.integers(low, max(low, high), endpoint=True))
    return (wanted != plain and nearest(function, wanted)) or plain
