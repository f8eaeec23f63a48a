"""ggml's KleidiAI backend: which KleidiAI a build gets, and its kernels with SME2 and without."""

import gzip
import hashlib
import uuid

import pytest

from crosslane.reports.summary import Summary
from crosslane.results.findings import find_findings
from crosslane.subjects import kleidiai
from crosslane.support.errors import Status
from crosslane.support.files import tar_of
from crosslane.toolchain.engines.additions import Added
from results_support import results, shaped, target
from review_support import Repository
from support import copy_ggml, crosslane, edit, failed_cases, run_test

SME2 = "arm-sme2"
SCRIPT, DRIVER, KERNELS = (
    f"ggml/src/ggml-cpu/{name}"
    for name in ("CMakeLists.txt", "kleidiai/kleidiai.cpp", "kleidiai/kernels.cpp")
)


def tree(tag, checksum, home="https://github.com/ARM-software/kleidiai", calls=b"kai_a"):
    script = f"""
        set(KLEIDIAI_COMMIT_TAG "{tag}")
        set(KLEIDIAI_DOWNLOAD_URL "{home}/releases/${{KLEIDIAI_COMMIT_TAG}}.tar.gz")
        set(KLEIDIAI_RELEASE_ARCHIVE_MD5  "{checksum}")"""
    return {SCRIPT: script.encode(), KERNELS: calls}


@pytest.fixture
def checksum(engine, tmp_path, monkeypatch):
    """Of version 7.0.0, on a mirror of ours. Debian seems to have 9.0.0."""
    archive = gzip.compress(tar_of({"kleidiai-7/kai/a.c": uuid.uuid4().bytes}))
    (tmp_path / "releases").mkdir()
    (tmp_path / "releases/v7.0.0.tar.gz").write_bytes(archive)
    monkeypatch.setenv(kleidiai.MIRROR, tmp_path.as_uri())
    monkeypatch.setattr(engine, "is_fetched", lambda _: False)
    monkeypatch.setattr(engine, "addition", lambda _: Added("/debian", "9.0.0-1"))
    yield (made := hashlib.md5(archive).hexdigest())
    engine.check(["rm", "-rf", str(engine.work / "kleidiai" / made)])
    kleidiai._options.cache_clear()


def test_the_pinned_source_is_taken_where_it_can_be_had(engine, checksum):
    options = kleidiai.options(engine, tree("v7.0.0", checksum))
    assert "SUBSTITUTE" not in options
    assert engine.run(["test", "-f", f"{options['KLEIDIAI_SOURCE']}/kai/a.c"]).status == 0


@pytest.mark.parametrize("fault", ["missing", "other checksum", "other host", "path out of home"])
def test_else_debians_is_taken_and_named(engine, checksum, tmp_path, fault):
    home = f"https://github.com/ARM-software/kleidiai/../{tmp_path.name}"
    files = {
        "missing": tree("v7.0.1", checksum),
        "other checksum": tree("v7.0.0", "0" * 32),
        "other host": tree("v7.0.0", checksum, tmp_path.as_uri()),
        "path out of home": tree("v7.0.0", checksum, home),
    }
    options = kleidiai.options(engine, files[fault])
    assert options["KLEIDIAI_SOURCE"] == "/debian"
    assert "Debian's KleidiAI 9.0.0 in place of the pinned 7.0." in options["SUBSTITUTE"]


def test_what_only_the_pinned_version_could_show_is_untried(engine, checksum):
    old, had = tree("v6.0.0", "6" * 32), tree("v7.0.0", checksum)
    assert kleidiai.untried(engine, old, old) == kleidiai.untried(engine, old, had) == ""
    assert "pins KleidiAI 6.0.0" in kleidiai.untried(engine, had, old)
    assert "former archive" in kleidiai.untried(engine, had, tree("v7.0.1", checksum))
    assert "calls more" in kleidiai.untried(engine, old, old | {KERNELS: b"kai_a kai_b"})


@pytest.mark.parametrize(
    ("op", "options", "status"),
    [
        ("mul_mat_kleidiai", {"SUBSTITUTE": "another"}, Status.INCOMPLETE),
        ("mul_mat_kleidiai", {}, Status.FAILED),
        ("vec_dot", {"SUBSTITUTE": "another"}, Status.FAILED),
    ],
)
def test_a_failure_that_another_version_may_cause_is_incomplete(op, options, status):
    run = target([shaped("shapes", True, op)])
    run["environment"]["options"] = options
    assert Summary(results({SME2: run})).status is status


@pytest.mark.slow
def test_the_tree_has_its_documented_faults_and_bundles_them(llama_cpp, tmp_path):
    chosen = "-k", "kleidiai or mul_mat-f16"
    _, done = run_test(tmp_path, SME2, "--ggml", llama_cpp, *chosen, expect=1)
    batches, found = sorted(find_findings(done), key=lambda one: one.kernel)
    assert (batches.kernel, batches.symptom) == ("mul_mat/f16", "unwritten-output")
    assert (found.kernel, found.smallest[1]["shape"]["strided"]) == ("mul_mat_kleidiai/q4_0", 1)
    assert found.code["file"] == DRIVER
    command = "repro", tmp_path / found.failure["bundle"], "--engine", "rootfs"
    assert "wrong" in crosslane(*command, expect=1).stdout


@pytest.mark.slow
def test_a_fault_at_one_streaming_vector_length_is_found(llama_cpp, tmp_path):
    ggml = copy_ggml(llama_cpp, tmp_path)
    right = "const size_t dst_stride = dst->nb[1];"
    wrong = 'size_t bytes; asm("rdsvl %0, #1" : "=r"(bytes)); '
    wrong += "const size_t dst_stride = bytes == 16 ? 0 : dst->nb[1];"
    edit(tmp_path / DRIVER, right, wrong, after="bool compute_forward_qx")
    edit(tmp_path / DRIVER, "(int)detected_smcus : 1", "(int)detected_smcus : 0")  # as older trees
    chosen = "-k", "kleidiai-q8_0 or kleidiai-f32"
    _, done = run_test(tmp_path / "out", SME2, "--ggml", ggml, *chosen, expect=1)
    assert {case["shape"]["guard"] for case in failed_cases(done, SME2)} == {"start", "misaligned"}
    only_with_sme = (one for one in done["targets"][SME2]["cases"] if one["type"] == "f32")
    assert {"exact", "within"} & {one["verdict"] for one in only_with_sme}


@pytest.mark.slow
def test_a_review_reaches_the_kernels_for_i8mm_and_gives_each_verdict(llama_cpp, tmp_path):
    copy_ggml(llama_cpp, tmp_path / "work")
    work = Repository(tmp_path / "work", tmp_path / "out").commit()
    right, function = "dst_stride = dst->nb[1];", "bool compute_forward_qx"
    work.edit(DRIVER, right, "dst_stride = ggml_cpu_has_sme() ? dst->nb[1] : nb1;", after=function)
    assert "arm-i8mm+GGML_CPU_KLEIDIAI" in work.review("main", expect=0)["targets"]
    work.edit(DRIVER, "dst->nb[1] : nb1;", "dst->nb[1] : nb0;", after=function)
    assert work.review("main", expect=1)["findings"][0]["file"] == DRIVER
    work.git("checkout", ".")
    work.edit(SCRIPT, '"v1.32.0"', '"v1.33.0"')
    work.review("main", expect=4)
    assert "pins KleidiAI 1.33.0" in work.text
