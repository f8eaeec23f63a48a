"""The elements of a declared buffer, as they lie in memory and as numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosslane.config.functions.elements import Element

Raw = NDArray[Any]  # bf16 is held as its bits
_BRAIN_FLOAT = "bf16"


def dtype_of(element: Element) -> np.dtype[Any]:
    return np.dtype("<u2" if element.name == _BRAIN_FLOAT else f"<{element.name[0]}{element.bytes}")


def numbers_of(element: Element, raw: Raw) -> NDArray[Any]:
    """Floats become doubles, and integers stay as they are."""
    if element.name == _BRAIN_FLOAT:
        raw = (raw.astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):
        return raw.astype(np.float64) if element.is_float else raw


def raw_of(element: Element, numbers: object) -> Raw:
    with np.errstate(over="ignore"):
        if element.name == _BRAIN_FLOAT:
            return np.asarray(np.asarray(numbers, np.float32).view(np.uint32) >> 16, np.uint16)
        return np.asarray(numbers, dtype_of(element))


def smallest_normal(element: Element) -> float:
    return 4 / element.most * (1 - 2.0**-element.precision)


def spacing(element: Element, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """One unit in the last place."""
    magnitudes = np.maximum(np.abs(numbers), smallest_normal(element))
    units: NDArray[np.float64] = np.ldexp(1.0, np.frexp(magnitudes)[1] - element.precision)
    return units


def inward(element: Element, low: Any, high: Any) -> tuple[Any, Any]:
    """The ends of a range, as numbers that the type can hold."""
    if not element.is_float:
        return low, high
    units = spacing(element, np.array([low, high], np.float64))
    least, most = np.ceil(low / units[0]) * units[0], np.floor(high / units[1]) * units[1]
    return float(least), float(max(least, most))
