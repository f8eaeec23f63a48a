"""The document model in each medium, and the test run's report on a small screen."""

import html as entities
import io
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from crosslane.reports import document as doc
from crosslane.reports import html, markdown, terminal
from crosslane.reports.results_files import report
from crosslane.support import console
from results_support import HOSTILE, case, results, target

TARGETS = ("x86-avx2", "arm-i8mm", "riscv-vl128", "riscv-vl256")


@pytest.fixture
def screen(monkeypatch):
    """Makes the output a terminal of some width; what it returns gives the lines so far."""

    def screen(width):
        file = io.StringIO()
        plain = {"color_system": None, "markup": False, "emoji": False, "highlight": False}
        output = Console(file=file, width=width, height=24, force_terminal=True, **plain)
        for module in console, terminal:
            monkeypatch.setattr(module, "output", output)
        return lambda: file.getvalue().splitlines()

    return screen


def everywhere(text):
    blocks = [
        doc.Heading(text),
        doc.Paragraph(text),
        doc.Bullets([text]),
        doc.Table([text, text, text], [[text, text, text]], badges={text: doc.Tone.BAD}),
        doc.CodeBlock(text),
        doc.Fields([(text, text)]),
    ]
    return doc.Document(doc.VerdictLine(text, False), text, [*blocks, doc.Fold(text, blocks)])


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, [*dict(attributes)]))
    parser.feed(page)
    return found


@pytest.mark.parametrize(
    "text", [HOSTILE, "- a", "12. a", "---", "# a\n\n```\n    b", "*a* __b__ ~~c~~"]
)
@pytest.mark.parametrize(
    "render",
    [
        html.render,
        lambda document: MarkdownIt("gfm-like", {"linkify": False}).render(
            markdown.render(document)
        ),
    ],
    ids=["html", "markdown"],
)
def test_hostile_text_adds_no_markup_and_is_not_lost(render, text):
    page, harmless = render(everywhere(text)), render(everywhere("harmless"))
    assert tags(page) == tags(harmless)
    shown = " ".join(entities.unescape(page).split())
    assert shown.count(" ".join(console.printable(text).split())) == harmless.count("harmless")


def test_hostile_text_cannot_steer_the_terminal(screen):
    lines = screen(400)
    terminal.print_document(everywhere(f"[red]:smile:{HOSTILE}"), verbose=True)
    shown = "\n".join(lines())
    assert "\x1b" not in shown and shown.count("[red]:smile:</script>") == 27


def passing_run(subject):
    """With as much to say as a real run of ggml has, and more."""
    kinds = [f"q{bits}_{variant}" for bits in range(2, 9) for variant in "01K"]
    cases = [case(n, kind=kind, ulps=1.64e7) for kind in kinds for n in range(1, 101)]
    more = {}
    if subject == "ggml":
        cases += [case(101, "known", kind=kind) for kind in kinds]
        cases += [case(102, "unsupported"), case(103, oracle="subject", accumulator="f16")]
        more["untested"] = [f"{op}/{kind}" for op in ("quantize", "dequantize") for kind in kinds]
        more["untested_operations"] = [f"operation_{n}" for n in range(70)]
    runs = {name: target(cases, **more) for name in TARGETS}
    folder = "/home/someone/projects/inference/third_party/llama_cpp_python/vendor/llama.cpp"
    return results(runs, subject=subject, same_bits=subject != "ggml", folder=folder)


@pytest.mark.parametrize("subject", ["native", "ggml"])
def test_a_passing_run_fits_a_small_screen(screen, tmp_path, subject):
    lines = screen(80)
    assert report(passing_run(subject), tmp_path) == 0
    shown = "\n".join(lines())
    assert len(lines()) <= 23, "one more names the folder of the reports"
    assert max(map(len, lines())) <= 80 and lines()[-1].startswith("PASS: ")
    assert "llama.cpp" in shown and "a" * 12 in shown and "ULP" not in shown
    assert [line.split()[0] for line in lines() if line.startswith(TARGETS)] == list(TARGETS)
    if subject == "ggml":
        assert "No cases on" in shown and "Known failures (" in shown
        assert "dequantize/q8_K" in (tmp_path / "summary.md").read_text()


def test_verbose_prints_what_the_files_fold(screen, tmp_path):
    lines = screen(80)
    report(passing_run("ggml"), tmp_path, verbose=True)
    shown = "\n".join(lines())
    assert "dequantize/q8_K" in shown and "25 %" in shown and "fails on" in shown
    assert lines()[-1].startswith("PASS: ")


@pytest.mark.parametrize("name", ["riscv-vl256", "decode[q8_0,remainder]/repacked"])
@pytest.mark.parametrize("width", [40, 60, 80])
def test_a_narrow_terminal_splits_no_number_and_no_name(screen, name, width):
    headings = ["workload", "base", "head", "estimated cycles (sifive-p670)", "real time"]
    row = [name, "1,234,567,890", "987,654,321", "+1,234.5 %", "-12.5 % (-13.0 to -12.0)"]
    sentence = f"FAIL: the worst regression of all is {name} on riscv-vl128, +1,234.5 % of it"
    lines = screen(width)
    blocks = [doc.Table(headings, [row]), doc.Fields([("fails on", sentence)])]
    terminal.print_document(doc.Document(doc.VerdictLine(sentence), "", blocks))
    assert max(map(len, lines())) <= width
    shown = "\n".join(lines())
    assert shown.count("+1,234.5 %") == 3
    words = set(re.findall(r"[^\s:]+", " ".join([*headings[1:], *row, sentence])))
    assert words <= set(re.findall(r"[^\s:]+", shown))
