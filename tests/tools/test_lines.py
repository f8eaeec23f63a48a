"""From a diff to the lines that matter, and from those to what they can affect."""

from pathlib import Path

import pytest
from crosslane.tools.lines.changed import Role, changed_lines
from crosslane.tools.lines.configuration import conditions_of, readers

from crosslane.change.diff import diff_subjects
from crosslane.change.source import Source
from crosslane.subjects import SUBJECTS
from crosslane.tools.coverage.reading import Reading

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


def roles(after, before=FILE):
    diffs = diff_subjects(subject({"a.c": before}), subject({"a.c": after}))
    lines = after.splitlines()
    return {lines[one.line - 1].strip(): one.role for one in changed_lines(diffs, ())}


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
    assert set(roles(after).values()) <= {Role.NO_CODE}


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
    assert list(roles(FILE.replace(old, new)).values()) == [Role.CODE]


def test_a_line_that_a_comment_no_longer_covers_is_changed():
    before = FILE.replace("    x += 1;\n", "/*\n    x += 1;\n// */\n")
    assert roles(before.replace("/*\n", "//*\n"), before)["x += 1;"] is Role.CODE


def test_a_deletion_counts_through_neighbours_that_are_compiled_with_it():
    found = roles(FILE.replace("    x += 2;\n", ""))
    assert found == {"x += 1;": Role.NEIGHBOUR, 'puts("a  // b");': Role.NEIGHBOUR}


def test_a_condition_that_asks_for_a_new_macro_must_be_accounted_for():
    assert set(roles(FILE.replace("(FAST)", "(FAST) || defined(X)")).values()) == {Role.CONDITION}
    assert set(roles(FILE.replace("defined(FAST)", "defined FAST")).values()) == {Role.NO_CODE}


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


@pytest.mark.parametrize(
    ("line", "functions", "is_bounded"),
    [
        (11, {"caller"}, True),
        (8, {"helper", "caller"}, True),
        (3, {"helper", "caller"}, True),
        (6, set(), True),
        (13, set(), True),  # hidden
        (5, set(), False),
        (1, set(), False),
    ],
)
def test_a_change_spreads_to_what_it_can_affect(line, functions, is_bounded):
    reading = Reading({"a.c": Source("a.c", FILE.encode())}, {"a.c": {frozenset({0, 2})}})
    impact = reading.impact([("a.c", line)])
    assert {one.names[0] for one in impact.functions} == functions
    assert (impact.unbounded is None) == is_bounded


def test_a_change_spreads_through_pasted_names_templates_and_tables_made_of_macros():
    text = """\
#define STEP_q4 2
#define STEP(type) STEP_##type
template <int N> int sum(int x) { return N * STEP(q4); }
struct tiles {
    int run() { return sum<4>(1); } };
int entry() { return tiles().run(); }

TABLE_BEGIN(uint8_t, grid, 2)
    0x01, 0x02,
TABLE_END()

int last() { return grid[0]; }
"""
    reading = Reading({"a.cpp": Source("a.cpp", text.encode())}, {"a.cpp": {frozenset({0})}})
    assert {one.names[0] for one in reading.impact([("a.cpp", 1)]).functions} == {
        "sum",
        "run",
        "entry",
    }
    assert reading.impact([("a.cpp", 9)]).unbounded
    [table] = reading.entities("a.cpp", 9)
    assert ("a.cpp", 12) in reading.users(table)
