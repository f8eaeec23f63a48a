"""Intel's definitions of the intrinsics that have stand-ins of ours, in NumPy.

Each gives the arguments of a call, as C, and its result. `a`, `b` and `c` are vectors, `k` is a
mask, and `memory` an aligned buffer, which a definition may write.
"""

import operator
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

LANES = {f"ep{s}{b}": f"<{s}{b // 8}" for s in "iu" for b in (8, 16, 32, 64)}
LANES |= {"ps": "<f4", "pd": "<f8", "si512": "<i8", "pbh": "<u2", "ph": "<f2", "epi128": "u1"}
_NAME = re.compile(r"_mm(\d*)_(?:(mask[z3]?)_)?(\w+?)_([a-z]+\d*)(_mask)?")
_RELATIONS = {"eq": operator.eq, "neq": operator.ne, "lt": operator.lt, "le": operator.le}
_RELATIONS |= {"gt": operator.gt, "ge": operator.ge}
_RELATIONS |= {"nle": lambda a, b: ~(a <= b), "nlt": lambda a, b: ~(a < b)}
_RELATIONS |= {"unord": lambda a, b: np.isnan(a) | np.isnan(b)}
_RELATIONS |= {"ord": lambda a, b: ~np.isnan(a) & ~np.isnan(b)}
_PREDICATES = "eq", "lt", "le", None, "neq", "nlt", "nle", None
_JOINS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "mullo": operator.mul}
_JOINS |= {"div": operator.truediv, "and": operator.and_, "or": operator.or_}
_JOINS |= {"min": lambda a, b: np.where(a < b, a, b), "max": lambda a, b: np.where(a > b, a, b)}


@dataclass
class Given:
    vectors: np.ndarray  # three rows of 64 bytes
    k: int
    memory: np.ndarray
    number: int  # an immediate, of which an intrinsic takes what it can

    def lanes(self, lane, size):
        return [row[:size].view(LANES[lane]) for row in self.vectors]

    def chosen(self, count):
        return np.array([self.k >> i & 1 for i in range(count)], bool)


def as_mask(truths):
    return np.packbits(truths, bitorder="little")


def flushed(floats):
    return np.where(np.abs(floats) < 2.0**-126, np.copysign(np.float32(0), floats), floats)


def widened(halves):
    return (halves.astype("<u4") << 16).view("<f4")


def fused(a, b, c):
    def one(x, y, z):
        if not np.isfinite([x, y, z]).all():
            return np.longdouble(x) * y + z
        exact = Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        if abs(exact) >= 2**1024:
            return np.inf if exact > 0 else -np.inf
        return float(exact) if exact else np.longdouble(x) * y + z

    return np.array(list(map(one, a, b, c)), np.longdouble).astype(a.dtype)


def to_bf16(floats):
    bits = flushed(floats).view("<u4").astype(np.uint64)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(floats), bits >> 16 | 0x40, rounded).astype("<u2")


def saturated(values, dtype):
    limits = np.iinfo(dtype)
    return np.array([min(max(int(one), limits.min), limits.max) for one in values], dtype)


def define(name, given):
    """The arguments, and the result or None."""
    with np.errstate(all="ignore"):
        if found := re.fullmatch(
            r"_(?:(k\w+?|cvt)_?mask(\d+)\w*|cvtu\d+_mask(\d+)|mm512_(k\w+))", name
        ):
            return _of_masks(found[1] or found[4] or "cvt", int(found[2] or found[3] or 16), given)
        width, form, op, lane, is_mask = _NAME.fullmatch(name).groups()
        size = int(width or 128) // 8
        if is_mask:
            return _comparison(form, op, given.lanes(lane, size), given)
        if re.search("load|store|stream|gather|scatter", op):
            return _access(form, op, lane, size, given)
        if op.startswith(("cvt", "zext")):
            return _conversion(op, lane, size, given)
        return _computation(form, op, lane, size, given)


