"""Reviews that rest on the tree's own tests, on its options, and on the probed build's checks."""

import pytest

from ggml_faults import DRIVER, LOST_BARRIER, OPS, UNARY
from review_support import Repository
from support import copy_with_tests

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("review-ggml")]

DRIVER, OPS, UNARY = (f"ggml/{file}" for file in (DRIVER, OPS, UNARY))
REPACK, SGEMM = "ggml/src/ggml-cpu/repack.cpp", "ggml/src/ggml-cpu/llamafile/sgemm.cpp"
BUILDERS, TESTS = "ggml/src/ggml.c", "tests/test-backend-ops.cpp"
VEC = "ggml/src/ggml-cpu/vec.cpp"


@pytest.fixture
def tree(llama_cpp, tmp_path):
    return Repository(copy_with_tests(llama_cpp, tmp_path), tmp_path / "out").commit()


def review(tree, chosen, *more, expect):
    return tree.review("main", "x86-avx2", "-k", chosen, *more, expect=expect)


def symptoms(result):
    return [finding["symptom"] for finding in result["findings"]]


def texts(result, lack):
    return " ".join(limit["text"] for limit in result["scope"] if limit["lack"] == lack)


def test_another_rounding_passes_and_another_output_must_be_accepted(tree):
    tree.edit(UNARY, "return tanhf(x);", "return (float) tanh((double) x);")
    result = review(tree, "tanh- or elu-", expect=0)
    assert "The base, the portable build" in texts(result, "no-oracle")
    assert "elu" not in result["runs"][0]["why"]

    tree.edit(UNARY, "(float) tanh((double) x)", "(float) tanh(1.001 * x)")
    result = review(tree, "tanh- or elu-", expect=1)
    assert symptoms(result) == ["changed-output"]
    assert result["findings"][0]["line"] == tree.line_of(UNARY, "1.001 * x")
    review(tree, "tanh- or elu-", "--accept-changed-outputs", expect=0)


def test_dropping_the_test_that_shows_a_fault_does_not_hide_it(tree):
    tree.edit(UNARY, "? x : expm1f(x)", "? x : 2 * expm1f(x)")
    tree.edit(
        TESTS,
        "if (op == GGML_UNARY_OP_XIELU)",
        "if (op == GGML_UNARY_OP_XIELU || op == GGML_UNARY_OP_ELU)",
        "make_test_cases_eval() {",
    )
    assert symptoms(review(tree, "elu- and not gelu and not relu", expect=1)) == ["changed-output"]


def test_a_graph_that_is_built_otherwise_is_held_against_the_bases_own(tree):
    for file, function in (BUILDERS, " ggml_roll("), (OPS, " ggml_compute_forward_roll_f32("):
        tensor = "result" if file == BUILDERS else "dst"
        tree.edit(file, f"_i32({tensor}, 0", f"_i32({tensor}, 4", function)
    review(tree, "roll-", expect=0)
    tree.git("checkout", OPS)
    assert symptoms(review(tree, "roll-", expect=1)) == ["changed-output"]


def test_mending_one_of_two_faults_passes_and_swapping_it_for_another_does_not(tree):
    silu, store = "ggml_vec_silu_f32(const int n", "ggml_v_silu(_mm256_loadu_ps(x + i))"
    tree.edit(VEC, "(x[i]);\n    }", "(x[i]);\n    }\n    y[0] += 1;", silu)
    tree.edit(VEC, store, f"{store} + 2.0f", silu)
    tree.commit()
    tree.edit(VEC, " + 2.0f", "", silu)
    assert not review(tree, "silu-f32", "--allow-untested", expect=0)["findings"]
    tree.edit(VEC, store, f"{store} + 3.0f", silu)
    assert symptoms(review(tree, "silu-f32", expect=1)) == ["wrong-value"]


def test_a_branch_for_large_tensors_brings_in_a_dear_graph(tree):
    wide = 'if (ne0 > 300000) { __asm__("nop"); } // wide\n    const auto [ir0'
    tree.edit(OPS, "const auto [ir0", wide, " ggml_compute_forward_cumsum_f32(")
    review(tree, "cumsum-", expect=0)
    assert tree.line(OPS, "// wide")["state"] == "run"


def test_an_assert_that_fires_for_a_legal_graph_is_a_finding(tree):
    tree.edit(UNARY, "return tanhf(x);", "assert(x < 100); return tanhf(x);")
    assert symptoms(review(tree, "tanh-", expect=1)) == ["failed-assert"]


def test_a_write_just_past_a_local_array_is_a_finding(tree):
    spill = (
        "volatile int last = 5; float own[5]; own[last] = own[0] = x;"
        '__asm__("" : : "r"(own) : "memory"); return tanhf(own[0]);'
    )
    tree.edit(UNARY, "return tanhf(x);", spill)
    assert symptoms(review(tree, "tanh-", expect=1)) == ["local-overrun"]


def test_a_removed_barrier_is_one_finding_at_its_place(tree):
    LOST_BARRIER.plant(tree.folder / "ggml")
    (finding,) = review(tree, "mul_mat- and threads", expect=1)["findings"]
    assert (finding["symptom"], finding["file"]) == ("race", DRIVER)
    assert "the work buffer" in finding["problem"]


def test_code_under_an_option_is_built_with_that_option(tree):
    tree.edit(
        DRIVER, "n_threads = omp_get_num_threads();", "n_threads = 0 + omp_get_num_threads();"
    )
    assert review(tree, "mul_mat-q4_0 and threads", expect=0)["targets"] == ["x86-avx2+GGML_OPENMP"]

    tree.git("checkout", DRIVER)
    tree.edit(DRIVER, "    #pragma omp barrier\n", "")
    (finding,) = review(tree, "mul_mat-q4_0 and threads", expect=1)["findings"]
    assert (finding["symptom"], finding["targets"]) == ("race", ["x86-avx2+GGML_OPENMP"])


