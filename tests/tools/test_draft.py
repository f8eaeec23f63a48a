"""crosslane init --functions: from headers to a file that runs."""

import pytest
import yaml

from crosslane.results.findings import find_findings
from crosslane.subjects.kinds.functions import Functions
from crosslane.tools.draft.suffixes import families, needs_of_switch
from functions_support import EXAMPLE, copy_example, write_files
from support import crosslane, run_test

ROOTFS = "--engine", "rootfs"
HEADER = """
#include <stdint.h>
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define KERNEL(name, cpu) static inline void Lib##name##_##cpu
#define TWINS(name, parameters, body) KERNEL(name, C) parameters { body } \\
    KERNEL(name, Fast) parameters { body }
typedef struct { float re, im; } pair_t;
typedef enum { LOW, HIGH, LEVEL_COUNT } level_t;
struct taps { int near, far; };
extern const struct taps sharp;
struct tree;

TWINS(Half, (const uint8_t *in, uint8_t *out, int w), EACH(i, (w + 1) / 2) out[i] = in[2 * i];)
TWINS(Add, (int16_t *sums, int16_t *terms, int much), EACH(i, much) sums[i] ^= terms[i + 1];)
TWINS(Rows, (uint16_t *to, int stride, const uint8_t *from, int w, int h),
      EACH(y, h) EACH(x, w) to[y * stride / 2 + x] = from[y * w + x - 1];)
TWINS(Pick, (uint8_t *to, const uint8_t *from, level_t level, int n),
      EACH(i, n) to[i] = from[i] >> level;)
TWINS(Real, (float *to, const pair_t *from, size_t n), EACH(i, n) to[i] = from[i].re;)
TWINS(Lags, (uint8_t *to, const uint8_t *from, int pitch), EACH(i, pitch) to[i] = from[i];)
TWINS(Walk, (struct tree *root), (void)root;)
TWINS(Text, (const char *text, int *length), for (*length = 0; *text++;) ++*length;)

static inline float dot_ref(const float *a, const float *b, int n) {
    float sum = 0;
    EACH(i, n) sum += a[i] * b[i];
    return sum;
}
static inline float dot_unrolled(const float *a, const float *b, int n) {
    float sums[2] = {0};
    EACH(i, n) sums[i % 2] += a[i] * b[i];
    return sums[0] + sums[1];
}
static inline float dot_fast(const float *a, const float *b, int n) {
    return dot_ref(a, b, n) * 1.001f;
}
#if LIB_HAS_SSE2
#include <emmintrin.h>
static inline float dot_sse2(const float *a, const float *b, int n) {
    return _mm_mul_ps(_mm_set1_ps(dot_ref(a, b, n)), _mm_set_ps(a[0], b[0], a[0], 1))[0] + 0 * n;
}
#endif
float dot_neon(const float *a, const float *b, int n), dot_msa(const float *, const float *, int);
float dot_avx2(const float *a, const float *b, int n);
void alone_avx2(void);
"""


@pytest.fixture(scope="module")
def drafted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("draft")
    write_files(folder, {"lib.h": HEADER})
    done = crosslane("init", "x86-avx2", "--functions", "lib.h", *ROOTFS, cwd=folder, expect=0)
    return folder / "functions.yaml", done


@pytest.mark.xdist_group("draft")
def test_it_learns_directions_and_extents_through_macros(drafted):
    functions = yaml.safe_load(drafted[0].read_text())["functions"]
    assert {name: one["arguments"] for name, one in functions.items() if name != "dot"} == {
        "LibHalf": ["in u8 in_[w]", "out u8 out[(w + 1) / 2]", "size w 1..1100"],
        "LibAdd": ["inout i16 sums[much]", "in i16 terms[much + 1]", "size much 1..1100"],
        "LibRows": [
            "out u16 to[h][w] stride stride",
            "stride stride bytes",
            "in u8 from_[w * h] at 1",
            "size w 1..70",
            "size h 1..70",
        ],
        "LibLags": ["out u8 to[pitch]", "in u8 from_[pitch]", "size pitch 1..1100"],
        "LibPick": ["out u8 to[n]", "in u8 from_[n]", "const level {LOW, HIGH}", "size n 1..1100"],
        "LibReal": ["out f32 to[n]", "in cf32 from_[n] -1..1", "size n 1..1100"],
    }


@pytest.mark.xdist_group("draft")
def test_it_names_and_counts_each_variant_that_it_leaves_out(drafted):
    path, done = drafted
    for name in "LibWalk_Fast", "LibText_Fast", "dot_neon", "dot_msa", "dot_avx2", "alone_avx2":
        assert name in done.stderr and name in path.read_text()
    assert "# To fill in: give the fields of root" in path.read_text()
    assert done.stdout.endswith(
        "Declared 7 functions with 9 variants. Left out 2 functions and 6 variants.\n"
    )


@pytest.mark.xdist_group("draft")
def test_its_tolerance_admits_another_order_and_not_a_wrong_variant(drafted, tmp_path):
    options = "--functions", drafted[0], "-k", "not sse2"
    _, results = run_test(tmp_path, "x86-avx2", *options, expect=1)
    assert {one.kernel for one in find_findings(results)} == {"dot/dot_fast"}


def test_a_draft_of_the_example_passes_as_it_is_and_replaces_nothing(tmp_path):
    library = copy_example(tmp_path)
    draft = "init", "--functions", "include/pixels.h", *ROOTFS
    assert "functions.yaml exists" in crosslane(*draft, cwd=library, expect=2).stderr
    (library / "functions.yaml").unlink()
    crosslane(*draft, cwd=library, expect=0)
    drafted, written = (Functions.load(one).generator.file for one in (library, EXAMPLE))
    for ours, theirs in zip(drafted.functions, written.functions, strict=True):
        assert {(v.name, v.needs) for v in ours.variants} == {
            (v.name, v.needs) for v in theirs.variants
        }
    run_test(tmp_path / "out", "x86-avx2", "--functions", library, expect=0)


@pytest.mark.parametrize(
    ("reference", "variant", "needs"),
    [
        ("CopyRow_C", "CopyRow_Any_AVX2", {"avx2"}),
        ("Row_16_C", "Row_16_NEON_DotProd", {"neon", "dotprod"}),
        ("add_generic", "add_a_sse4_1", {"sse41"}),
        ("add_a_generic", "add_u_avx2_fma", {"avx2", "fma"}),
        ("add_generic", "add_neonpipeline", {"neon"}),
        ("scalar_add_u8", "rvv_add_u8", {"rvv"}),
        ("Blend", "BlendSSE2", {"sse2"}),
    ],
)
def test_names_pair_in_any_case_and_place(reference, variant, needs):
    (family,), orphans = families([reference, "Row_C", "add_bf16", variant])
    assert (family.reference, orphans) == (reference, [])
    assert [(one.symbol, one.needs) for one in family.variants] == [(variant, needs)]


def test_only_a_macro_that_turns_code_on_is_a_switch():
    macros = "LV_HAVE_SSE4_1", "LV_HAVE_GENERIC", "LIB_DISABLE_NEON", "ROW_NEON_H", "DEBUG"
    assert [*map(needs_of_switch, macros)] == [{"sse41"}, set(), None, None, None]
