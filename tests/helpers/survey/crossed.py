"""Faults of a special path: a trigger says when it is taken, and an effect what goes wrong."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from survey.kernels import ADD, FIND, MISMATCH, OFFSET, ROWS, SAD, SCALE, SHIFT
from survey.records import LARGE, MODEST, Input, Kernel, Variant, edited


@dataclass(frozen=True)
class Trigger:
    kind: str
    name: str
    kernels: tuple[Kernel, ...]
    condition: str
    proof: Input
    per_vector: bool = False  # tested in the loop, where v is the vector at a + i
    limit: int = MODEST


@dataclass(frozen=True)
class Effect:
    name: str
    per_call: tuple[str, str]  # the place in a kernel, and the statement
    per_vector: tuple[str, str]
    needs: str = ""  # "output" or "result"
    guard: str = ""  # the one guard page that can show it


def _anywhere(name: str, statement: str, needs: str = "", guard: str = "") -> Effect:
    return Effect(name, ("leave", statement), ("stored", statement), needs, guard)


EFFECTS = [
    Effect(
        "wrong write", ("leave", "byte(y + n / 2) ^= 1"), ("stored", "byte(y + i) ^= 1"), "output"
    ),
    Effect("missing write", ("enter", "n -= LAST"), ("loaded", "continue"), "output"),
    _anywhere("stray write after", "y[n] = 0", "output"),
    _anywhere("stray write before", "y[-1] = 0", "output"),
    _anywhere("stray write of what was there", "byte(y + n) = byte(y + n)", "output", "after y"),
    _anywhere("over-read", "(void)byte(a + n)"),
    _anywhere("under-read", "(void)byte(a - 1)", guard="before a"),
    _anywhere("wrong result", "result++", "result"),
]


def _sizes(random: Random) -> Iterator[Trigger]:
    def size(name: str, condition: str, n: object, limit: int = MODEST) -> Trigger:
        return Trigger("size", name, (ADD, SAD), condition, Input({"n": n}), limit=limit)

    n = random.randrange(1, 16)
    yield size("a tiny one", f"n == {n}", n)
    n = random.choice([96, 160, 200, 240, 320, 720, 1000, 1920])
    yield size("a round one", f"n == {n}", n)
    n = random.randrange(130, 4000)
    yield size("any one", f"n == {n}", n)
    n = random.randrange(9, 60)
    yield size("a count of vectors", f"n / LANES == {n} && n % LANES", f"{n} * LANES + 1")
    n = random.randrange(300, 3000)
    yield size("a narrow band", f"n > {n} && n < {n * 21 // 20}", n + 1)
    yield size("a band set at run time", f"n > tuned({n}) && n < tuned({n * 5 // 4})", n + 1)
    tail = random.randrange(2, 31)
    yield size("a tail", f"n % 32 == {tail}", 64 + tail)
    yield size("a tail after a long loop", f"n > 512 && n % 32 == {tail}", 1024 + tail)
    tail = random.randrange(34, 126)
    yield size("a tail of an unrolled loop", f"n > 128 && n % 128 == {tail}", 256 + tail)
    yield size("three vectors left over", "n > 1024 && n / LANES % 4 == 3", "2048 + 3 * LANES")
    tile = random.choice([48, 96, 192])
    yield size("whole tiles", f"n > {2 * tile} && n % {tile} == 0", 5 * tile)
    tile = random.choice([240, 360, 1000])
    yield size("one over whole blocks", f"n > {tile} && n % {tile} == 1", 2 * tile + 1)
    n = random.randrange(9000, 40000)
    yield size("a large band", f"n > {n} && n < {n * 3 // 2} && n % 2", n + 2 | 1, LARGE)
    yield size("whole large blocks", "n && n % 5552 == 0", 5552, LARGE)
    tail = random.randrange(2, 15)
    yield size("a tail when streaming", f"n > 300000 && n % 16 == {tail}", 320000 + tail, LARGE)


def _alignments(random: Random) -> Iterator[Trigger]:
    def place(name: str, condition: str, n: int, limit: int = MODEST, **slack: int) -> Trigger:
        kernels = (ADD,) if "(y)" in condition else (ADD, SAD)
        return Trigger(
            "alignment", name, kernels, condition, Input({"n": n}, "", slack), False, limit
        )

    # A buffer that ends at a guard starts at -n.
    at = random.randrange(1, 32)
    yield place("of the output", f"address(y) % 32 == {at}", 128 - at)
    yield place("in a cache line", f"address(a) % 64 == {32 + at}", 96 - at)
    yield place("with a long loop", f"n > 1000 && address(a) % 32 == {at}", 2048 - at)
    yield place("only the input aligned", "address(a) % 32 == 0 && address(y) % 32", 128, y=3)
    yield place("only the output aligned", "address(y) % 32 == 0 && address(b) % 32", 128, b=3)
    at = random.randrange(1, 16)
    apart = f"n > 64 && (address(a) - address(b)) % 16 == {at}"
    yield place("two inputs apart", apart, 128, b=at)
    yield place("a head longer than the data", "n > 2 && n < -address(b) % 32", 5, b=9)
    yield place("aligned, with a tail", "n > 256 && address(b) % 64 == 0 && n % 32", 300, b=20)
    both = f"n > 64 && address(b) % 16 == {at} && n % 16 == 15"
    yield place("a head and a tail", both, 127, b=17 - at)
    across = "n > 32 && address(b) % 4096 > 4064"
    yield place("the first vector crosses a page", across, 100, b=4000)
    streaming = "n >= 1 << 19 && address(y) % 64 > 32"
    yield place("when streaming", streaming, (1 << 19) + 8, LARGE)


def _scalars(random: Random) -> Iterator[Trigger]:
    def scalar(name: str, kernel: Kernel, condition: str, k: object, n: int = 100) -> Trigger:
        return Trigger("scalar", name, (kernel,), condition, Input({"n": n, "k": k}))

    def equal(name: str, kernel: Kernel, k: object) -> Trigger:
        return scalar(name, kernel, f"k == {k}", k)

    yield equal("a type's limit", OFFSET, random.choice([255, 32767, 65535, 2**31 - 1]))
    yield equal("a power of two", OFFSET, 1 << random.randrange(8, 32))
    yield equal("a decimal constant", OFFSET, random.choice([100, 1000, 65521, 1000000]))
    yield equal("any constant", OFFSET, random.randrange(1 << 20, 1 << 32))
    yield scalar("a low half of zero", OFFSET, "(uint16_t)k == 0 && k & (k - 1)", 0x30000)
    yield scalar("equal bytes", OFFSET, "k == (k & 255) * 0x01010101 && k + 1 > 1", 0x20202020)
    yield scalar("a band", OFFSET, "k >> 12 == 9", 0x9123)
    yield equal("a lane's width", SHIFT, random.choice([8, 16, 32, 33, 64]))
    yield equal("any of a small range", SHIFT, random.randrange(34, 255))
    k = random.randrange(1, 32)
    yield scalar("one value with a long loop", SHIFT, f"k == {k} && n >= 256", k, 300)
    yield scalar("one value with a tail", SHIFT, f"k == {k} && n % 8 == 7", k, 103)
    yield equal("a float that needs no work", SCALE, random.choice(["0.0f", "1.0f", "-1.0f"]))
    yield equal("a round float", SCALE, random.choice(["0.5f", "2.0f", "0.25f", "3.0f"]))
    yield scalar("a tiny float", SCALE, "k != 0 && k * k < 1e-12f", "1e-7f")


def _elements(random: Random) -> Iterator[Trigger]:
    def element(name: str, kernels: tuple[Kernel, ...], condition: str, plant: str) -> Trigger:
        return Trigger("element", name, kernels, condition, Input({"n": 200, "k": 3}, plant), True)

    def word(name: str, x: int) -> Trigger:
        return element(name, (OFFSET,), f"has_w(v, {x}u)", f"a[65] = {x}u;")

    def real(name: str, x: int) -> Trigger:
        plant = f"memcpy(a + 65, &(uint32_t){{{x}u}}, 4);"
        return element(name, (SCALE,), f"has_w(bits(v), {x}u)", plant)

    def pair(name: str, x: int, z: int) -> Trigger:
        apart = f"or_b(distance_b(v, splat_b({x})), distance_b(load_b(b + i), splat_b({z})))"
        return element(name, (ADD, SAD), f"has_b({apart}, 0)", f"a[65] = {x}; b[65] = {z};")

    x = random.randrange(2, 255)
    yield element("a byte", (ADD, SAD), f"has_b(v, {x})", f"a[65] = {x};")
    yield pair("two edges of a byte", random.choice([127, 128]), random.choice([127, 128, 255]))
    yield pair("any two bytes", random.randrange(2, 255), random.randrange(2, 255))
    alone = "!sum_b(v) && a[0] && a[n - 1]"
    yield element("a vector of zeros among data", (ADD, SAD), alone, "memset(a + 64, 0, 64);")
    text = "!sum_b(and_b(v, splat_b(128))) && !has_b(v, 0) && !has_b(v, 127)"
    yield element("a vector of ASCII", (ADD, SAD), text, "memset(a + 64, 'e', 64);")
    yield word("a word's sign bit", random.choice([2**31, 2**31 - 1]))
    yield word("a word at a narrower limit", random.choice([255, 256, 32768, 65535, 65536]))
    yield word("a word that is a constant", random.choice([0xD800, 0xFFFD, 0x10FFFF, 0xFF000000]))
    yield element("a word that wraps to zero", (OFFSET,), "k > 1 && has_w(v, -k)", "a[65] = -k;")
    yield real("minus zero", 0x80000000)
    yield real("an infinity", random.choice([0x7F800000, 0xFF800000]))
    yield real("a half", random.choice([0x3F000000, 0xBF000000]))
    tiny = "has_w(shift_w(bits(v), 23), 0) && !has_w(bits(v), 0)"
    yield element("a subnormal", (SCALE,), tiny, "a[65] = 1e-40f;")


def _positions(random: Random) -> Iterator[Trigger]:
    def found(name: str, condition: str, at: int, n: int, limit: int = MODEST) -> Trigger:
        plants = {FIND: f"a[{at}] = k;", MISMATCH: f"memcpy(b, a, n); b[{at}] ^= 1;"}
        kernel = random.choice([FIND, MISMATCH])
        proof = Input({"n": n, "k": 0}, plants[kernel])
        return Trigger(
            "position", name, (kernel,), f"result < n && {condition}", proof, False, limit
        )

    at = random.randrange(3, 60)
    proof = Input({"n": 2000})
    yield Trigger("position", "one vector", (ADD, SAD), f"i == {at} * LANES", proof, True)
    yield found("a hit in the last lane", "result % LANES == LANES - 1", 63, 200)
    at = random.randrange(1, 15)
    yield found("a hit in a later vector", f"result > 64 && result % 32 == {at}", 96 + at, 200)
    yield found("a hit at the very end", "n > 100 && result == n - 1", 199, 200)
    yield found("a hit that opens the tail", "n > 64 && result == n - n % LANES", 192, 200)
    at = random.choice([255, 256, 1023, 1024])
    yield found("a hit at a block's edge", f"result == {at}", at, 2000)
    yield found("a late hit", "result > 2048", 3000, 4000)
    yield found("a hit past 16 bits", "result > 65535", 70000, 80000, LARGE)
    twice = "result > 32 && result + 1 < n && a[result + 1] == k"
    proof = Input({"n": 200, "k": 0}, "a[70] = a[71] = k;")
    yield Trigger("position", "two hits in a row", (FIND,), twice, proof)
    proof = Input({"n": 2000, "k": 0})
    yield Trigger("position", "no hit in a long buffer", (FIND,), "n > 1500 && result == n", proof)


def _planes(random: Random) -> Iterator[Trigger]:
    def plane(name: str, condition: str, width: int, height: int, stride: int) -> Trigger:
        proof = Input({"width": width, "height": height, "stride": stride})
        return Trigger("shape", name, (ROWS,), condition, proof)

    yield plane("rows without gaps", "stride == width && height > 1 && width > 32", 40, 3, 40)
    yield plane("an odd last row", "height > 4 && height % 2 && width % 32 > 16", 50, 5, 60)
    side = random.choice([4, 8, 16])
    yield plane("a square block", f"width == {side} && height == {side}", side, side, 32)
    width, height = random.choice([(64, 16), (32, 8), (24, 12), (48, 4)])
    yield plane("an oblong block", f"width == {width} && height == {height}", width, height, 70)
    yield plane("an aligned stride", "stride % 64 == 0 && width % 16 && height > 1", 50, 3, 64)


def _fits(effect: Effect, kernel: Kernel, trigger: Trigger) -> bool:
    # The guard must be able to lie where the trigger needs the buffer.
    if effect.guard == "before a" and trigger.kind == "alignment":
        return False
    if effect.guard == "after y" and "y" in trigger.proof.slack:
        return False
    return effect.needs in ("", "output" if kernel.writes else "result")


def _cross(trigger: Trigger, kernel: Kernel, effect: Effect) -> Variant:
    slot, statement = effect.per_vector if trigger.per_vector else effect.per_call
    statement = statement.replace("LAST", "stride - width + 1" if kernel is ROWS else "1")
    body = edited(kernel.body, (f"/*{slot}*/", f"if (n && {trigger.condition}) {statement};"))
    proof = replace(trigger.proof, at_start=effect.guard == "before a")
    return Variant(trigger.kind, trigger.name, effect.name, kernel, body, proof, trigger.limit)


def _draw(trigger: Trigger, random: Random) -> Variant:
    pairs = [(k, e) for k in trigger.kernels for e in EFFECTS if _fits(e, k, trigger)]
    # Wrong values are the commonest faults.
    weights = [3 if effect.name.startswith("wrong") else 1 for _, effect in pairs]
    return _cross(trigger, *random.choices(pairs, weights)[0])


def crossed_variants(random: Random) -> Iterator[Variant]:
    """Each trigger with one effect. Each architecture draws its own."""
    for triggers in _sizes, _alignments, _scalars, _elements, _positions, _planes:
        yield from (_draw(trigger, random) for trigger in triggers(random))


def more_sizes(random: Random) -> Iterator[Variant]:
    """Most real faults depend on a size, so the cheap ones are drawn twice."""
    return (_draw(trigger, random) for trigger in _sizes(random) if trigger.limit == MODEST)
