"""Right kernels in intrinsics. A fault goes in place of one of the comments."""

from survey.records import Kernel

N = "size n 0..LIMIT"


def _map(name: str, arguments: tuple[str, ...], lane: str, vector: str, scalar: str) -> Kernel:
    body = f"""
    size_t i = 0, step = LANES / sizeof *y;
    /*enter*/
    for (; i + step <= n; i += step) {{
        v{lane} v = load_{lane}(a + i);
        /*loaded*/
        store_{lane}(y + i, {vector});
        /*stored*/
    }}
    for (; i < n; i++) y[i] = {scalar};
    /*leave*/"""
    return Kernel(name, arguments, f"for (size_t i = 0; i < n; i++) y[i] = {scalar};", body)


def _search(name: str, arguments: tuple[str, ...], vector: str, scalar: str) -> Kernel:
    rest = f"while (result < n && !({scalar})) result++;"
    body = f"""
    size_t result = 0;
    while (result + LANES <= n && !({vector})) result += LANES;
    {rest}
    /*leave*/
    return result;"""
    return Kernel(name, arguments, f"size_t result = 0; {rest} return result;", body, "size")


BYTES = "in u8 a[n]", "in u8 b[n]", N
WORDS = "out u32 y[n]", "in u32 a[n]", N
ADD = _map("add", ("out u8 y[n]", *BYTES), "b", "add_b(v, load_b(b + i))", "a[i] + b[i]")
OFFSET = _map("offset", (*WORDS, "u32 k"), "w", "add_w(v, splat_w(k))", "a[i] + k")
SHIFT = _map(
    "shift",
    (*WORDS, "u32 k 0..255"),
    "w",
    "k > 31 ? splat_w(0) : shift_w(v, k & 31)",
    "k > 31 ? 0 : a[i] >> k",
)
SCALE = _map(
    "scale",
    ("out f32 y[n]", "in f32 a[n]", N, "f32 k -4..4"),
    "f",
    "mul_f(v, splat_f(k))",
    "a[i] * k",
)
FIND = _search("find", ("in u8 a[n]", N, "u8 k"), "has_b(load_b(a + result), k)", "a[result] == k")
MISMATCH = _search(
    "mismatch",
    BYTES,
    "sum_b(distance_b(load_b(a + result), load_b(b + result)))",
    "a[result] != b[result]",
)
_SAD = "for (; i < n; i++) result += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];"
SAD = Kernel(
    "sad",
    BYTES,
    f"uint64_t result = 0; size_t i = 0; {_SAD} return result;",
    f"""
    uint64_t result = 0;
    size_t i = 0;
    for (; i + LANES <= n; i += LANES) {{
        vb v = load_b(a + i);
        result += sum_b(distance_b(v, load_b(b + i)));
        /*stored*/
    }}
    {_SAD}
    /*leave*/
    return result;""",
    "u64",
)
# Here n is the whole plane, so that the same effects apply.
ROWS = Kernel(
    "rows",
    (
        "inout u8 y[stride * height]",
        "in u8 a[stride * height]",
        "size width 1..200",
        "size height 1..20",
        "size stride width..width + 64",
    ),
    """
    for (size_t row = 0; row < height; row++)
        for (size_t i = row * stride; i < row * stride + width; i++) y[i] += a[i];""",
    """
    size_t n = stride * height;
    /*enter*/
    for (size_t row = 0; row < height; row++) {
        size_t i = row * stride, end = i + width < n ? i + width : n;
        for (; i + LANES <= end; i += LANES) store_b(y + i, add_b(load_b(y + i), load_b(a + i)));
        for (; i < end; i++) y[i] += a[i];
    }
    /*leave*/""",
)
