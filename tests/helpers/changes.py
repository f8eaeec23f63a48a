"""Seeded changes to tests/data/tiny, each of a few edits whose worth is known."""

import shutil
from dataclasses import dataclass
from random import Random

from review_support import Repository
from support import ROOT

FAST, PLAIN, LOOKUP, FLIP = "src/fast.c", "src/plain.c", "src/lookup.cpp", "src/flip.S"
HEADER, STEPS, TEMPLATES = "include/tiny.h", "include/steps.h", "include/squares.ipp"
FILE = "functions.yaml"
HARMLESS, UNREACHED, WRONG = "harmless", "unreached", "wrong"
START, TAIL = "    size_t i = 0;\n", "y[i] = x[i] * FACTOR;"
TRAP = "<TRAP>"  # in a block that no case should reach


def tiny_repository(folder):
    shutil.copytree(ROOT / "tests/data/tiny", folder / "tiny")
    return Repository(folder / "tiny", folder / "out").commit()


def apply(repository, steps, *, with_traps=False):
    """A step replaces text in a file. Without old text it writes the file, or deletes it."""
    for file, old, new in steps:
        trap = "ud2;" if file.endswith(".S") else "__builtin_trap();"
        text = new and new.replace(TRAP, trap * with_traps)
        if old:
            repository.edit(file, old, text)
        elif text is None:
            (repository.folder / file).unlink()
        else:
            (repository.folder / file).write_text(text)


@dataclass(frozen=True)
class Edit:
    name: str
    worth: str
    place: str  # two edits of one place do not go together
    steps: tuple


def _edits(random):
    rare, small, other = (
        random.randrange(13, 10**5),
        random.randrange(1, 13),
        random.randrange(5, 99),
    )
    blank = random.choice(["// why", "/* why,\n   and more */", "", "\t"])

    def edit(name, worth, place, *steps):
        return Edit(
            name, worth, place, tuple(zip(steps[::3], steps[1::3], steps[2::3], strict=True))
        )

    def at_start(name, worth, text):
        return edit(name, worth, "start", FAST, START, f"{START}    {text}\n")

    def in_tail(name, worth, text):
        return edit(name, worth, "tail", FAST, TAIL, text)

    yield at_start("a comment", HARMLESS, blank)
    yield at_start("an early return", HARMLESS, "if (n == 0)\n        return;")
    yield at_start("a branch", HARMLESS, f"if (n == {small}) y[0] = 7; else i = 0;")
    yield at_start("a rare branch", UNREACHED, f"if (n == {rare}) {{ {TRAP} y[0] = 7; }}")
    yield at_start(
        "a rare loop", UNREACHED, f"for (; n > {rare} && i < 2; i++) {{ {TRAP} y[i] = 0; }}"
    )
    yield at_start("a rare case", UNREACHED, f"switch (n) {{ case {rare}: {TRAP} i++; }}")
    yield at_start("a hidden line", UNREACHED, f"\n#if OFFSET == {rare}\n{TRAP} i++;\n#endif")
    yield at_start("a skipped element", WRONG, f"if (n == {small}) i++;")
    yield in_tail("another order", HARMLESS, "y[i] = FACTOR * x[i];")
    yield in_tail("both arms", HARMLESS, "y[i] = x[i] < 50 ? x[i] * 3 : x[i] * FACTOR;")
    yield in_tail("a rare arm", UNREACHED, f"y[i] = n == {rare} ? ({{ {TRAP} 0; }}) : x[i] * 3;")
    yield in_tail("a wrong factor", WRONG, f"y[i] = x[i] * {other};")
    yield edit("a lost tail", WRONG, "tail", FAST, f"    for (; i < n; i++)\n        {TAIL}\n", "")
    step = "to = from * FACTOR;"
    yield edit("a macro", HARMLESS, "macro", STEPS, step, "to = FACTOR * (from);")
    yield edit(
        "a macro's arm",
        UNREACHED,
        "macro",
        STEPS,
        step,
        f"{step} if (from > {99 + rare}) {{ {TRAP} to = 0; }}",
    )
    yield edit("a remark in a macro", WRONG, "macro", STEPS, step, f"{step} // why")
    yield edit("an inline function", HARMLESS, "half", STEPS, "x / 2", "x * 0.5f")
    yield edit("a wrong inline function", WRONG, "half", STEPS, "x / 2", f"x / {other}")
    yield edit("an entry", HARMLESS, "table", LOOKUP, "    9,", "    3 * 3,")
    yield edit("a wrong entry", WRONG, "table", LOOKUP, "    4,", f"    {other},")
    yield edit("an unread entry", UNREACHED, "table", LOOKUP, "16,", f"{16 + other},")
    look = "return table[index];"
    yield edit("a template", HARMLESS, "template", TEMPLATES, look, "return *(table + index);")
    yield edit("a wrong template", WRONG, "template", TEMPLATES, look, "return table[index / 2];")
    rarely = f"if (index > {rare}) {{ {TRAP} return 0; }}\n    {look}"
    yield edit("a template's branch", UNREACHED, "template", TEMPLATES, look, rarely)
    yield edit("an instruction", HARMLESS, "assembly", FLIP, "not %eax", "xor $-1, %eax")
    yield edit("a wrong instruction", WRONG, "assembly", FLIP, "not %eax", "neg %eax")
    skip = f"cmp ${rare}, %edi\n    jne 1f\n    {TRAP} inc %eax\n1:  not %eax"
    yield edit("a rare instruction", UNREACHED, "assembly", FLIP, "not %eax", skip)
    when = "when:\n"
    yield edit("an idle flag", HARMLESS, "build", FILE, when, f"flags: [-fno-common]\n{when}")
    yield edit(
        "a wrong define", WRONG, "build", FILE, when, f"defines: {{OFFSET: {other}}}\n{when}"
    )
    yield edit(
        "a define that lets code in",
        UNREACHED,
        "build",
        FILE,
        when,
        f"defines: {{UNROLLED: 1}}\n{when}",
    )
    yield edit("a wider range", HARMLESS, "declaration", FILE, "x 0..9", f"x 0..{9 + small}")
    yield edit("too wide a range", WRONG, "declaration", FILE, "x 0..3", "x 0..5")
    lanes, listed = "unsigned lanes(void) {\n    return 2;\n}\n", "  - src/fast.c\n"
    new = FILE, listed, f"{listed}  - src/new.c\n", "src/new.c", ""
    yield edit("a moved function", HARMLESS, "files", FAST, lanes, "", *new, lanes)
    yield edit(
        "a new function", UNREACHED, "files", *new, f"int idle(int x) {{ {TRAP} return x + 1; }}\n"
    )
    yield edit("a shared function", WRONG, "files", FAST, "return 2;", f"return {2 * other};")
    plain = (ROOT / "tests/data/tiny" / PLAIN).read_text()
    yield edit(
        "a moved file",
        HARMLESS,
        "plain",
        PLAIN,
        "",
        None,
        "src/c.c",
        "",
        plain,
        FILE,
        PLAIN,
        "src/c.c",
    )
    yield edit("a deleted file", WRONG, "template", TEMPLATES, "", None)


def draw(seed):
    """Each kind of edit leads in turn, and the others are no worse than it."""
    random, order = Random(seed), [HARMLESS, UNREACHED, WRONG]
    edits = list(_edits(random))
    chosen = [edits[seed % len(edits)]]
    for one in random.sample(edits, random.randrange(6)):
        is_free = all(one.place != other.place for other in chosen)
        if is_free and order.index(one.worth) <= order.index(chosen[0].worth):
            chosen.append(one)
    return chosen
