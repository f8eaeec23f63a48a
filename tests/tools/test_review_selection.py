"""A review chooses few cases, and must still fail every mutant that all the cases kill."""

import json
import subprocess

import pytest

from review_support import Repository
from support import copy_library, crosslane

pytestmark = pytest.mark.slow


def reviews_of_killed_mutants(repository, target, *arguments):
    options = "--no-other-targets", "--engine", "rootfs", "--out", repository.out / "mutants"
    crosslane("mutate", target, *arguments, *options, expect=0)
    report = json.loads((repository.out / "mutants/mutation.json").read_text())
    for mutant in report["targets"][target]["mutants"]:
        if mutant["fate"] == "killed":
            patch = ["git", "-C", repository.folder, "apply", "-p0"]
            subprocess.run(patch, input=f"{mutant['diff']}\n", text=True, check=True)
            review = repository.review("main", target, expect=None)
            assert review["verdict"] == "fail", f"{mutant['diff']}\n{mutant['case']}"
            repository.git("checkout", ".")
            yield review


@pytest.mark.parametrize("target", ["x86-avx2", "arm-i8mm", "riscv-vl128", "riscv-vl256"])
def test_in_the_library(tmp_path, target):
    native = copy_library(tmp_path / "work")
    library = Repository(tmp_path / "work", tmp_path / "out").commit()
    reviews = list(reviews_of_killed_mutants(library, target, "--kernels", native, "--count", 28))
    # The others fail for a compiler's warning, which says nothing of the choice of cases.
    caught = [review for review in reviews if review["findings"]]
    narrowed = [review for review in caught if "all cases" not in review["runs"][0]["why"]]
    print(f"{len(reviews)} killed, {len(caught)} with findings, {len(narrowed)} on some cases")
    assert len(reviews) >= 25
    assert len(narrowed) >= 20
