"""From a diff to the lines whose code has changed."""

from pathlib import Path

import pytest

from crosslane.change.builds import readers
from crosslane.change.diff import diff_subjects
from crosslane.change.source import Source, conditions_of
from crosslane.subjects import SUBJECTS

FILE = """\
#include "a.h"
#define TWICE(x) ((x) + \\
                  (x))
static const int table[2] = {
    1, 2};
int declared(int);

static inline int helper(int x) { return TWICE(x); }

int caller(int x) {
    x += 1;
#if defined(FAST) && !defined(SLOW)
    x += 2;
#else
    x += 3;
#endif
    puts("a  // b");
    return helper(x);
}

int other(int x) {
    return table[x];
}
"""


def subject(files):
    return SUBJECTS["native"](Path(), {f"native/{n}": text.encode() for n, text in files.items()})


def edited(after, before=FILE):
    diffs = diff_subjects(subject({"a.c": before}), subject({"a.c": after}))
    lines = after.splitlines()
    return [lines[n - 1].strip() for diff in diffs for edit in diff.edits for n in edit.new]


@pytest.mark.parametrize(
    "after",
    [
        FILE.replace("x += 1;", "x += 1; // why"),
        FILE.replace("x += 1;", "/* why,\n and more */\n\tx+=1 ;"),
        FILE.replace("return helper(x);", "return helper(\n        x);"),
        FILE.replace("\n", "\r\n"),
        "\ufeff" + FILE,
        FILE.rstrip(),
    ],
)
def test_comments_spacing_and_line_ends_change_no_code(after):
    diffs = diff_subjects(subject({"a.c": FILE}), subject({"a.c": after}))
    assert not any(diff.changes_code for diff in diffs)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a  // b", "a // b"),
        ("a  // b", "a  // c"),
        ("TWICE(x) (", "TWICE (x) ("),
        ("+= 1", "+ = 1"),
    ],
)
def test_what_only_looks_like_a_comment_or_spacing_is_code(old, new):
    [line] = edited(FILE.replace(old, new))
    assert new in line


def test_a_line_that_a_comment_no_longer_covers_is_changed():
    before = FILE.replace("    x += 1;\n", "/*\n    x += 1;\n// */\n")
    assert "x += 1;" in edited(before.replace("/*\n", "//*\n"), before)


def test_a_renamed_file_has_only_its_edited_lines():
    [diff] = diff_subjects(subject({"a.c": FILE}), subject({"é b.c": FILE.replace("= 3", "= 4")}))
    assert (diff.old.name, diff.new.name) == ("native/a.c", "native/é b.c")
    assert [(edit.old, edit.new) for edit in diff.edits] == [([15], [15])]


def test_a_line_needs_only_the_conditions_that_must_hold():
    source = Source("a.c", FILE.encode())
    assert "FAST" in conditions_of(source, 13)
    assert "SLOW" not in conditions_of(source, 13)
    assert not conditions_of(source, 15).strip()


def test_readers_are_followed_through_headers():
    texts = {
        "a.c": FILE,
        "x/a.h": '#include "../b.h"',
        "b.h": "",
        "c.c": "#include NAME",
        "d.c": "",
    }
    sources = [Source(name, text.encode()) for name, text in texts.items()]
    assert readers(sources, ["b.h"]) == {"b.h", "x/a.h", "a.c", "c.c"}
