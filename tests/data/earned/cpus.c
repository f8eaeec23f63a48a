#include "cpus.h"

#include <math.h>

#define EACH(n) for (size_t i = 0; i < (n); i++)
#define ADDER(name) void name(uint8_t *y, const uint8_t *a, const uint8_t *b, size_t n)
#define MAPPER(name) void name(float *y, const float *x, size_t n)
#define ASSEMBLY(name, code)                                                                       \
    __asm__(".text\n .globl " #name "\n .type " #name ", %function\n .balign 4\n" #name ":\n" code \
            "\n .size " #name ", . - " #name)

// The compiler vectorizes this, and inlines it into the next.
ADDER(add_c) {
    EACH(n) y[i] = a[i] + b[i];
}

__attribute__((flatten)) ADDER(add_switched_off) {
    add_c(y, a, b, n);
    __asm__ volatile("nop");
}

ADDER(add_scalar) {
    EACH(n)((volatile uint8_t *)y)[i] = a[i] + b[i];
}

typedef uint8_t bytes __attribute__((vector_size(16), aligned(1), may_alias));

static __attribute__((noinline)) ADDER(add_vectors) {
    size_t i = 0;
    for (; i + sizeof(bytes) <= n; i += sizeof(bytes))
        *(bytes *)(y + i) = *(const bytes *)(a + i) + *(const bytes *)(b + i);
    add_scalar(y + i, a + i, b + i, n - i);
}

ADDER(add_through_helper) {
    add_vectors(y, a, b, n);
}

ADDER(add_only_when_long) {
    (n > 280 ? add_vectors : add_scalar)(y, a, b, n);
}

ADDER(add_only_when_aligned) {
    ((uintptr_t)y % 64 ? add_scalar : add_vectors)(y, a, b, n);
}

ADDER(add_without_extension) {
    add_vectors(y, a, b, n);
}

uint32_t last_c(const uint8_t *x, int n) {
    return x[n - 1];
}

uint32_t least_c(const uint8_t *x, int n) {
    uint8_t least = UINT8_MAX;
    EACH((size_t)n) least = x[i] < least ? x[i] : least;
    return least;
}

float first_c(const float *x, size_t n) {
    return x[n - n];
}

uint32_t flip_c(uint32_t x) {
    return ~x;
}

MAPPER(inverse_c) {
    EACH(n) y[i] = 1 / x[i];
}

MAPPER(root_c) {
    EACH(n) y[i] = 1 / sqrtf(x[i]);
}

MAPPER(power_c) {
    EACH(n) y[i] = exp2f(x[i]);
}

ADDER(average_c) {
    EACH(n) y[i] = (a[i] + b[i] + 1) / 2;
}

float sum_c(const float *x, size_t n) {
    float sum = 0;
    EACH(n) sum += x[i];
    return sum;
}

#if defined(__x86_64__)
#include <immintrin.h>

ADDER(add_narrow) {
    size_t i = 0;
    for (; i + 16 <= n; i += 16)
        _mm_storeu_si128((void *)(y + i), _mm_add_epi8(_mm_loadu_si128((const void *)(a + i)),
                                                       _mm_loadu_si128((const void *)(b + i))));
    add_scalar(y + i, a + i, b + i, n - i);
}

ADDER(add_by_lesser) {
    add_narrow(y, a, b, n);
}

ASSEMBLY(last_extends, "movslq %esi, %rsi\n movzbl -1(%rdi, %rsi), %eax\n ret");
ASSEMBLY(last_upper_half, "movzbl -1(%rdi, %rsi), %eax\n ret");
ASSEMBLY(last_unset_register,
         "movslq %esi, %rsi\n mov -1(%rdi, %rsi), %r9b\n mov %r9d, %eax\n ret");
ASSEMBLY(last_unset_vector,
         "movslq %esi, %rsi\n pinsrb $0, -1(%rdi, %rsi), %xmm3\n movd %xmm3, %eax\n ret");
ASSEMBLY(last_without_emms, "movslq %esi, %rsi\n movzbl -1(%rdi, %rsi), %eax\n"
                            "movd %eax, %mm0\n movd %mm0, %eax\n ret");
ASSEMBLY(flip_over_caller, "movq $0, 16(%rsp)\n mov %edi, %eax\n not %eax\n ret");
ASSEMBLY(flip_below_stack, "mov %edi, -132(%rsp)\n mov -132(%rsp), %eax\n not %eax\n ret");
ASSEMBLY(flip_in_red_zone, "mov %edi, -128(%rsp)\n mov -128(%rsp), %eax\n not %eax\n ret");
ASSEMBLY(flip_right, "mov %rdi, %rax\n not %rax\n ret"); // the upper half is the callee's to spoil

#define ESTIMATES(name, wide, narrow, refined)                                                     \
    MAPPER(name) {                                                                                 \
        size_t i = 0;                                                                              \
        for (; i + 8 <= n; i += 8) {                                                               \
            __m256 v = _mm256_loadu_ps(x + i), r = wide(v);                                        \
            _mm256_storeu_ps(y + i, refined);                                                      \
        }                                                                                          \
        for (; i < n; i++) {                                                                       \
            float v = x[i], r = _mm_cvtss_f32(narrow(_mm_load_ss(x + i)));                         \
            y[i] = refined;                                                                        \
        }                                                                                          \
    }
ESTIMATES(inverse_rough, _mm256_rcp_ps, _mm_rcp_ss, r + 0 * v)
ESTIMATES(inverse_refined, _mm256_rcp_ps, _mm_rcp_ss, r * (2 - v * r))
ESTIMATES(root_rough, _mm256_rsqrt_ps, _mm_rsqrt_ss, r + 0 * v)
ESTIMATES(root_refined, _mm256_rsqrt_ps, _mm_rsqrt_ss, r * (1.5f - 0.5f * v * r * r))

#elif defined(__aarch64__)
#define LAST "sxtw x1, w1\n add x0, x0, x1\n ldurb w0, [x0, -1]\n"
ASSEMBLY(last_extends, "str x30, [sp, -16]!\n" LAST "ldr x30, [sp], 16\n ret");
ASSEMBLY(last_upper_half, "add x0, x0, x1\n ldurb w0, [x0, -1]\n ret");
ASSEMBLY(last_misaligns_stack, "str x30, [sp, -8]!\n" LAST "ldr x30, [sp], 8\n ret");
ASSEMBLY(last_moves_stack_only, "sub sp, sp, 8\n" LAST "add sp, sp, 8\n ret");
ASSEMBLY(last_unset_register, LAST "bfi w5, w0, 0, 8\n mov w0, w5\n ret");
ASSEMBLY(last_unset_vector, LAST "mov v3.b[8], w0\n mov w0, v3.s[2]\n ret");
ASSEMBLY(flip_over_caller, "str xzr, [sp]\n mvn x0, x0\n ret");
ASSEMBLY(flip_below_stack, "str x0, [sp, -16]\n ldr x0, [sp, -16]\n mvn x0, x0\n ret");
ASSEMBLY(flip_right, "mvn x0, x0\n ret");

#elif defined(__riscv)
#include <riscv_vector.h>

ASSEMBLY(flip_over_caller, "sd zero, 8(sp)\n not a0, a0\n ret");
ASSEMBLY(flip_below_stack, "sd a0, -8(sp)\n ld a0, -8(sp)\n not a0, a0\n ret");
ASSEMBLY(first_boxed, "lw t0, (a0)\n fmv.w.x fa0, t0\n ret");
ASSEMBLY(first_unboxed, "lwu t0, (a0)\n fmv.d.x fa0, t0\n ret");
ASSEMBLY(flip_right, "not a0, a0\n ret");
ASSEMBLY(flip_badly_extended, "not a0, a0\n slli a0, a0, 32\n srli a0, a0, 32\n ret");
ASSEMBLY(last_unset_register,
         "add a0, a0, a1\n lbu a0, -1(a0)\n or a0, a0, a6\n sext.w a0, a0\n ret");

#define AVERAGE                                                                                    \
    "1: vsetvli t0, a3, e8, m1, ta, ma\n vle8.v v1, (a1)\n vle8.v v2, (a2)\n"                      \
    "vaaddu.vv v1, v1, v2\n vse8.v v1, (a0)\n add a0, a0, t0\n add a1, a1, t0\n add a2, a2, t0\n"  \
    "sub a3, a3, t0\n bnez a3, 1b\n ret"
ASSEMBLY(average_sets_vxrm, "csrwi vxrm, 0\n" AVERAGE);
ASSEMBLY(average_keeps_vxrm, AVERAGE);

ADDER(add_vl_is_maximum) {
    for (size_t i = 0; i < n; i += __riscv_vsetvlmax_e8m1()) {
        size_t vl = __riscv_vsetvl_e8m1(n - i);
        vuint8m1_t first = __riscv_vle8_v_u8m1(a + i, vl), second = __riscv_vle8_v_u8m1(b + i, vl);
        __riscv_vse8(y + i, __riscv_vadd(first, second, vl), vl);
    }
}

#define ADDS_WHAT_LOADED(name, advance)                                                            \
    ADDER(name) {                                                                                  \
        for (size_t i = 0, wanted, vl; i < n; i += advance) {                                      \
            wanted = __riscv_vsetvl_e8m1(n - i);                                                   \
            vuint8m1_t first = __riscv_vle8ff_v_u8m1(a + i, &vl, wanted);                          \
            __riscv_vse8(y + i, __riscv_vadd(first, __riscv_vle8_v_u8m1(b + i, vl), vl), vl);      \
        }                                                                                          \
    }
ADDS_WHAT_LOADED(add_minds_short_load, vl)
ADDS_WHAT_LOADED(add_trusts_whole_load, wanted)

// The least of the bytes, if the lanes after them are all ones.
ASSEMBLY(least_trusts_tail,
         "vsetivli zero, 16, e8, m1, ta, ma\n vmv.v.i v1, 0\n vsetvli zero, a1, e8, m1, ta, ma\n"
         "vle8.v v1, (a0)\n vsetivli zero, 16, e8, m1, ta, ma\n vredminu.vs v1, v1, v1\n"
         "vmv.x.s a0, v1\n andi a0, a0, 255\n ret");

#define SUM(name, reduce)                                                                          \
    float name(const float *x, size_t n) {                                                         \
        vfloat32m1_t sum = __riscv_vfmv_s_f_f32m1(0, 1);                                           \
        for (size_t i = 0, vl; i < n; i += vl) {                                                   \
            vl = __riscv_vsetvl_e32m4(n - i);                                                      \
            sum = reduce(__riscv_vle32_v_f32m4(x + i, vl), sum, vl);                               \
        }                                                                                          \
        return __riscv_vfmv_f(sum);                                                                \
    }
SUM(sum_ordered, __riscv_vfredosum)
SUM(sum_unordered, __riscv_vfredusum)

float sum_masked_and_widened(const float *x, size_t n) {
    vfloat64m1_t sum = __riscv_vfmv_s_f_f64m1(0, 1);
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m2(n - i);
        vfloat32m2_t terms = __riscv_vle32_v_f32m2(x + i, vl);
        vbool16_t is_large = __riscv_vmfgt(terms, 0.5f, vl);
        sum = __riscv_vfwredusum(is_large, terms, sum, vl);
        sum = __riscv_vfwredusum(__riscv_vmnot(is_large, vl), terms, sum, vl);
    }
    return __riscv_vfmv_f(sum);
}

