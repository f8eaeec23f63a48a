"""The words that promise something of a buffer's data. ops/declared/data.py keeps them."""

from collections.abc import Callable
from dataclasses import dataclass

from crosslane.config.functions.elements import Element

_FOR_INTEGERS = "'unique' and 'terminated' are for integers, unlike '{name}'"


@dataclass(frozen=True)
class Promise:
    # Whether it can be made of such elements, with or without a range.
    suits: Callable[[Element, bool], bool] = lambda element, has_range: True
    refusal: str = ""  # where it does not suit
    # Whether so many elements can keep it, with so many values to choose from.
    fits: Callable[[int, int], bool] = lambda count, values: True
    is_ordered: bool = False  # so it has no place for a NaN


PROMISES = {
    "sorted": Promise(is_ordered=True),
    "unique": Promise(
        suits=lambda element, _: not element.is_float,
        refusal=_FOR_INTEGERS,
        fits=lambda count, values: count <= values,
        is_ordered=True,
    ),
    "utf8": Promise(
        suits=lambda element, has_range: element.bytes == 1 and not has_range,
        refusal="'utf8' is for bytes without a range",
    ),
    "terminated": Promise(
        suits=lambda element, _: not element.is_float,
        refusal=_FOR_INTEGERS,
        fits=lambda count, _: count > 0,
    ),
}
