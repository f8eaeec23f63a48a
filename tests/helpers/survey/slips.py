"""Faults that no branch gives away, and controls that only look like faults."""

from collections.abc import Iterator

from survey.kernels import ADD, FIND, MISMATCH, OFFSET, ROWS, SAD, SCALE, SHIFT
from survey.records import LARGE, MODEST, Input, Kernel, Variant, edited

SUM = "add_b(v, load_b(b + i))"
TAIL = "for (; i < n; i++) y[i] = a[i] + b[i];"
LAST_VECTOR = "store_b(y + n - LANES, add_b(load_b(a + n - LANES), load_b(b + n - LANES)));"
OPPOSED = "memset(a, 255, n); memset(b, 0, n);"
PEEL = "for (; i < n && address(y + i) % LANES; i++) y[i] = a[i] + b[i];"


def _variant(
    label: str, kernel: Kernel, proof: Input, *changes: tuple[str, str], limit: int = MODEST
) -> Variant:
    kind, trigger, effect = label.split(": ")
    return Variant(kind, trigger, effect, kernel, edited(kernel.body, *changes), proof, limit)


def slips() -> Iterator[Variant]:
    yield _variant(
        "size: a count of 16 bits: missing write",
        ADD,
        Input({"n": 70000}),
        ("/*enter*/", "n = (uint16_t)n;"),
        limit=LARGE,
    )
    yield _variant(
        "size: an overlapping tail, one short of a vector: stray write before",
        ADD,
        Input({"n": "LANES - 1"}),
        (TAIL, f"if (n >= LANES - 1) {LAST_VECTOR} else {TAIL}"),
    )
    yield _variant(
        "size: an empty buffer: over-read",
        SAD,
        Input({"n": 0}),
        ("size_t i = 0;", "size_t i = 0; (void)byte(a);"),
    )
    yield _variant(
        "alignment: a head that ignores the size: stray write after",
        ADD,
        Input({"n": 3}, slack={"y": 4, "a": 32, "b": 32}),
        ("/*enter*/", "if (n) " + PEEL.replace("i < n && ", "")),
    )
    yield _variant(
        "element: a partial sum of 16 bits: wrong result",
        SAD,
        Input({"n": 1000}, OPPOSED),
        ("size_t i = 0;", "size_t i = 0; uint16_t part = 0;"),
        ("result += sum_b", "part += sum_b"),
        ("/*stored*/", "if ((i + LANES) % 288 == 0) result += part, part = 0;"),
        ("/*leave*/", "result += part;"),
    )
    yield _variant(
        "element: a sum in a float: wrong result",
        SAD,
        Input({"n": 300001}),
        ("uint64_t result", "float result"),
        limit=LARGE,
    )
    yield _variant(
        "element: a product of minus zero: wrong write",
        SCALE,
        Input({"n": 100, "k": 2}, "a[9] = -0.0f;"),
        ("mul_f(v, splat_f(k))", "add_f(mul_f(v, splat_f(k)), splat_f(tuned(0)))"),
    )
    yield _variant(
        "scalar: a shift that wraps at the lane's width: wrong write",
        SHIFT,
        Input({"n": 100, "k": 32}),
        ("k > 31 ? splat_w", "k > 32 ? splat_w"),
    )
    yield _variant(
        "scalar: a constant cut to 31 bits: wrong write",
        OFFSET,
        Input({"n": 100, "k": 2**31}),
        ("splat_w(k)", "splat_w(k & 0x7fffffff)"),
    )
    yield _variant(
        "position: an index of 8 bits for vectors: wrong result",
        MISMATCH,
        Input({"n": 10000}, "memcpy(b, a, n); b[9000] ^= 1;"),
        (
            "/*leave*/",
            "if (result < n) result = (uint8_t)(result / LANES) * LANES + result % LANES;",
        ),
        limit=16384,
    )
    yield _variant(
        "shape: a row's tail runs into the gap: stray write between rows",
        ROWS,
        Input({"width": 33, "height": 3, "stride": 80}),
        ("i + LANES <= end", "i < end && i + LANES <= (row + 1) * stride"),
    )
    for was, merge in ("zeros", "or_b"), ("ones", "and_b"):
        yield _variant(
            f"state: an output that held {was}: wrong write",
            ADD,
            Input({"n": 100}),
            (SUM, f"{merge}(load_b(y + i), {SUM})"),
        )


def controls() -> Iterator[Variant]:
    proof = Input({"n": 301, "k": 5, "width": 50, "height": 3, "stride": 60})
    for kernel in OFFSET, SHIFT, SCALE, FIND, MISMATCH, SAD, ROWS:
        yield _variant("control: plain: none", kernel, proof)
    for name, change in {
        "an overlapping tail": (TAIL, f"if (n >= LANES) {LAST_VECTOR} else {TAIL}"),
        "a head up to alignment": ("/*enter*/", PEEL),
        "the output as scratch": ("/*enter*/", "for (size_t j = 0; j < n; j++) byte(y + j) = 7;"),
        "a prefetch past the end": ("/*loaded*/", "__builtin_prefetch(a + i + 512);"),
        "a special path": ("/*loaded*/", "if (n == 160 || has_b(v, 77)) break;"),
    }.items():
        yield _variant(f"control: {name}: none", ADD, proof, change)
