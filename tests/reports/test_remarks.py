"""What a report says of the machine, and of the targets that gave no result."""

from crosslane.config.matrix import load_matrix
from crosslane.reports.results_files import report
from crosslane.reports.summary import Summary
from results_support import case, results, target
from support import ROOT, run_test


def test_a_run_on_hardware_names_its_tier_and_extensions(tmp_path, capsys):
    run = target([case(1)])
    run["environment"] |= {"qemu": None, "cpu": "Zen 4", "tier": "avx512", "extensions": ["vnni"]}
    report(results({"real": run, "emulated": target([case(1)])}), tmp_path)
    written = [(tmp_path / name).read_text() for name in ("summary.md", "index.html")]
    for text in capsys.readouterr().out, *written:
        assert "real ran the avx512 tier on Zen 4, with vnni." in text
        assert "emulated ran" not in text


def test_a_target_that_does_not_compile_still_has_its_features():
    unrun = {"grey/grey_rvv": "rvv", "grey/grey_neon": "neon"}
    broken = target([], error="no", unrun_variants={"grey/grey_neon": "neon"})
    runs = {"x86": target([case(1)], unrun_variants=unrun), "riscv": broken}
    said = [one for one in Summary(results(runs)).gaps if "no chosen target" in one]
    assert said == ["Not run, since no chosen target has neon: grey_neon."]


def test_a_pass_names_the_default_targets_that_it_left_out(tmp_path):
    chosen = "--native", "--functions", ROOT / "examples/pixels", "-k", "energy and random"
    _, done = run_test(tmp_path / "out", *chosen, expect=0)
    assert {*done["targets"], *done["left_out"]} == {*load_matrix(None).default}
    assert "Left out: riscv-vl128" in (tmp_path / "out/index.html").read_text()
