"""Faults to plant in a scratch copy of ggml, each in a kernel of its own."""

from dataclasses import dataclass

from support import edit

X86 = "src/ggml-cpu/arch/x86/quants.c"
RISCV = "src/ggml-cpu/arch/riscv/quants.c"
DRIVER = "src/ggml-cpu/ggml-cpu.c"


@dataclass(frozen=True)
class Fault:
    name: str
    target: str
    kernel: str
    symptom: str
    words: str  # of its finding
    file: str
    after: str
    old: str
    new: str

    def plant(self, ggml):
        edit(ggml / self.file, self.old, self.new, self.after)


def _at_the_start(name, target, kernel, symptom, words, file, function, statement):
    return Fault(
        name, target, kernel, symptom, words, file, f"void {function}(", "{", "{" + statement
    )


FAULTS = [
    Fault(
        "a result 0.1 % too large",
        "x86-avx2",
        "vec_dot/q5_0",
        "wrong-value",
        "",
        X86,
        "void ggml_vec_dot_q5_0_q8_0(",
        "*s = ",
        "*s = 1.001f * ",
    ),
    _at_the_start(
        "a one-byte over-read",
        "x86-avx2",
        "vec_dot/q4_1",
        "out-of-bounds-read",
        "reads 1 byte past the weights",
        X86,
        "ggml_vec_dot_q4_1_q8_1",
        "(void)((const volatile char *)vx)[n / QK4_1 * sizeof(block_q4_1)];",
    ),
    _at_the_start(
        "a block count that wraps at 64",
        "x86-avx2",
        "vec_dot/q5_K",
        "wrong-value",
        "or more blocks",
        X86,
        "ggml_vec_dot_q5_K_q8_K",
        "n = n / QK_K % 64 * QK_K;",
    ),
    Fault(
        "the 12th activation row's result in the wrong place",
        "x86-avx2",
        "mul_mat/q5_1",
        "wrong-value",
        "12 or more activation rows",
        DRIVER,
        "void ggml_compute_forward_mul_mat_one_chunk(",
        "const int64_t i1 = i11;",
        "const int64_t i1 = i11 - (type == GGML_TYPE_Q5_1 && i11 == 11);",
    ),
    _at_the_start(
        "a lost block at VLEN 128 only",
        "riscv-vl128",
        "vec_dot/q2_K",
        "wrong-value",
        "",
        RISCV,
        "ggml_vec_dot_q2_K_q8_K",
        "if (__riscv_vlenb() == 16 && n > QK_K) n -= QK_K;",
    ),
]


def _in_the_q8_0_dot(name, target, folder, old, new):
    file, after = f"src/ggml-cpu/arch/{folder}/quants.c", "void ggml_vec_dot_q8_0_q8_0("
    return Fault(name, target, "vec_dot/q8_0", "wrong-value", "", file, after, old, new)


IN_OTHER_ARCHITECTURES = {
    fault.target: fault
    for fault in (
        _in_the_q8_0_dot(
            "even lanes twice", "ppc-power10", "powerpc", "vec_mulo(q8x1", "vec_mule(q8x1"
        ),
        _in_the_q8_0_dot("a half used twice", "s390x-vxe", "s390", "v_xh, v_yh", "v_xh, v_yl"),
        _in_the_q8_0_dot(
            "a lost accumulator",
            "loong-lasx",
            "loongarch",
            "d, q, acc );",
            "d, q, (__m256)__lasx_xvldi(0) );",
        ),
        _in_the_q8_0_dot(
            "a lost second sum",
            "armv7-neon",
            "arm",
            "vaddvq_f32(sumv0) + vaddvq_f32(sumv1)",
            "vaddvq_f32(sumv0)",
        ),
    )
}

