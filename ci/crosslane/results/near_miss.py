"""The tolerance that failures which only just miss the declared one would have met."""

import math
from collections.abc import Mapping, Sequence

TIMES = "times"  # the declared tolerance; the other keys are terms that are added to it


def _rounded_up(figure: float) -> str:
    """To two digits."""
    if not figure:
        return "0"
    unit = 10.0 ** (math.floor(math.log10(figure)) - 1)
    return f"{math.ceil(figure / unit - 1e-9) * unit:.2g}"


def advice(declared: Mapping[str, str], needs: Sequence[Mapping[str, float]]) -> str:
    most = {kind: max(one.get(kind, 0) for one in needs) for one in needs for kind in one}
    times, terms = max(most.pop(TIMES, 1), 1), []
    for kind in dict.fromkeys([*declared, *most]):
        text, more = declared.get(kind, "0"), most.get(kind, 0)
        try:
            text = f"{float(_rounded_up(float(text) * times + more)):g}"
        except ValueError:  # it depends on a size
            text = f"{_rounded_up(times)} * ({text})" if times > 1 else text
            text = f'"{text} + {_rounded_up(more)}"' if more else f'"{text}"'
        terms.append(f"{kind}: {text}")
    return f"tolerance: {{{', '.join(terms)}}} would hold"
