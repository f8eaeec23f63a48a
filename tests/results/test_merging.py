"""--shard and `crosslane report`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosslane.cli import main
from crosslane.ops.selection import Selection
from results_support import case, results, save, target
from support import crosslane, run_test


def shard(index, count=2, verdict="within", name="x86", **changes):
    cases = [case(number, verdict) for number in range(index, 6, count)]
    return results({name: target(cases, selected=5)}, shard=[index, count], **changes)


@pytest.fixture
def merge(tmp_path, capsys):
    """Returns the exit status, and the merged results or else the message."""

    def merge(*parts, options=()):
        for number, part in enumerate(parts):
            save(tmp_path / "parts" / f"job{number}", part)
        status = main(["report", str(tmp_path / "parts"), "--out", str(tmp_path / "out"), *options])
        merged, message = tmp_path / "out/results.json", capsys.readouterr().err
        return status, json.loads(merged.read_text()) if merged.exists() else message

    return merge


@given(st.integers(0, 300), st.integers(1, 40))
def test_shards_are_even_and_complete(cases, count):
    shards = [Selection("", index + 1, count).of_shard(range(cases)) for index in range(count)]
    assert sorted(number for one in shards for number in one) == list(range(cases))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_real_shards_repeat_and_merge_into_the_whole_run(tmp_path):
    def run(name, *more, **env):
        arguments = "x86-avx2", "-k", "vec_dot-q8_0 or quantize-q8_K", *more
        return run_test(tmp_path / name, *arguments, expect=0, **env)[1]["targets"]["x86-avx2"]

    first = run("parts/1", "--shard", "1/2", PYTHONHASHSEED=1)
    run("parts/2", "--shard", "2/2", PYTHONHASHSEED=2)
    assert run("again", "--shard", "1/2", PYTHONHASHSEED=3)["cases"] == first["cases"]
    crosslane("report", tmp_path / "parts", "--out", tmp_path / "merged", expect=0)
    merged = json.loads((tmp_path / "merged/results.json").read_text())["targets"]["x86-avx2"]
    whole = run("whole")["cases"]
    assert len(merged["cases"]) == len(whole) > 20
    assert {one["id"]: one for one in merged["cases"]} == {one["id"]: one for one in whole}


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([shard(1)], "A shard of x86 is missing: 2/2"),
        ([shard(1), shard(2), shard(2, name="arm")], "A shard of arm is missing: 1/2"),
        ([shard(1), shard(2), shard(2)], "Shard 2/2 of x86 is repeated"),
        ([shard(1, 1), shard(1, 1)], "Shard 1/1 of x86 is repeated"),
        ([shard(1), shard(2, 3)], "the number of shards is 2"),
        ([shard(1), shard(2, seed=1)], "the seed is 0"),
        ([shard(1, 1), shard(1, 1, name="arm", revision="b")], "the revision is"),
        ([shard(1), shard(2, source_digest="edited")], "the source digest is"),
        ([shard(1), shard(2, subject="native")], "the subject is"),
        ([shard(1), shard(2, expression="q8")], "the -k is"),
        ([shard(1, 1), shard(1, 1, name="arm", arguments=["--compiler", "clang"])], "compiler"),
        ([shard(1), shard(1) | {"shard": [2, 2]}], "has 3 cases for x86, and shard 2/2 of 5 is 2"),
        ([results({"x86": target([case(1), case(1)])})], "2 times"),
        ([results({"x86": target([case(1, ulps=float("nan"))])})], "no number"),
        ([shard(1) | {"shard": [3]}], "is no shard"),
        ([results({})], "has no target"),
        ([{"schema": 1}], "not results of crosslane"),
        ([], "does not exist"),
    ],
)
def test_what_is_not_one_whole_run_is_refused(merge, parts, message):
    status, said = merge(*parts)
    assert status == 2 and message in said


@pytest.mark.parametrize("key", ["compiler", "qemu", "cpu", "options"])
def test_shards_from_different_environments_are_refused(merge, key):
    other = shard(2)
    other["targets"]["x86"]["environment"][key] = {"A": "B"} if key == "options" else "other"
    status, said = merge(shard(1), other)
    assert status == 2 and "different runs of x86" in said


def test_a_refusal_leaves_no_green_report_of_an_earlier_merge(merge, tmp_path):
    assert merge(shard(1), shard(2))[0] == 0
    assert merge(shard(1), shard(2, seed=1))[0] == 2
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["results.json.previous"]
    save(tmp_path / "out", shard(1, 1))
    assert merge()[0] == 2
    assert json.loads((tmp_path / "out/results.json.previous").read_text()) == shard(1, 1)
    assert not (tmp_path / "out/results.json").exists()


def test_a_misspelt_folder_moves_no_part(tmp_path):
    part = str(save(tmp_path, shard(1, 1)))
    assert main(["report", part, f"{part}/absent", "--out", part]) == 2
    assert (tmp_path / "results.json").exists()


def test_a_target_without_any_results_is_refused(merge):
    status, said = merge(shard(1, 1), options=["--expect", "x86", "--expect", "arm"])
    assert status == 2 and "no results for arm" in said


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [("exact known", 0), ("within mismatch", 1), ("unsupported unsupported", 2)],
)
def test_it_exits_as_test_would(merge, verdicts, status):
    first, second = verdicts.split()
    assert merge(shard(1, verdict=first), shard(2, verdict=second))[0] == status


def test_a_shard_that_broke_off_keeps_the_others_and_exits_3(merge):
    broken = results({"x86": target([], error="link lost")}, shard=[1, 2])
    status, merged = merge(broken, shard(2))
    run = merged["targets"]["x86"]
    assert (status, run["error"], len(run["cases"])) == (3, "link lost", 2)


def test_bits_are_compared_across_the_parts(merge, tmp_path):
    other = shard(1, 1, name="arm", same_bits=True)
    other["targets"]["arm"]["cases"][0]["digest"] = "other"
    assert merge(shard(1, same_bits=True), shard(2, same_bits=True), other)[0] == 1
    assert "4/5 outputs are identical" in (tmp_path / "out/summary.md").read_text()


def test_only_the_whole_can_tell_that_a_known_failure_is_gone(merge, tmp_path):
    known = [{"target": "x86", "kernel": "vec_dot/q8_0", "symptom": "crash", "when": []}]
    assert merge(shard(1, known_failures=known), shard(2, known_failures=known))[0] == 0
    assert (tmp_path / "out/summary.md").read_text().count("no longer fails") == 1


def test_an_earlier_merge_among_the_parts_is_not_merged_again(tmp_path):
    save(tmp_path / "1", shard(1))
    for verdict, status in ("within", 0), ("mismatch", 1):
        save(tmp_path / "2", shard(2, verdict=verdict))
        assert main(["report", str(tmp_path), "--out", str(tmp_path)]) == status


def with_bundle(part, name="failures/one.zip"):
    next(iter(part["targets"].values()))["cases"][0]["failure"]["bundle"] = name
    return part


def test_each_finding_keeps_the_bundle_of_its_smallest_case(merge, tmp_path):
    other = results({"arm": target([case(1, "mismatch", kind="q6_K")])})
    parts = [shard(2, verdict="mismatch"), shard(1, verdict="mismatch"), other]
    for number in range(3):
        (tmp_path / f"parts/job{number}/failures").mkdir(parents=True)
        (tmp_path / f"parts/job{number}/failures/one.zip").write_text(f"from {number}")
    (tmp_path / "out/failures").mkdir(parents=True)
    (tmp_path / "out/failures/one.zip").write_text("the user's")
    _, merged = merge(*map(with_bundle, parts))
    bundles = {
        name: (tmp_path / "out" / one["failure"]["bundle"]).read_text()
        for name, run in merged["targets"].items()
        for one in run["cases"]
        if "bundle" in one["failure"]
    }
    assert bundles == {"x86": "from 1", "arm": "from 2"}
    assert len(list((tmp_path / "out/failures").iterdir())) == 3
    assert (tmp_path / "out/failures/one.zip").read_text() == "the user's"


@pytest.mark.parametrize("name", ["../../private", "failures/..", "failures/link", "failures/\0"])
def test_a_bundle_name_cannot_pull_in_another_file(merge, tmp_path, name):
    (tmp_path / "private").write_text("private")
    (tmp_path / "parts/job0/failures").mkdir(parents=True)
    (tmp_path / "parts/job0/failures/link").symlink_to(tmp_path / "private")
    status, said = merge(with_bundle(shard(1, 1, verdict="mismatch"), name))
    assert status == 2 and "is no plain file" in said
