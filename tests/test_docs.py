"""The manual's commands and links, against the product as it is."""

import re
import shlex

import pytest

from crosslane.cli import parse
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])


def commands(text):
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        for line in re.findall(
            r"(?:^|\|) *crosslane (.*)", block.replace("\\\n", ""), re.MULTILINE
        ):
            yield shlex.split(line, comments=True)


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / (file or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_commands_have_real_options_and_targets(page, matrix):
    for words in commands(page.read_text()):
        _, arguments = parse(words)
        if getattr(arguments, "targets", None) and not arguments.matrix:
            assert matrix.select(arguments.targets)


@every_page
def test_links_and_named_files_exist(page):
    files = re.findall(r"`((?:benchmarks|tests|scripts)/[\w/]+\.\w+)`", page.read_text())
    assert [*broken_links(page), *(one for one in files if not (ROOT / one).exists())] == []


def test_a_wrong_option_and_a_broken_link_are_noticed(tmp_path):
    page = tmp_path / "page.md"
    text = "# A b\n[a](#a-b) [b](#c) [c](gone.md)\n```sh\ntrue | crosslane list --jsno # why\n```"
    page.write_text(text)
    assert [*broken_links(page)] == ["#c", "gone.md"]
    (words,) = commands(text)
    with pytest.raises(SystemExit):
        parse(words)
    assert words == ["list", "--jsno"]
