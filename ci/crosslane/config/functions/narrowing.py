"""What a declaration asks less of than an earlier one did. Arguments go by their position."""

from collections.abc import Iterator, Mapping

from crosslane.config.functions.arguments import Argument, Role
from crosslane.config.functions.signature import Function
from crosslane.config.functions.sizes import Sizes, growing, largest, least, nearest

_TRIED = *range(70), 255, 256, 1000, 4097, 65537


def _renamed(sizes: Mapping[str, int], source: Function, to: Function) -> Sizes:
    pairs = zip(source.parsed, to.parsed, strict=True)
    return {new.name: sizes[old.name] for old, new in pairs if old.role is Role.SIZE}


def _sizes_to_try(function: Function) -> Iterator[Sizes]:
    start, names = least(function), [size.name for size in function.sizes if not size.is_fixed]
    yield start
    for some in (*([name] for name in names), names):
        yield from filter(None, (growing(function, start, some, value) for value in _TRIED))
        yield largest(function, start, some) if some else start


def narrowings(old: Function, new: Function) -> Iterator[str]:
    if old.entry("") != new.entry(""):
        yield "has other arguments or another result, so nothing compares it with the base"
        return
    found: dict[str, None] = {}
    if _set_up(old) != _set_up(new):
        found["is set up otherwise"] = None
    for sizes in _sizes_to_try(old) if old != new else ():
        found |= dict.fromkeys(_narrowings_at(old, new, sizes))
        now = _renamed(sizes, old, new)
        before, after = old.tolerance_at(sizes), _tolerance(new, now)
        is_wider = any(term > before.get(kind, 0) for kind, term in after.items())
        if is_wider or (after and not before):
            found["has a wider tolerance"] = None
    yield from found


def _set_up(function: Function) -> list[object]:
    own = (one.set_up for one in function.declared if one.set_up)
    return [function.before, function.after, *own]


def is_legal_call(old: Function, new: Function, sizes: Sizes) -> bool:
    """Whether a call of the new one, with these sizes, was legal for the old one."""
    return not any(_narrowings_at(new, old, sizes))


def _tolerance(function: Function, sizes: Sizes) -> dict[str, float]:
    return function.tolerance_at(sizes) if nearest(function, sizes) == sizes else {}


def _narrowings_at(old: Function, new: Function, sizes: Sizes) -> Iterator[str]:
    now = _renamed(sizes, old, new)
    if nearest(new, now) != now:
        yield "takes fewer sizes"
        return
    for was, one in zip(old.parsed, new.parsed, strict=True):
        if one.takes_data and not _takes_as_much(was, one, sizes, now):
            yield f"takes fewer values of {one.name}"
        if one.role is Role.CONSTANT and one.name != was.name:
            yield f"is given {one.name} in place of {was.name}"
        if one.is_buffer and one.align > was.align:
            yield f"takes fewer alignments of {one.name}"
        if one.is_buffer and one.count(now) != was.count(sizes):
            yield f"has another length of {one.name}"
        is_more_padded = one.pad_length(now) > was.pad_length(sizes)
        if is_more_padded or (one.valid and not _counts_as_much(was, one, sizes, now)):
            yield f"compares less of {one.name}"


def _takes_as_much(was: Argument, one: Argument, sizes: Sizes, now: Sizes) -> bool:
    (low, high), (new_low, new_high) = was.range(sizes), one.range(now)
    if new_low > low or new_high < high:
        return False
    if one.contents - was.contents - {"special"} or (was.may_be_special and not one.may_be_special):
        return False
    if one.listed and not (was.listed and {*was.listed} <= {*one.listed}):
        return False
    return one.constants[: len(was.constants)] == was.constants


def _counts_as_much(was: Argument, one: Argument, sizes: Sizes, now: Sizes) -> bool:
    """A count may depend on outputs, which are tried with some values."""
    assert one.valid
    for value in 0, 1, 7:
        outputs = dict.fromkeys([*one.valid.names, *(was.valid.names if was.valid else ())], value)
        try:
            before = was.valid.value(outputs | sizes) if was.valid else was.count(sizes)
            if one.valid.value(outputs | now) < before:
                return False
        except ArithmeticError:
            continue
    return True
