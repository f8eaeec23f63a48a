"""A survey: what share of wrong variants does `crosslane test --functions` catch?

Run it with -s to see the share and what gets through. CROSSLANE_SURVEY_SEED draws other variants.
"""

import os
from collections import Counter

import pytest

from support import crosslane, failed_cases, run_test
from survey.library import TARGETS, generate, write_library, write_proofs

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("survey")]
SEED = int(os.environ.get("CROSSLANE_SURVEY_SEED", "0"))
VARIANTS = {target.name: generate(target, SEED) for target in TARGETS}
EVERY = {symbol: one for variants in VARIANTS.values() for symbol, one in variants.items()}
WRONG = {symbol: one for symbol, one in EVERY.items() if one.kind != "control"}
FLOOR = 0.84  # raise it when the share rises
each_target = pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)


@each_target
def test_an_input_proves_each_variant_wrong_without_the_runner(target, tmp_path):
    variants = VARIANTS[target.name]
    program = write_proofs(tmp_path / "proofs.c", target, variants)
    done = crosslane("run", "--engine", "rootfs", target.name, "--", program, expect=0)
    assert dict(line.split() for line in done.stdout.splitlines()) == {
        symbol: "wrong" if symbol in WRONG else "right" for symbol in variants
    }


@each_target
def test_the_controls_pass(target, tmp_path):
    controls = {s: one for s, one in VARIANTS[target.name].items() if s not in WRONG}
    file = write_library(tmp_path / "library", target, controls)
    _, results = run_test(tmp_path / "out", target.name, "--functions", file, expect=0)
    assert {case["type"] for case in results["targets"][target.name]["cases"]} == {*controls}


def test_most_wrong_variants_are_caught(tmp_path):
    caught = set()
    for target in TARGETS:
        wrong = {s: one for s, one in VARIANTS[target.name].items() if s in WRONG}
        file = write_library(tmp_path / target.name, target, wrong)
        _, results = run_test(file.parent / "out", target.name, "--functions", file, expect=1)
        caught |= {case["type"] for case in failed_cases(results, target.name)}
    assert caught <= {*WRONG}, "a reference was blamed"

    print(f"\nCaught {len(caught)} of {len(WRONG)}: {len(caught) / len(WRONG):.1%}")
    for kind, count in Counter(one.kind for one in WRONG.values()).items():
        print(f"  {kind}: {sum(WRONG[symbol].kind == kind for symbol in caught)} of {count}")
    print("These get through:")
    for symbol in sorted(WRONG.keys() - caught, key=lambda s: (WRONG[s].kind, WRONG[s].trigger, s)):
        one = WRONG[symbol]
        print(f"  {one.kind}, {one.trigger}: {one.effect} ({symbol})")
    assert len(WRONG) >= 300
    assert len(caught) >= FLOOR * len(WRONG)
