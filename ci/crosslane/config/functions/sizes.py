"""The sizes that a declaration allows."""

import bisect
from collections.abc import Mapping

from crosslane.config.functions.arguments import Argument
from crosslane.config.functions.expression import DeclarationError
from crosslane.config.functions.kinds.number import DEFAULT_LIMIT
from crosslane.config.functions.signature import MAX_BYTES, Function

Sizes = dict[str, int]

_MAX_SIZE = MAX_BYTES * 8  # of a size that counts bits
_DEFAULT_ELEMENTS = 4 * DEFAULT_LIMIT  # in one buffer, if its sizes have no range
_SEARCHED = 4096  # steps, for the least size that is legal


def _ends(size: Argument, sizes: Sizes) -> tuple[int, int]:
    low, high = size.range(sizes) if size.bounds else (0, DEFAULT_LIMIT)
    return -(-max(low, 0) // size.step) * size.step, high // size.step * size.step


def nearest(function: Function, wanted: Mapping[str, int]) -> Sizes | None:
    """Each size within its range and on its step. None if that is still no legal call."""
    sizes: Sizes = {}
    try:
        for size in function.sizes:
            low, high = _ends(size, sizes)
            value = max(low, min(wanted.get(size.name, 0) // size.step * size.step, high))
            listed = [one for one in size.listed if low <= one <= high and not one % size.step]
            if low > high or (size.listed and not listed):
                return None
            below = (one for one in listed if one <= value)
            sizes[size.name] = max(below, default=listed[0]) if listed else value
        function.tolerance_at(sizes)
        return sizes if _fits(function, sizes) else None
    except ArithmeticError:
        return None


def _fits(function: Function, sizes: Sizes) -> bool:
    unbounded = {size.name for size in function.sizes if not size.bounds}
    if any(margin.value(sizes) < 0 for margin in function.margins):
        return False
    for one in (one for one in function.parsed if one.is_buffer or one.sizes_used):
        count, (low, high) = one.count(sizes), one.range(sizes)
        is_too_long = count > _DEFAULT_ELEMENTS and one.sizes_used & unbounded
        is_out_of_type = count and not one.element.least <= low <= high <= one.element.most
        if count < 0 or is_too_long or is_out_of_type:
            return False
        if not all(promise.fits(count, high - low + 1) for promise in one.promises):
            return False
    return bytes_of(function, sizes) <= MAX_BYTES


def bytes_of(function: Function, sizes: Sizes) -> int:
    return sum(one.count(sizes) * one.element.bytes for one in function.buffers.values())


def least(function: Function) -> Sizes:
    """A length like `n - 2` rules out the lowest sizes of a range."""
    step = max((size.step for size in function.sizes), default=1)
    for value in range(0, _SEARCHED * step if function.sizes else 1, step):
        wanted = dict.fromkeys((size.name for size in function.sizes), value)
        if (found := nearest(function, wanted)) is not None:
            return found
    raise DeclarationError(
        f"{function.name} has no legal call",
        f"Check its ranges and lengths. Its buffers may hold {MAX_BYTES >> 20} MiB in all.",
    )


def growing(function: Function, start: Sizes, names: list[str], value: int) -> Sizes | None:
    """`start` with these sizes at a value. Those that limit them grow as far as they must."""
    wanted = start | dict.fromkeys(names, value)
    found = nearest(function, wanted)
    if found is None or any(found[name] < value for name in names):
        limiting = {
            other for one in function.sizes if one.name in names for other in one.sizes_used
        }
        wider = nearest(function, wanted | {name: value + start[name] for name in limiting})
        if wider and (not found or all(wider[name] >= found[name] for name in names)):
            return wider
    return found


def largest(function: Function, start: Sizes, names: list[str]) -> Sizes:
    """`start` is legal."""
    if (found := growing(function, start, names, _MAX_SIZE)) is None:
        values = range(max(start[name] for name in names), _MAX_SIZE)
        beyond = bisect.bisect(values, False, key=lambda n: not growing(function, start, names, n))
        found = growing(function, start, names, values[max(beyond - 1, 0)])
    return found or start


def check_limits(function: Function) -> None:
    """A declared limit is tested, so one that no call can reach is refused."""
    start = least(function)
    for size in function.free_sizes:
        if size.bounds and not size.sizes_used:
            top = _ends(size, {})[1]
            try:
                is_beyond = (
                    top > _MAX_SIZE or bytes_of(function, start | {size.name: top}) > MAX_BYTES
                )
            except ArithmeticError:
                continue
            if is_beyond:
                most = largest(function, start, [size.name])[size.name]
                raise DeclarationError(
                    f"with {size.name} = {top:,}, a call is past the limit of "
                    f"{MAX_BYTES >> 20} MiB of buffers",
                    f"End its range at {most} or below.",
                )
