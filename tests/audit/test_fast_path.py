"""`crosslane test` proves that the tuned kernels ran their target's instructions."""

import json

from cost_support import f16_dot, library_with
from support import crosslane, failed_cases, run_test


def fallbacks(results, target):
    cases = failed_cases(results, target)
    assert {case["failure"]["symptom"] for case in cases} == {"scalar-fallback"}
    return {case["id"]: case["failure"]["detail"] for case in cases}


def test_each_kernel_of_the_default_targets_takes_its_fast_path(tmp_path):
    done, results = run_test(tmp_path, "-k", "fast-path", expect=0)
    paths = {
        name: {case["id"]: case["executed"]["path"] for case in run["cases"]}
        for name, run in results["targets"].items()
    }
    assert set(paths["x86-avx2"].values()) == {"256-bit"}
    assert set(paths["riscv-vl256"].values()) == {"vector"}
    assert paths["arm-i8mm"]["mul_mat_repack-q6_K-fast-path[k=256,m=32,n=8]"] == "smmla"
    assert paths["arm-i8mm"]["vec_dot-q6_K-fast-path[k=2048]"] == "sdot"
    count = len(paths["x86-avx2"])
    assert count >= 39 and f"{count}/{count} on riscv-vl128" in done.stdout


def test_a_disabled_vector_path_fails_and_its_rerun_command_does_too(tmp_path):
    library = f16_dot(tmp_path, groups=4, vector_path=False)
    case = "vec_dot-f16-fast-path[k=2048]"
    done, results = run_test(tmp_path, "x86-avx2", "--kernels", library, "-k", case, expect=1)
    assert fallbacks(results, "x86-avx2")[case].startswith("planted_dot left the fast path")
    assert "vec_dot/f16: scalar-fallback" in done.stdout and f"-k '{case}'" in done.stdout


def test_a_slot_left_to_the_portable_kernel_fails_in_shards_too(tmp_path):
    library = library_with(
        tmp_path, "rvv", "CL_INSTALL(kernels->dot[CL_Q5_K], cl_dot_q5_K_generic);"
    )
    arguments = "riscv-vl256", "--kernels", library, "-k", "fast-path and vec_dot and _K"
    for shard in 1, 2:
        run_test(tmp_path / str(shard), *arguments, "--shard", f"{shard}/2", expect=None)
    crosslane("report", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "all", expect=1)
    results = json.loads((tmp_path / "all/results.json").read_text())
    assert fallbacks(results, "riscv-vl256") == {
        "vec_dot-q5_K-fast-path[k=2048]": "the rvv tier ran the portable cl_dot_q5_K_generic"
    }


def test_an_i8mm_gemm_without_smmla_fails(tmp_path):
    library = library_with(tmp_path, "i8mm", "cl_install_dotprod(kernels);")
    arguments = "arm-i8mm", "--kernels", library, "-k", "fast-path and q6_K", "--verbose"
    _, results = run_test(tmp_path, *arguments, expect=1)
    ((case, detail),) = fallbacks(results, "arm-i8mm").items()
    assert case.endswith("n=8]") and ": 0 of its" in detail and "smmla" in detail


def test_a_ggml_tree_gets_a_table_and_passes(tmp_path, llama_cpp):
    arguments = "riscv-vl256", "--ggml", llama_cpp, "-k", "fast-path and q6_K", "--verbose"
    done, _ = run_test(tmp_path, *arguments, expect=0)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["vec_dot", "q6_K", "vector"] in rows and ["dequantize", "q6_K", "scalar"] in rows
    assert "| dequantize | q6_K | scalar |" in (tmp_path / "summary.md").read_text()
