// xl_call_kernel, as kernel.h describes it. The kernel's address comes in r11.
#include "kernel.h"

__asm__(".pushsection .text\n"
        ".set INTEGERS, 80\n .set FLOATS, 144\n .set RECORD, 272\n"
        ".set BEFORE, RECORD + 8\n .set AFTER, BEFORE + 72\n .set FRAME, AFTER + 72\n"

        ".macro store_each at, registers:vararg\n .set place, \\at\n"
        ".irp r, \\registers\n mov %\\r, place(%rsp)\n .set place, place + 8\n .endr\n .endm\n"
        ".macro load_each base, at, registers:vararg\n .set place, \\at\n"
        ".irp r, \\registers\n mov place(%\\base), %\\r\n .set place, place + 8\n .endr\n .endm\n"
        ".macro store_kept at\n"
        "store_each \\at, rbx, rbp, r12, r13, r14, r15\n"
        "pushfq\n pop %r10\n mov %r10, \\at + 48(%rsp)\n"
        "stmxcsr \\at + 56(%rsp)\n fnstcw \\at + 64(%rsp)\n"
        ".endm\n"

        XL_FUNCTION("xl_call_kernel") //
        ".cfi_startproc\n"
        "cmpb $0, xl_checks_kernels(%rip)\n jne 1f\n jmp *%r11\n"
        "1: sub $FRAME, %rsp\n .cfi_def_cfa_offset FRAME + 8\n"
        "mov %r11, RECORD(%rsp)\n store_kept BEFORE\n"
        ".set place, BEFORE - FRAME - 8\n"
        ".irp r, rbx, rbp, r12, r13, r14, r15\n"
        ".cfi_offset %\\r, place\n .set place, place + 8\n .endr\n"
        "store_each INTEGERS, rdi, rsi, rdx, rcx, r8, r9\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups %xmm\\n, FLOATS + 16 * \\n(%rsp)\n .endr\n"

        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n" // arguments on the stack
        "mov FRAME + 8 + 8 * \\n(%rsp), %rax\n mov %rax, 8 * \\n(%rsp)\n .endr\n"
        "lea RECORD(%rsp), %rdi\n call xl_before_kernel\n"
        "mov %rsp, %rbx\n mov xl_unset(%rip), %r10\n"
        "2: .rept 16\n push %r10\n .endr\n sub $128, %rax\n jg 2b\n mov %rbx, %rsp\n"

        "load_each rsp, INTEGERS, rdi, rsi, rdx, rcx, r8, r9\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n movups FLOATS + 16 * \\n(%rsp), %xmm\\n\n .endr\n"
        "lea xl_marks(%rip), %rax\n load_each rax, 0, rbx, rbp, r12, r13, r14, r15\n"
        "mov xl_junk(%rip), %rax\n mov %rax, %r10\n mov %rax, %r11\n add %r11, %r11\n"
        "call *RECORD(%rsp)\n"

        "store_kept AFTER\n cld\n"
        "load_each rsp, BEFORE, rbx, rbp, r12, r13, r14, r15\n"
        "store_each INTEGERS, rax, rdx\n"
        "movups %xmm0, FLOATS(%rsp)\n movups %xmm1, FLOATS + 16(%rsp)\n"
        "lea RECORD(%rsp), %rdi\n call xl_after_kernel\n"
        "load_each rsp, INTEGERS, rax, rdx\n"
        "movups FLOATS(%rsp), %xmm0\n movups FLOATS + 16(%rsp), %xmm1\n"
        "add $FRAME, %rsp\n .cfi_def_cfa_offset 8\n ret\n"
        ".cfi_endproc\n" XL_END("xl_call_kernel") ".popsection\n");

void xl_restore_float_modes(const uint64_t *kept) {
    __asm__ volatile("ldmxcsr %0\n fnclex\n fldcw %1" : : "m"(kept[7]), "m"(kept[8]));
}

static bool has_avx512;

// Before soft/claims.c makes the CPU seem to have it.
__attribute__((constructor(101))) static void ask_for_avx512(void) {
    __builtin_cpu_init();
    has_avx512 = __builtin_cpu_supports("avx512f");
}

// No function keeps a vector register, so the compiler need not be told.
void xl_fill_vectors(uint64_t pattern) {
#define LOWER "0, 1, 2, 3, 4, 5, 6, 7"
#define FILL(numbers, instruction)                                                                 \
    __asm__ volatile(".irp n, " numbers "\n" instruction "\n .endr" : : "m"(pattern), "m"(xl_junk))
    if (has_avx512) {
        FILL(LOWER ", 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, "
                   "27, 28, 29, 30, 31",
             "vbroadcastsd %0, %%zmm\\n");
        FILL(LOWER, "kmovw %1, %%k\\n");
    } else if (__builtin_cpu_supports("avx"))
        FILL(LOWER ", 8, 9, 10, 11, 12, 13, 14, 15", "vbroadcastsd %0, %%ymm\\n");
    else
        FILL("8, 9, 10, 11, 12, 13, 14, 15", "movq %0, %%xmm\\n\n movhps %0, %%xmm\\n");
}

const char *xl_state_left_behind(void) {
    enum { TAGS = 4 }; // a bit for each x87 register that is in use
    _Alignas(16) uint8_t state[512];
    __asm__ volatile("fxsave %0\n emms" : "=m"(state));
    return state[TAGS] ? "returns with MMX or x87 registers in use, as when emms is missing" : NULL;
}