AN_AVX2_INSTRUCTION = _at_the_start(
    "an AVX2 instruction in code for AVX",
    "x86-avx",
    "vec_dot/q8_0",
    "illegal-instruction",
    "",
    X86,
    "ggml_vec_dot_q8_0_q8_0",
    '__asm__ volatile("vpabsb %ymm15, %ymm15");',
)
ONLY_WITH_AVX512 = Fault(
    "a doubled sum under an AVX-512 guard",
    "x86-avx512",
    "vec_dot/q8_0",
    "wrong-value",
    "",
    X86,
    "void ggml_vec_dot_q8_0_q8_0(",
    "*s = sumf;",
    "*s = sumf;\n#ifdef __AVX512F__\n*s = _mm512_reduce_add_ps(_mm512_set1_ps(sumf / 8));\n#endif",
)


OPS, UNARY = "src/ggml-cpu/ops.cpp", "src/ggml-cpu/unary-ops.cpp"


def _in_graphs(name, kernel, symptom, words, function, old, new, file=OPS):
    return Fault(name, "x86-avx2", kernel, symptom, words, file, f" {function}(", old, new)


# None of their operations has an oracle, except the last.
GRAPH_FAULTS = [
    _in_graphs(
        "0.01 % too much on one target",
        *("tanh/f32", "wrong-value", "unlike the portable build", "op_tanh", "return tanhf(x);"),
        "\n#ifdef __AVX2__\nif (x > 1) return 1.0001f * tanhf(x);\n#endif\nreturn tanhf(x);",
        UNARY,
    ),
    _in_graphs(
        "a row that no thread takes",
        *("roll/f32", "unwritten-output", "threads=", "ggml_compute_forward_roll_f32"),
        *("(total + params->nth) / params->nth", "total / params->nth"),
    ),
    _in_graphs(
        "the output's stride for the input",
        *("cumsum/f32", "wrong-value", "strides=", "ggml_compute_forward_cumsum_f32"),
        *("i01*nb01", "i01*nb1"),
    ),
    _in_graphs(
        "a stride in an int",
        *("sum_rows/f32", "crash", "strides=huge", "ggml_compute_forward_sum_rows_f32"),
        *("i1*nb01", "i1*(int) nb01"),
    ),
    _in_graphs(
        "an input that is read after the output is written",
        *("rms_norm_back/f32", "wrong-value", "in-place", "ggml_compute_forward_rms_norm_back_f32"),
        "dx[i00] = (dz[i00] + x[i00] * scale_x) * rrms;",
        "dx[i00] = x[i00] * scale_x; dx[i00] = (dx[i00] + dz[i00]) * rrms;",
    ),
    _in_graphs(
        "one part of the work buffer for all threads",
        *(
            "top_k/f32",
            "race",
            "the same part of the work buffer",
            "ggml_compute_forward_top_k_f32",
        ),
        *(" + (ne00 + CACHE_LINE_SIZE_F32) * ith", ""),
    ),
    _in_graphs(
        "an element that no build writes",
        *("arange/f32", "unwritten-output", "never written", "ggml_compute_forward_arange_f32"),
        *("i < steps;", "i < steps - 1;"),
    ),
    _in_graphs(
        "an assert that a Release build drops",
        *("elu/f32", "failed-assert", "x < 100", "op_elu", "return", "assert(x < 100); return"),
        UNARY,
    ),
    _in_graphs(
        "a fused step that is wrong",
        *("rms_norm_mul/f32", "wrong-value", "", "ggml_compute_forward_rms_norm_f32"),
        *("scale * w[i00]", "scale * (w[i00] + 0.001f)"),
    ),
    _in_graphs(
        "wrong in every build, which only an oracle sees",
        *("l2_norm/f32", "wrong-value", "", "ggml_compute_forward_l2_norm_f32"),
        *("1.0f/fmaxf", "1.01f/fmaxf"),
    ),
]
LOST_BARRIER = Fault(
    "no barrier after the activations are converted",
    *("x86-avx2", "mul_mat", "race", "", DRIVER, "void ggml_compute_forward_mul_mat("),
    *("ggml_barrier(params->threadpool);", ""),
)
