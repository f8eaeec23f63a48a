// xl_call_kernel, as kernel.h describes it. The kernel's address comes in x9.
#include "kernel.h"

#include <asm/hwcap.h>
#include <sys/auxv.h>

bool xl_has_sme;

__attribute__((constructor)) static void look_for_sme(void) {
    xl_has_sme = getauxval(AT_HWCAP2) & HWCAP2_SME;
}

__asm__(".pushsection .text\n"
        ".set ARGUMENTS, 80\n .set FLOATS, 160\n .set LINK, 296\n .set RECORD, 304\n"
        ".set BEFORE, RECORD + 8\n .set AFTER, BEFORE + 168\n .set FRAME, AFTER + 176\n"

        ".macro each op, base, at, registers:vararg\n .set place, \\at\n"
        ".irp r, \\registers\n \\op \\r, [\\base, place]\n .set place, place + 8\n .endr\n .endm\n"
        ".macro marked op, base, at\n"
        "each \\op, \\base, \\at, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, "
        "d8, d9, d10, d11, d12, d13, d14, d15\n .endm\n"
        ".macro store_kept at\n"
        "marked str, sp, \\at\n mrs x10, fpcr\n str x10, [sp, \\at + 152]\n"
        "adrp x10, xl_has_sme\n ldrb w10, [x10, :lo12:xl_has_sme]\n"
        "cbz w10, 3f\n mrs x10, S3_3_C4_C2_2\n 3: str x10, [sp, \\at + 160]\n .endm\n"
        // Sets SME's modes to these bits of the caller's. C cannot run in streaming mode, and a
        // switch clears the vector registers.
        ".macro callers_modes bits\n"
        "adrp x10, xl_has_sme\n ldrb w10, [x10, :lo12:xl_has_sme]\n cbz w10, 3f\n"
        "ldr x10, [sp, BEFORE + 160]\n and x10, x10, \\bits\n msr S3_3_C4_C2_2, x10\n 3:\n .endm\n"
        ".set ONLY_ZA, 2\n .set BOTH, 3\n"
        ".macro arguments op\n"
        "each \\op, sp, ARGUMENTS, x0, x1, x2, x3, x4, x5, x6, x7, x8\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n \\op q\\n, [sp, FLOATS + 16 * \\n]\n .endr\n .endm\n"

        XL_FUNCTION("xl_call_kernel") //
        ".cfi_startproc\n"
        "adrp x10, xl_checks_kernels\n ldrb w10, [x10, :lo12:xl_checks_kernels]\n"
        "cbnz w10, 1f\n mov x16, x9\n br x16\n"
        "1: sub sp, sp, FRAME\n .cfi_def_cfa_offset FRAME\n"
        "each str, sp, LINK, x30, x9\n .cfi_offset x30, LINK - FRAME\n"
        "store_kept BEFORE\n arguments str\n"
        ".set place, BEFORE - FRAME\n"
        ".irp r, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, "
        "d8, d9, d10, d11, d12, d13, d14, d15\n"
        ".cfi_offset \\r, place\n .set place, place + 8\n .endr\n"

        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n" // arguments on the stack
        "ldr x10, [sp, FRAME + 8 * \\n]\n str x10, [sp, 8 * \\n]\n .endr\n"
        "callers_modes ONLY_ZA\n add x0, sp, RECORD\n bl xl_before_kernel\n"
        "mov x11, sp\n adrp x10, xl_unset\n ldr x10, [x10, :lo12:xl_unset]\n"
        "2: .rept 8\n stp x10, x10, [x11, -16]!\n .endr\n subs x0, x0, 128\n b.gt 2b\n"

        "callers_modes BOTH\n arguments ldr\n"
        "adrp x10, xl_marks\n add x10, x10, :lo12:xl_marks\n marked ldr, x10, 0\n"
        "adrp x9, xl_junk\n ldr x9, [x9, :lo12:xl_junk]\n cmn x9, x9\n"
        ".irp r, x10, x11, x12, x13, x14, x15, x17\n mov \\r, x9\n .endr\n"
        "ldr x16, [sp, RECORD]\n blr x16\n"

        "store_kept AFTER\n each str, sp, ARGUMENTS, x0, x1, d0, d1, d2, d3\n"
        "callers_modes ONLY_ZA\n add x0, sp, RECORD\n bl xl_after_kernel\n"
        "callers_modes BOTH\n marked ldr, sp, BEFORE\n"
        "each ldr, sp, ARGUMENTS, x0, x1, d0, d1, d2, d3\n"
        "ldr x30, [sp, LINK]\n add sp, sp, FRAME\n .cfi_def_cfa_offset 0\n ret\n"
        ".cfi_endproc\n" XL_END("xl_call_kernel") ".popsection\n");

void xl_restore_float_modes(const uint64_t *kept) {
    __asm__ volatile("msr fpcr, %0" : : "r"(kept[19]));
}

// No function keeps these, so the compiler need not be told.
void xl_fill_vectors(uint64_t pattern) {
    __asm__ volatile(".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                     "dup v\\n\\().2d, %0\n .endr"
                     :
                     : "r"(pattern));
    if (getauxval(AT_HWCAP) & HWCAP_SVE)
        __asm__ volatile(".arch_extension sve\n"
                         ".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                         "dup z\\n\\().d, %0\n .endr\n"
                         ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                         "whilelo p\\n\\().s, xzr, %1\n .endr"
                         :
                         : "r"(pattern), "r"(xl_junk % 4)
                         : "cc");
}
