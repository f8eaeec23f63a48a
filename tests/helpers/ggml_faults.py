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