def test_refusing_strides_mends_an_operation_that_ignored_them_and_narrows_any_other(tree):
    refusal = "GGML_ASSERT(ggml_is_contiguous(dst->src[0])); const ggml_tensor * src0"
    tree.edit(OPS, "const ggml_tensor * src0", refusal, " ggml_compute_forward_argsort_f32(")
    review(tree, "argsort-f32", expect=0)
    tree.edit(OPS, "const ggml_tensor * src0", refusal, " ggml_compute_forward_cumsum_f32(")
    assert "ggml refuses such strides" in review(tree, "cumsum-f32", expect=1)["headline"]


def test_declining_a_graph_that_aborted_mends_it_and_declining_a_sound_one_is_a_loss(tree):
    file, check = "ggml/src/ggml-cpu/ggml-cpu.cpp", "return ggml_is_contiguous(op->src[0])"
    tree.edit(file, check, "return true", "case GGML_OP_CONV_2D:")
    tree.commit().edit(file, "return true", check, "case GGML_OP_CONV_2D:")
    review(tree, "conv_2d-f16-graph", expect=0)
    tree.edit(file, check, f"{check} && op->ne[1] > 1", "case GGML_OP_CONV_2D:")
    assert "conv_2d/f16" in review(tree, "conv_2d-f16-graph", expect=1)["lost"]


BUILDER_FAULTS = {
    "leaky_relu": (
        " ggml_leaky_relu(",
        "result->op ",
        "((float *) result->op_params)[0] *= 2; result->op ",
    ),
    "trunc": (" ggml_trunc(", "GGML_UNARY_OP_TRUNC", "GGML_UNARY_OP_FLOOR"),
    "cumsum": (" ggml_cumsum(", "ggml_dup_tensor", "ggml_view_tensor"),
    "scale": (" ggml_scale_impl(", "{ s, b }", "{ b, s }"),
}


def test_an_edit_of_the_tests_hides_no_fault_of_a_builder(tree):
    for function, old, new in BUILDER_FAULTS.values():
        tree.edit(BUILDERS, old, new, function)
    tree.edit(BUILDERS, "GGML_ASSERT(", "GGML_ASSERT(shift1 >= 0 && ", " ggml_roll(")
    tree.edit(TESTS, "int shift1 = -2", "int shift1 = 2")
    chosen = " or ".join(f"{name}-f32-graph" for name in (*BUILDER_FAULTS, "roll"))
    result = review(tree, chosen, expect=1)
    kernels = {kernel for finding in result["findings"] for kernel in finding["kernels"]}
    assert kernels >= {f"{name}/f32" for name in BUILDER_FAULTS}
    assert "roll/f32" in result["lost"]


def test_what_ggml_leaves_open_and_a_more_exact_formula_pass(tree):
    tree.edit(
        OPS, "std::swap(dst_data[0], dst_data[1]);", "std::reverse(dst_data, dst_data + top_k);"
    )
    tree.edit(UNARY, "expf(x) - 1.0f", "expm1f(x)", " op_expm1(")
    review(tree, "top_k or expm1-", expect=0)


def test_a_renamed_function_passes_by_the_cases_of_its_callers(tree):
    for _ in range(2):
        tree.edit(OPS, "_sum_rows_f32(", "_sum_rows_floats(")
    (run,) = review(tree, "sum_rows-f32 or tanh-", expect=0)["runs"]
    assert "reached by" in run["why"] and "tanh" not in run["why"]


def test_four_bytes_past_a_block_on_the_stack_are_found(tree):
    copy = "memcpy(&out.qs[dst_offset], &elems, "
    tree.edit(REPACK, f"{copy}blck_size_interleave", f"{copy}sizeof elems", " make_block_q4_Kx8(")
    result = tree.review("main", "arm-dotprod", "-k", "mul_mat_repack-q4_K-shapes", expect=1)
    assert symptoms(result) == ["local-overrun"]


def test_columns_beside_whole_tiles_are_judged(tree):
    tree.edit(SGEMM, "if (n > n_aligned) {", "if (n > n_aligned + 3) {")
    result = tree.review("main", "ppc-power10", "-k", "mul_mat-q8_0 and llamafile", expect=1)
    assert [finding["kernel"] for finding in result["findings"]] == ["mul_mat/q8_0"]


def test_a_tighter_bound_blames_a_change_for_its_own_fault_and_not_for_an_old_one(tree):
    dot, total = "void ggml_vec_dot_f16(", "    *s = sumf;"
    in_halves = "*s = GGML_CPU_FP16_TO_FP32(GGML_CPU_FP32_TO_FP16((float) sumf));"
    tree.edit(DRIVER, "ggml_vec_dot_f16_f32,", "ggml_vec_dot_f16,", "[GGML_TYPE_F16] = {")
    tree.edit(DRIVER, "= GGML_TYPE_F32,", "= GGML_TYPE_F16,", "[GGML_TYPE_F16] = {")
    tree.edit(VEC, total, f"    sumf *= 1.002; {in_halves}", dot)
    tree.commit()
    tree.edit(VEC, in_halves, total, dot)
    chosen = "vec_dot-f16-random"
    assert not review(tree, chosen, "--allow-untested", expect=0)["findings"]
    assert "Failing as in the base" in tree.text
    tree.edit(VEC, "1.002", "1.008", dot)
    assert "wrong-value" in symptoms(review(tree, chosen, expect=1))
