"""crosslane init, and the known failures that it writes."""

import argparse
from dataclasses import replace

import pytest
import yaml

from cost_support import library_with
from crosslane.audit.run import audit
from crosslane.cli.commands import init
from crosslane.config.matrix import KnownFailure, load_matrix
from crosslane.ops.selection import Selection
from crosslane.results.known import mark_listed, stale_entries
from crosslane.results.known_file import with_entries
from crosslane.results.known_survey import revise
from crosslane.support.errors import InputError
from crosslane.support.vocabulary import Condition
from crosslane.tools.workflow import PLACEHOLDER, WORKFLOW_PATH
from results_support import case, results, shaped, target
from support import commit_all, crosslane
from workflow_support import run_workflow

X86, KERNEL = "x86-avx2", "vec_dot/q8_0"
ALL = {(family, blocks) for family in ("random", "exact", "same-sign") for blocks in range(1, 41)}
ODD = {one for one in ALL if one[1] % 2}
WIDE = KnownFailure(X86, KERNEL, "wrong-value")


def run_of(failing, seed=0, **changes):
    def one(family, blocks):
        record = case(blocks, "mismatch" if (family, blocks) in failing else "within")
        record["shape"]["family"] = family
        return record | {"id": record["id"].replace("random", family)}

    return results({X86: target([one(*key) for key in sorted(ALL)])}, seed=seed, **changes)


def marked(entries, failing, seed=0, **changes):
    run = run_of(failing, seed, **changes)
    mark_listed(run, entries)
    return run


def excused(entries, seed=0):
    """If every case fails."""
    cases = marked(entries, ALL, seed)["targets"][X86]["cases"]
    return {(c["shape"]["family"], c["shape"]["blocks"]) for c in cases if c["verdict"] == "known"}


def written(tmp_path, *by_seed):
    own, *others = (run_of(failing, seed) for seed, failing in enumerate(by_seed))
    path = tmp_path / "matrix.yaml"
    path.write_text("version: 1\n")
    path.write_text(with_entries(path, revise([], own, others).added))
    entries = load_matrix(path).known_failures
    again = revise(entries, own, others)
    assert (again.added, again.removed) == ([], [])
    return entries


@pytest.mark.parametrize(
    "failing",
    [ALL, ODD, ODD - {("exact", 3)}, {("random", 4), ("exact", 9)}, ALL - {("exact", 8)}],
    ids=["all", "odd", "nearly-odd", "two", "nearly-all"],
)
def test_an_entry_excuses_what_failed_and_no_more(tmp_path, capsys, failing):
    entries = written(tmp_path, failing, failing)
    assert excused(entries) == excused(entries, seed=7) == failing
    assert len((tmp_path / "matrix.yaml").read_text()) < 200
    assert not stale_entries(marked(entries, failing)) and not capsys.readouterr().err
    assert stale_entries(marked(entries, set()))


@pytest.mark.parametrize("first", [{("same-sign", 9), ("same-sign", 30)}, set()])
def test_a_fault_of_the_data_is_exact_on_its_seed_and_has_its_family_on_others(tmp_path, first):
    entries = written(tmp_path, first, {("same-sign", 2)}, {("same-sign", 30)})
    assert excused(entries) == first
    assert excused(entries, seed=7) == {one for one in ALL if one[0] == "same-sign"}
    assert not stale_entries(marked(entries, set(), seed=7))
    assert bool(stale_entries(marked(entries, set()))) == bool(first)


@pytest.mark.parametrize("when", [(), (Condition.parse("blocks >= 1"),)])
def test_a_wide_entry_works_with_a_warning_until_it_is_narrowed(capsys, when):
    wide = replace(WIDE, when=when, note="Ours")
    assert excused([wide]) == ALL
    marked([wide], ODD)
    assert f"crosslane init {X86}" in capsys.readouterr().err
    elsewhere = replace(wide, target="arm-neon")
    revision = revise([wide, elsewhere], run_of(ODD), [])
    assert revision.removed == [wide]
    assert revision.added == [replace(wide, when=(Condition.parse("blocks % 2 == 1"),), seed=0)]
    marked(revision.added, ODD - {("exact", 3)}, seed=7)
    assert not capsys.readouterr().err, "one case may pass by luck on another seed"
    assert revise(revision.added, run_of(ODD, seed=7), []).added[0].seed == 7


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_narrowing_keeps_comments_notes_and_other_targets(tmp_path, newline):
    path = tmp_path / "matrix.yaml"
    before = (
        "known_failures:  # 1\n  # 2\n  - target: [x86-avx2, arm-neon]  # 3\n"
        f"    kernel: {KERNEL}\n    # 4\n    symptom: wrong-value\n    note: 'See #9, é'\n"
        "  - {target: arm-neon, kernel: a/b, symptom: hang}\n"
        "  - {target: x86-avx2, kernel: a/b, symptom: hang}  # 5\n\n# 6\nversion: 1\n"
    )
    path.write_bytes(before.replace("\n", newline).encode())
    wide, *kept, mended = load_matrix(path).known_failures
    narrow = replace(wide, cases=("random[k=32,m=2]",), seed=10**17, on_other_seeds=("exact",))
    after = with_entries(path, [narrow], [wide, mended])
    path.write_bytes(after.encode())
    assert set(load_matrix(path).known_failures) == {narrow, *kept}
    assert all(f"# {n}{newline}" in after for n in range(1, 7)) and after.count("#") == 8


