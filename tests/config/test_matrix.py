import json
import subprocess
import sys
from dataclasses import replace

import pytest

from crosslane.config.matrix import KnownFailure, load_matrix
from crosslane.results.known_file import with_entries
from crosslane.support.errors import InputError
from crosslane.support.vocabulary import Condition
from support import ROOT, crosslane

BUNDLED = (ROOT / "matrix.yaml").read_text()
TARGET = "targets:\n  one: {arch: riscv64, cpu: rv64, tier: generic}\n"
BOMB = "x-0: &a0 [x, x]\n" + "".join(
    f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
MERGE_CHAIN = "x-0: &a0 {k: v}\n" + "".join(
    f"x-{n}: &a{n} {{<<: *a{n - 1}}}\n" for n in range(1, 99)
)


def load(tmp_path, content):
    path = tmp_path / "my mätrix.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return replace(load_matrix(path), path=ROOT / "matrix.yaml")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + BUNDLED,
        BUNDLED.replace("\n", "\r\n"),
        BUNDLED.replace("\n", "  # a comment\n"),
        "---\n" + BUNDLED.rstrip() + "\n...",
        BUNDLED.replace("vlen: 256", 'vlen: "256"'),
        "version: 1\n",
        "extends: bundled\ntargets:\ncompilers: {gcc: {}}\n",
    ],
    ids=["bom", "crlf", "comments", "markers", "quoted", "inherited", "extended"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, matrix, content):
    assert load(tmp_path, content) == matrix


def test_a_file_that_extends_the_bundled_one_changes_only_what_it_names(tmp_path, matrix):
    change = "  riscv-vl256: {features: [rvv], ggml: {GGML_RV_ZVFH: OFF}}\n"
    extended = load(tmp_path, f"extends: bundled\n{TARGET}{change}")
    old = matrix.targets["riscv-vl256"]
    new = replace(old, features=("rvv",), ggml={**old.ggml, "GGML_RV_ZVFH": "OFF"})
    assert extended.targets == {
        **matrix.targets,
        "riscv-vl256": new,
        "one": extended.targets["one"],
    }
    assert (extended.default, extended.compilers) == (matrix.default, matrix.compilers)
    assert load(tmp_path, "extends: bundled\ndefault: arm-neon").default == ("arm-neon",)


def test_anchors_merge_and_options_stay_text(matrix):
    wide = matrix.targets["riscv-vl512"]
    assert (wide.arch.name, wide.vlen, wide.ggml["GGML_RVV"]) == ("riscv64", 512, "ON")
    assert matrix.default == ("x86-avx2", "arm-i8mm", "riscv-vl128", "riscv-vl256")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("# nothing\n", "empty"),
        ("extends: bundeld\n", "Did you mean 'bundled'?"),
        ("extends: bundled\ntargets:\n  arm-neon:\n    vlem: 1\n", "line 4: unknown key 'vlem'"),
        ("extends: bundled\ntargets: [arm-neon]\n", "line 2: 'targets' must be a mapping"),
        ("- a\n", "must be a mapping"),
        (TARGET + TARGET, "line 3: duplicate key 'targets'"),
        (TARGET.replace("targets", "tragets"), "Did you mean 'targets'?"),
        (TARGET.replace("riscv64", "riscv"), "Did you mean 'riscv64'?"),
        (TARGET.replace("cpu: rv64, ", ""), "lacks the key 'cpu'"),
        (TARGET.replace("one", "../one"), "no usable name"),
        (TARGET + "default: [onw]", "Did you mean 'one'?"),
        (TARGET.replace("  one", "\tone"), "line 2: not valid YAML"),
        (TARGET + "---\n" + TARGET, "single document"),
        ("version: 2", "Upgrade"),
        (BOMB, "aliases expand"),
        (MERGE_CHAIN, "nested deeper"),
        ("targets: &a {one: *a}", "refers to itself"),
        ("[" * 5000, "nested deeper"),
        ("#" * 300_000, "larger than"),
        (TARGET.encode("utf-16"), "not UTF-8"),
        ("known_failures: [{target: arm-neon, kernel: a/b, symptom: hnag}]", "mean 'hang'"),
        ("known_failures: [{target: arm-neon, kernel: a/b, symptom: hang, cases: a b}]", "no case"),
        (
            "known_failures: [{target: arm-neon, kernel: a/b, symptom: hang, when: odd}]",
            "no condition",
        ),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, content)
    assert "my mätrix.yaml" in str(refusal.value)
    assert message in str(refusal.value)


def test_the_command_exits_2_and_suggests_a_target(tmp_path):
    assert "Did you mean 'riscv-vl256'?" in crosslane("test", "riscv-v256", expect=2).stderr
    assert "absent.yaml" in crosslane("list", "--matrix", tmp_path / "absent.yaml", expect=2).stderr


def test_globs_select_each_target_once(matrix):
    names = [target.name for target in matrix.select(["arm-sve*", "arm-sve128"])]
    assert names == ["arm-sve128", "arm-sve256", "arm-sve512"]


def test_every_target_has_a_nox_session(matrix):
    listing = subprocess.check_output([sys.executable, "-m", "nox", "--list", "--json"], cwd=ROOT)
    assert [session["session"] for session in json.loads(listing)] == ["test"]
    chosen = [f"test-{name}" for name in matrix.targets]
    subprocess.run([sys.executable, "-m", "nox", "--list", "-s", *chosen], cwd=ROOT, check=True)
    listed = json.loads(crosslane("list", "--json", expect=0).stdout)
    assert [target["name"] for target in listed] == list(matrix.targets)


@pytest.mark.parametrize(
    "before",
    [
        TARGET,
        TARGET.rstrip(),
        TARGET.replace("\n", "\r\n") + "# the end\r\n",
        "known_failures:  # none yet\n" + TARGET,
        "known_failures: []\n" + TARGET,
        "known_failures:\n- {target: one, kernel: a/b, symptom: hang}  # old\n\n# CPUs\n" + TARGET,
        TARGET + "known_failures:\n    - target: one\n      kernel: a/b\n      symptom: hang",
    ],
)
def test_adding_known_failures_loses_nothing(tmp_path, before):
    old = load(tmp_path, before)
    new = KnownFailure("one", "vec_dot/q4_0", "abort", (Condition.parse("blocks % 2 == 1"),))
    after = with_entries(tmp_path / "my mätrix.yaml", [new])
    assert load(tmp_path, after) == replace(old, known_failures=(*old.known_failures, new))
    assert after.count("#") == before.count("#")