def _of_masks(op, bits, given):
    a, b = (int.from_bytes(row[: bits // 8], "little") for row in given.vectors[:2])
    ones = 2**bits - 1
    results = {"kand": a & b, "kandn": ~a & b, "kor": a | b, "kxnor": ~(a ^ b), "kadd": a + b}
    results |= {"kortestz": not a | b, "kortestc": a | b == ones, "cvt": a}
    results |= {"ktestz": not a & b, "ktestc": not ~a & b}
    return "a" if op == "cvt" else "a, b", np.array([results[op] & ones], "<u8")


def _comparison(form, op, vectors, given):
    a, b, _ = vectors
    arguments = "k, " * bool(form) + "a, b"
    if op == "fpclass":
        classes = (0x01, 0x06, 0x18, 0x20, 0x40, 0x81, 0x80, 0x0A)[given.number % 8]
        arguments, truths = "k, " * bool(form) + f"a, {classes}", _classes(a) & classes != 0
    elif op == "cmp":
        predicate = given.number % 8
        arguments += f", {predicate}"
        relation = _PREDICATES[predicate]
        if a.dtype.kind == "f":
            relation = relation or ("unord" if predicate == 3 else "ord")
        truths = _RELATIONS[relation](a, b) if relation else np.full(len(a), predicate == 7)
    elif op.startswith("test"):
        truths = (a & b != 0) ^ (op == "testn")
    else:
        truths = _RELATIONS[op.removeprefix("cmp")](a, b)
    return arguments, as_mask(truths & given.chosen(len(a)) if form else truths)


def _classes(a):
    is_quiet = a.view(f"u{a.itemsize}") >> (np.finfo(a.dtype).nmant - 1) & 1 == 1
    is_nan, is_negative, is_zero = np.isnan(a), np.signbit(a), a == 0
    rows = [is_nan & is_quiet, is_zero & ~is_negative, is_zero & is_negative]
    rows += [a == np.inf, a == -np.inf, ~is_zero & (np.abs(a) < np.finfo(a.dtype).tiny)]
    rows += [np.isfinite(a) & (a < 0), is_nan & ~is_quiet]
    return np.packbits(rows, axis=0, bitorder="little")[0]


def _access(form, op, lane, size, given):
    a, count = given.lanes(lane, size)[0], size // np.dtype(LANES[lane]).itemsize
    is_load = "load" in op or "gather" in op
    start = 3 * op.endswith("u")
    address = f"(Pointer){{memory + {start}}}"
    if is_indexed := op[0] == "i":
        count = min(count, 512 // int(op[1:3]))
        address = "(Pointer){memory + 8}"
        start, places = 8, np.array([5, 0, 7, 2, 2, 9, 1, 3, 11, 4, 6, 8, 15, 14, 12, 10][:count])
        indices, scale = f"indices{op[1:3]}", a.itemsize
    chosen = given.chosen(count) if form else np.ones(count, bool)
    if not is_indexed:
        places = np.cumsum(chosen) - 1 if re.match("expand|compress", op) else np.arange(count)
    cells = given.memory[start : start + 128].view(a.dtype)
    mask = {"mask": "a, k, " if is_load else "k, ", "maskz": "k, ", None: ""}[form]
    if is_load:
        others = a[:count] if form == "mask" else np.zeros(count, a.dtype)
        result = others.copy()
        result[chosen] = cells[places[chosen]]
        where = f"{indices}, {address}, {scale}" if is_indexed else address
        return mask + where, result.view(np.uint8)
    for at in np.flatnonzero(chosen):
        cells[places[at : at + 1]] = a[at : at + 1]
    return f"{address}, {mask}" + (f"{indices}, a, {scale}" if is_indexed else "a"), None


def _conversion(op, lane, size, given):
    if op.startswith("zext"):
        return "a", given.vectors[0][: int(op[-3:]) // 8]
    if op in ("cvtsi512", "cvtss", "cvtsd"):
        return "a", given.vectors[0][: 8 if op == "cvtsd" else 4]
    if op == "cvtne2ps":
        a, b, _ = given.lanes("ps", size)
        return "a, b", to_bf16(np.concatenate([b, a]))
    how, source = re.fullmatch(r"cvt(s|us|t|ne)?(ep[iu]\d+|p\w+)", op).groups()
    to = np.dtype(LANES[lane])
    a = given.lanes(source, size)[0]
    a = a[: size // max(to.itemsize, a.itemsize)]
    if how in ("s", "us"):
        kinds = [f"<{'u' if how == 'us' else 'i'}{one.itemsize}" for one in (a, to)]
        return "a", saturated(a.view(kinds[0]), kinds[1])
    if "pbh" in (lane, source):
        return "a", to_bf16(a) if lane == "pbh" else widened(a).view("<u4")
    if a.dtype.kind == "f" and to.kind == "i":
        whole = (np.trunc if how else np.rint)(a).astype(float)
        return "a", np.where(np.abs(whole) < 2**31, whole, -(2**31)).astype(to)
    return "a, 0" if lane == "ph" else "a", a.astype(to)


def _computation(form, op, lane, size, given):
    a, b, c = given.lanes(lane, size)
    chosen = given.chosen(len(a))
    if op.startswith("reduce_"):
        while len(a) > 1:
            halves = np.split(a, 2)  # their order, which matters for NaN, is GCC's
            a = _JOINS[op.removeprefix("reduce_")](*halves[:: -1 if a.nbytes > 16 else 1])
        return "a", a
    if op == "compress":
        result = c.copy() if form == "mask" else np.zeros_like(c)
        result[: chosen.sum()] = a[chosen]
        return "c, k, a" if form == "mask" else "k, a", result
    if op == "expand":
        result = c.copy() if form == "mask" else np.zeros_like(c)
        result[chosen] = a[: chosen.sum()]
        return "c, k, a" if form == "mask" else "k, a", result
    if op == "ternarylogic":
        table, (x, y, z) = given.number * 7, (np.unpackbits(one.view("u1")) for one in (a, b, c))
        result = np.packbits(table >> (4 * x + 2 * y + z) & 1).view(a.dtype)
        return f"a, k, b, c, {table}", np.where(chosen, result, a)
    if op in ("dpwssds", "dpbf16"):
        sums = _unmasked(op, size, given, a, b, c)[1]
        forms = {"mask": ("a, k, b, c", a), "maskz": ("k, a, b, c", 0), None: ("a, b, c", 0)}
        result = np.where(chosen | (not form), sums, forms[form][1])
        return forms[form][0], result.astype(a.dtype)
    if op == "abs" and a.dtype.kind == "f":  # as bits, since the sign of a NaN counts
        result = np.where(chosen | (not form), np.abs(a), c).view(np.uint8)
        return "c, k, a" if form else "a", result
    if op in ("fmadd", "fmsub", "fnmadd"):
        result = fused(-a if op == "fnmadd" else a, b, -c if op == "fmsub" else c)
        forms = {"mask": ("a, k, b, c", a), "mask3": ("a, b, c, k", c), "maskz": ("k, a, b, c", 0)}
        return forms[form][0], np.where(chosen, result, forms[form][1]).astype(a.dtype)
    arguments, result = _unmasked(op, size, given, a, b, c)
    if not form:
        return arguments, result
    others = c if form == "mask" else np.zeros_like(c)
    return "c, " * (form == "mask") + f"k, {arguments}", np.where(chosen, result, others)


def _unmasked(op, size, given, a, b, c):
    number, at, bits = given.number, np.arange(len(a)), 8 * a.itemsize
    groups = a.reshape(-1, 16 // a.itemsize)
    match op:
        case _ if op in _JOINS:
            return "a, b", _JOINS[op](a, b)
        case "adds" | "subs":
            return "a, b", saturated(_JOINS[op[:3]](a.astype(int), b), a.dtype)
        case "abs" | "sqrt" | "floor" | "ceil":
            return "a", getattr(np, op)(a)
        case "shuffle" | "shufflelo" | "shufflehi" if bits > 8:
            is_moved = (at % 8 < 4) == (op == "shufflelo") if bits == 16 else True
            choice = f"(_MM_PERM_ENUM){number * 7}" if bits == 32 else number * 7
            moved = at // 4 * 4 + (number * 7 >> at % 4 * 2 & 3)
            return f"a, {choice}", a[np.where(is_moved, moved, at)]
        case "roundscale":
            whole = np.rint if number & 4 else (np.rint, np.floor, np.ceil, np.trunc)[number & 3]
            scale = np.longdouble(2 ** (number >> 4))
            return f"a, {number}", (whole(a.astype(np.longdouble) * scale) / scale).astype(a.dtype)
        case "lzcnt":
            return "a", np.array([bits - (int(x) % 2**bits).bit_length() for x in a], a.dtype)
        case "sra":
            return "a, b", a >> min(int(b.view("<u8")[0]), bits - 1)
        case "shuffle":
            return "a, b", np.where(b < 0, 0, a[at // 16 * 16 + (b & 15)]).astype(a.dtype)
        case "scalef":
            powers = np.exp2(np.clip(np.floor(b.astype(float)), -400, 400))
            scaled = a * np.where(np.isinf(b), np.maximum(b, 0), powers)
            return "a, b", np.where(np.isnan(a) & np.isinf(b), np.maximum(b, 0), scaled).astype(
                "<f4"
            )
        case "rcp14" | "rsqrt14":
            return "a", 1 / (a if op == "rcp14" else np.sqrt(a))
        case "dpwssds":
            sums = a + (b.view("<i2").astype(int) * c.view("<i2")).reshape(-1, 2).sum(1)
            return "a, b, c", saturated(sums, a.dtype)
        case "dpbf16":
            x, y = (flushed(widened(one.view("<u2"))) for one in (b, c))
            for pair in 1, 0:
                a = fused(x[pair::2], y[pair::2], flushed(a))
            return "a, b, c", flushed(a)
        case "dpbusd_avx" | "dpwssd_avx":
            x, y = (b.view("u1"), c.view("i1")) if "bus" in op else (b.view("<i2"), c.view("<i2"))
            return "a, b, c", (a + (x.astype(int) * y).reshape(len(a), -1).sum(1)).astype(a.dtype)
        case "srai":
            return f"a, {number * 3}", a >> min(number * 3, bits - 1)
        case "srav":
            return "a, b", a >> np.minimum(b.view(f"<u{a.itemsize}"), bits - 1).astype(a.dtype)
        case "mulhi":
            return "a, b", (a.astype(int) * b >> 16).astype(a.dtype)
        case "alignr" if bits == 8:
            both = np.hstack([b.reshape(-1, 16), groups, np.zeros((size // 16, 32), a.dtype)])
            return f"a, b, {number}", both[:, number : number + 16].ravel()
        case "alignr":
            return f"a, b, {number}", np.concatenate([b, a])[at + number % len(a)]
        case "permute" | "moveldup" | "movehdup":
            choice = {"permute": number * 7, "moveldup": 0xA0, "movehdup": 0xF5}[op]
            result = groups[:, [choice >> 2 * i & 3 for i in range(4)]].ravel()
            return f"a, {choice}" if op == "permute" else "a", result
        case "bslli" | "bsrli":
            padded = np.pad(groups, ((0, 0), (40, 40)))
            start = 40 + (number if op == "bsrli" else -number)
            return f"a, {number}", padded[:, start : start + 16].ravel()
    raise LookupError(op)
