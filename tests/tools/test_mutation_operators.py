"""The operators, on small functions that pass through the same parser as a subject's."""

import pytest

from crosslane.tools.mutation.mutant import MutationKind
from crosslane.tools.mutation.operators import mutants_of
from crosslane.tools.mutation.pruning import prunable, pruned
from crosslane.tools.mutation.syntax import Compilation

MACROS = """#define INLINE static inline
#define JOIN(a, b) a##b
#define SIZED(name, bytes) JOIN(name, bytes)
#define KEEP(value) __asm__ volatile("" : : "w"(value))
"""


def mutated(statement, *, vlen=256, same_bits=True):
    """Each mutant of the statement, with its kind."""
    source = f"{MACROS}INLINE void f(void) {{\n{statement}\n}}\n".encode()
    compilation = Compilation.parse(b'# 1 "/src/k.c"\n' + source, "/src", is_cpp=False)
    (function,) = compilation.functions("k.c", source)
    mutants = mutants_of("k.c", function, compilation, vlen=vlen, same_bits=same_bits)
    return {(one.kind, one.applied_to(source).decode().split("\n")[5]) for one in mutants}


EXAMPLES = [
    (MutationKind.BOUND, "while (i < n) g();", "while (i <= n) g();"),
    (MutationKind.BOUND, "while (i < n) g();", "while (i < n - 1) g();"),
    (MutationKind.BOUND, "rest = n % 8;", "rest = n % 7;"),
    (MutationKind.SHIFT, "y = _mm256_srli_epi16(x, 4);", "y = _mm256_srli_epi16(x, 3);"),
    (MutationKind.MASK, "y = vandq_u8(x, vdupq_n_u8(15));", "y = vandq_u8(x, vdupq_n_u8(7));"),
    (MutationKind.LANE, "y = vgetq_lane_s32(x, 0);", "y = vgetq_lane_s32(x, 1);"),
    (MutationKind.LANE, "y = x[j];", "y = x[0];"),
    (MutationKind.LANE, "int q_08, q_09; y = q_08;", "int q_08, q_09; y = q_09;"),
    (MutationKind.OFFSET, "for (; n; n--, p += 8) g();", "for (; n; n--, (void)0) g();"),
    (MutationKind.HALF, "int q_low, q_high; y = q_high;", "int q_low, q_high; y = q_low;"),
    (MutationKind.TERM, "y = load(p + 8 * i);", "y = load(p + i);"),
    (
        MutationKind.TERM,
        "#define ADD(i) s##i = s##i * d + t##i;",
        "#define ADD(i) s##i = s##i * d;",
    ),
    (MutationKind.OFFSET, "y = load(p + 32);", "y = load(p + 31);"),
    (MutationKind.SIGNEDNESS, "y = _mm256_cvtepi8_epi16(x);", "y = _mm256_cvtepu8_epi16(x);"),
    (MutationKind.SIGNEDNESS, "const int8_t s = p[i];", "const uint8_t s = p[i];"),
    (MutationKind.HALF, "y = vget_high_s8(x);", "y = vget_low_s8(x);"),
    (MutationKind.OPERANDS, "y = _mm256_maddubs_epi16(a, b);", "y = _mm256_maddubs_epi16(b, a);"),
    (MutationKind.TERM, "y = c * vaddq_f32(a + d, b);", "y = c * (a + d);"),
    (MutationKind.ACCUMULATOR, "s = _mm256_add_epi32(s, p);", "s = _mm256_add_epi16(s, p);"),
    (MutationKind.ACCUMULATOR, "int s = 0; s += p;", "int16_t s = 0; s += p;"),
    (MutationKind.ROUNDING, "y = vcvtnq_s32_f32(x);", "y = vcvtaq_s32_f32(x);"),
    (MutationKind.POLICY, "s = __riscv_vfadd_tu(s, a, b, vl);", "s = __riscv_vfadd(a, b, vl);"),
    (
        MutationKind.POLICY,
        "s = __riscv_vfmacc_tu(s, a, b, vl);",
        "s = __riscv_vfmacc(s, a, b, vl);",
    ),
    (MutationKind.VECTOR_LENGTH, "vl = __riscv_vsetvl_e32m4(n);", "vl = 16;"),
]


@pytest.mark.parametrize(("kind", "before", "after"), EXAMPLES)
def test_a_kernel_authors_mistake_is_made(kind, before, after):
    assert (kind, after) in mutated(before)


def test_every_kind_has_an_example():
    assert {kind for kind, _, _ in EXAMPLES} == set(MutationKind)