#elif defined(__powerpc64__)
#include <altivec.h>

ASSEMBLY(flip_over_caller, "std 3, 96(1)\n not 3, 3\n clrldi 3, 3, 32\n blr");
ASSEMBLY(flip_right, "not 3, 3\n clrldi 3, 3, 32\n blr");
ASSEMBLY(flip_badly_extended, "not 3, 3\n blr");

#define ESTIMATES(name, estimate, refined)                                                         \
    MAPPER(name) {                                                                                 \
        for (size_t i = 0; i < n; i += 4) {                                                        \
            vector float v = vec_splats(1.0f);                                                     \
            for (size_t lane = 0; lane < 4 && i + lane < n; lane++)                                \
                v[lane] = x[i + lane];                                                             \
            vector float r = estimate(v);                                                          \
            r = refined;                                                                           \
            for (size_t lane = 0; lane < 4 && i + lane < n; lane++)                                \
                y[i + lane] = r[lane];                                                             \
        }                                                                                          \
    }
ESTIMATES(inverse_rough, vec_re, r)
ESTIMATES(inverse_refined, vec_re, r * (2 - v * r))
ESTIMATES(root_rough, vec_rsqrte, r)
ESTIMATES(root_refined, vec_rsqrte, r * (1.5f - 0.5f * v * r * r))
ESTIMATES(power_rough, vec_expte, r)

#elif defined(__s390x__)
ASSEMBLY(flip_over_caller, "stg %r2, 160(%r15)\n xilf %r2, 0xffffffff\n br %r14");
ASSEMBLY(flip_right, "xilf %r2, 0xffffffff\n br %r14");
ASSEMBLY(flip_badly_extended, "xilf %r2, 0xffffffff\n lgfr %r2, %r2\n br %r14");

#elif defined(__loongarch__)
ASSEMBLY(flip_over_caller, "st.d $zero, $sp, 0\n nor $a0, $a0, $zero\n ret");
ASSEMBLY(flip_right, "nor $a0, $a0, $zero\n ret");
ASSEMBLY(flip_badly_extended, "nor $a0, $a0, $zero\n bstrpick.d $a0, $a0, 31, 0\n ret");
#endif
