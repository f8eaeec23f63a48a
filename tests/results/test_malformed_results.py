"""Whatever is done to a results file, it is reported on or refused with the cause."""

import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crosslane.cli import main
from crosslane.results.baseline import mark_against_baseline, mark_lost_coverage
from crosslane.results.schema import load_results
from crosslane.support.errors import InputError
from results_support import case, results, save, target

EXECUTED = {"function": "dot", "instructions": 9, "marks": {"vector": 3}, "path": "vector"}
LOSS = {"kernel": "vec_dot/q6_K", "cause": "is gone", "cases": ["a"], "accepted": False}
CASES = [case(1, "mismatch"), case(2, executed=EXECUTED), case(3, "known"), case(4, "unsupported")]
KNOWN = {"target": "x86", "kernel": "vec_dot/q8_0", "symptom": "wrong-value", "when": ["k >= 64"]}
WHOLE = results({"x86": target(CASES, lost=[LOSS], fixed=["a"])}, known_failures=[KNOWN])
GONE = object()
ODD = [
    GONE,
    None,
    True,
    -1,
    0,
    10**308,
    10**400,
    1.5,
    1e308,
    float("inf"),
    "",
    "\udcff",
    "exact",
    [],
    {},
]


def places(value, above=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*above, key)
            yield from places(value[key], (*above, key))


def damaged(place, value):
    node = whole = copy.deepcopy(WHOLE)
    for key in place[:-1]:
        node = node[key]
    if value is GONE:
        del node[place[-1]]
    else:
        node[place[-1]] = value
    return whole


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([*places(WHOLE)]), st.sampled_from(ODD))
def test_no_damage_gives_a_traceback(tmp_path, capsys, place, value):
    part = save(tmp_path / "part", damaged(place, value))
    status = main(["report", str(part), "--out", str(tmp_path / "out")])
    said = capsys.readouterr().err
    try:
        baseline = load_results(part)
    except InputError:
        assert status == 2 and str(part) in said
        return
    now = copy.deepcopy(WHOLE)
    mark_against_baseline(now, baseline)
    mark_lost_coverage(now, baseline, {"x86": {"vec_dot/q8_0"}}, lambda _: True)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ((0, "shape"), {}, "has no length in its shape"),
        ((0, "shape", "blocks"), "x", "no number"),
        ((0, "failure"), GONE, "does not agree with its record"),
        ((3, "reason"), GONE, "does not agree with its record"),
        ((1, "executed", "path"), GONE, "missing required field `path`"),
    ],
)
@pytest.mark.parametrize("command", [["report"], ["test", "x86-avx2", "--baseline"]])
def test_the_cause_is_named(tmp_path, capsys, command, place, value, cause):
    part = save(tmp_path, damaged(("targets", "x86", "cases", *place), value))
    assert main([*command, str(part), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("depth", [400, 100_000])
def test_deep_nesting_is_no_traceback(tmp_path, depth):
    for name in "x86", "arm":
        path = save(tmp_path / name, results({name: target([case(1)])}, later="?")) / "results.json"
        path.write_text(
            path.read_text().replace('"?"', '{"a":' * depth + f'"{name}"' + "}" * depth)
        )
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "out")]) in (0, 2)


def test_the_fields_of_a_later_release_survive_a_merge(tmp_path):
    for index in 1, 2:
        later = {"same": [1, 1], f"only{index}": index}
        run = target([case(index, later=later)], selected=2, **later)
        part = results({"x86": run}, shard=[index, 2], folder=f"/copy{index}", **later)
        save(tmp_path / str(index), part | {"uncommitted": index == 2})
    assert main(["report", str(tmp_path), "--out", str(tmp_path)]) == 0
    merged = json.loads((tmp_path / "results.json").read_text())
    for level in merged, merged["targets"]["x86"]:
        assert (level["same"], level["only1"], level["only2"]) == ([1, 1], 1, 2)
    assert merged["targets"]["x86"]["cases"][1]["later"] == {"same": [1, 1], "only2": 2}
    assert (merged["folder"], merged["uncommitted"]) == ("/copy1, /copy2", True)