@pytest.mark.parametrize(
    "statement",
    [
        'puts("a + 1 < 2"); // i < n + 1',
        "GGML_ASSERT(n % 32 == 0);",
        "_mm_prefetch(p + 64, 3);",
        "float room[8 + 1];",
        "y = SIZED(load, 32)(p);",
        "KEEP(sums[0]);",
        "int low = f(); int high = low;",
        "for (; n; n--) g();",
    ],
)
def test_what_cannot_change_a_result_or_cannot_compile_is_left_alone(statement):
    assert not mutated(statement)


def test_a_bound_is_not_moved_to_where_a_count_of_whole_blocks_cannot_land():
    loop = "for (; n > 0; n -= {}) g();"
    assert (MutationKind.BOUND, "for (; n > 0 + 1; n -= step) g();") in mutated(loop.format("step"))
    assert mutated(loop.format("QK_K")) == {(MutationKind.BOUND, "for (; n >= 0; n -= QK_K) g();")}


def test_that_holds_outside_the_loop_unless_the_counter_also_takes_single_steps():
    moved = "for (; m; n -= QK_K) g(); if (n > 0 + 1) {}"
    for more, is_made in ("g();", False), ("n--;", True):
        made = mutated(moved.format(more).replace(" + 1", ""))
        assert ((MutationKind.BOUND, moved.format(more)) in made) == is_made


def test_a_macro_of_several_lines_is_mutated_and_its_use_starts_no_function():
    definition = b"#define STEP(i) \\\n    a ## i = b[i] \\\n        - c;\n"
    source = (
        b"void f(void) {\n"
        + definition
        + b"    STEP(0)\n    if (x) {\n        y = z >> n;\n    }\n}\n"
    )
    preprocessed = source.replace(definition, b"#define STEP(i) a ## i = b[i] - c;\n\n\n")
    compilation = Compilation.parse(b'# 1 "/src/k.c"\n' + preprocessed, "/src", is_cpp=False)
    (function,) = compilation.functions("k.c", source)
    mutants = mutants_of("k.c", function, compilation, vlen=128, same_bits=True)
    made = {mutant.applied_to(source) for mutant in mutants}
    assert {source.replace(b"b[i]", b"b[0]"), source.replace(b">>", b"<<")} <= made


def test_a_variable_named_like_the_member_that_it_reads_is_no_accumulator():
    assert not mutated("const float d = widen(w->d), m = widen(x.d);")


def test_operands_that_commute_are_not_swapped():
    assert MutationKind.OPERANDS not in {
        kind for kind, _ in mutated("y = _mm256_add_ps(a, b) * c;")
    }


def test_the_fixed_length_is_never_the_targets_own():
    assert (MutationKind.VECTOR_LENGTH, "vl = 8;") in mutated(
        "vl = __riscv_vsetvlmax_e32m1();", vlen=128
    )


def test_unfusing_is_a_fault_only_where_the_same_bits_are_promised():
    unfused = MutationKind.ROUNDING, "y = (a * b + c);"
    assert unfused in mutated("y = fmaf(a, b, c);")
    assert unfused not in mutated("y = fmaf(a, b, c);", same_bits=False)


def test_a_branch_that_the_preprocessor_drops_has_no_mutants():
    source = b"int f(int x) {\n#if A\n    return x >> 1;\n#else\n    return x >> 2;\n#endif\n}\n"
    preprocessed = b'# 1 "/src/./k.c"\nint f(int x) {\n\n\n\n    return x >> 2;\n\n}\n'
    compilation = Compilation.parse(preprocessed, "/src", is_cpp=False)
    (function,) = compilation.functions("k.c", source)
    mutants = mutants_of("k.c", function, compilation, vlen=128, same_bits=True)
    assert {mutant.line_in(source) for mutant in mutants} == {5}


def test_an_indented_marker_keeps_the_lines_in_step():
    preprocessed = b'# 1 "/src/a.c"\nint a;\n    # 40 "/src/a.c"\n    int b;\n'
    assert Compilation.parse(preprocessed, "/src", is_cpp=False).lines == {"a.c": {1, 40}}


def test_pruning_spares_the_edited_function_and_static_ones():
    source = b"void a() { }\nstatic void b() { }\nvoid c() { x = 1; }\nvoid d() { }\n"
    compilation = Compilation({"a.cpp": {1, 2, 3, 4}}, {}, {}, is_cpp=True)
    starts, edited = prunable(compilation, "a.cpp", source), source.replace(b"1", b"1 + 1")
    expected = b"inline " + edited.replace(b"void d", b"inline void d")
    assert pruned(source, edited, starts, {"c"}) == expected