def test_a_file_that_cannot_be_rewritten_safely_is_refused(tmp_path):
    path = tmp_path / "matrix.yaml"
    path.write_text(
        f"known_failures:\n- &a {{target: {X86}, kernel: {KERNEL}, symptom: wrong-value}}\n"
        "- {<<: *a, target: arm-neon}\n"
    )
    with pytest.raises(InputError, match="left as it was"):
        with_entries(path, [], [WIDE])


def test_outside_a_tree_it_writes_no_workflow(tmp_path):
    crosslane("init", "--action", "a/b@c\nrun: x", cwd=tmp_path, expect=2)
    assert not list(tmp_path.iterdir())
    assert "wrote no workflow" in crosslane("init", cwd=tmp_path, expect=0).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["matrix.yaml"]
    assert yaml.safe_load((tmp_path / "matrix.yaml").read_text()) == {
        "version": 1,
        "extends": "bundled",
    }


@pytest.mark.slow
def test_bare_init_audits_the_tree_and_its_workflow_starts_green(tmp_path, monkeypatch, capsys):
    code = """
static float (*tuned_dot)(const void *, const void *, int64_t);
static float planted_dot(const void *w, const void *x, int64_t n) {
    return tuned_dot(w, x, n) + (n % 64 ? 1e9f : 0);
}"""
    plant = "tuned_dot = kernels->dot[CL_Q8_0].run; CL_INSTALL(kernels->dot[CL_Q8_0], planted_dot);"
    checkout = library_with(tmp_path / "checkout", "avx2", plant, code).parent
    chosen = "vec_dot-q8_0-random"

    def narrow_audit(engine, site, job):
        return audit(engine, site, replace(job, selection=Selection(chosen)))

    def run_init(*arguments):
        parser = argparse.ArgumentParser()
        init.add_arguments(parser)
        assert init.run(parser.parse_args([X86, "--engine=rootfs", *arguments])) == 0
        return "".join(capsys.readouterr())

    monkeypatch.setattr(init, "audit", narrow_audit)
    monkeypatch.setattr(init, "OTHER_SEEDS", 1)
    monkeypatch.chdir(checkout)
    assert "no workflow" in run_init("--matrix", str(tmp_path / "outside.yaml"))
    said = run_init()
    assert f"Replace {PLACEHOLDER}" in said and f"{KERNEL}: wrong-value\n" in said
    assert "planted_dot at native/kernels/x86/install.c:" in said and "odd block counts" in said
    assert len((checkout / "matrix.yaml").read_text().splitlines()) < 12
    [known] = load_matrix().known_failures
    assert (known.kernel, *map(str, known.when)) == (KERNEL, "blocks % 2 == 1")
    again = run_init("--action", "a/b@c")
    assert "Added 0" in again and "Kept" in again and "planted_dot" not in again
    commit_all(checkout)
    run = run_workflow(checkout, tmp_path, checkout / WORKFLOW_PATH, select=chosen)
    [last] = run.jobs["report"]
    assert last.status == 0 and "known" in last.summary
    assert run.needs["review"]["result"] == "success"


def with_drawn(failing, seed, drawn, op="vec_dot", family="drawn"):
    """`drawn` says of some block counts whether they fail."""
    run = run_of(failing, seed)
    for blocks, fails in drawn.items():
        shape = {"k": 32 * blocks, "blocks": blocks}
        run["targets"][X86]["cases"].append(shaped(family, fails, op, "q8_0", **shape))
    return run


def new_failures(run, entries):
    mark_listed(run, entries)
    return [
        c["shape"]["blocks"] for c in run["targets"][X86]["cases"] if c["verdict"] == "mismatch"
    ]


@pytest.mark.parametrize("op", ["vec_dot", "mul_mat"])
def test_a_listed_fault_stays_known_in_shapes_that_init_never_saw(op, capsys):
    failing = {one for one in ODD if one[1] <= 15}
    own, other = with_drawn(failing, 0, {50: False}), with_drawn(failing, 1, {3: True})
    entries = revise([], own, [other]).added
    assert [*map(str, entries[0].when)] == ["blocks <= 15", "blocks % 2 == 1"]
    assert not entries[0].on_other_seeds
    drawn = {17: True, 50: True, 5: False}
    assert new_failures(with_drawn(failing, 7, drawn, op), entries) == [50]
    assert new_failures(with_drawn(failing, 0, drawn, op, "explored"), entries) == [50]
    assert not capsys.readouterr().err
    assert new_failures(with_drawn(failing, 0, drawn, op), entries) == [17, 50], "exact on its seed"


@pytest.mark.parametrize("fails_on_own_seed", [True, False])
def test_a_fault_that_only_drawn_shapes_show_is_listed(fails_on_own_seed):
    own, other = with_drawn(set(), 0, {50: fails_on_own_seed}), with_drawn(set(), 1, {60: True})
    entries = revise([], own, [other]).added
    assert not new_failures(own, entries) and not stale_entries(own)
    assert new_failures(with_drawn({("exact", 3)}, 7, {50: True}), entries) == [3]
    assert not stale_entries(marked(entries, set(), seed=7))
