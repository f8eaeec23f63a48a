// xl_call_kernel, as kernel.h describes it. The kernel's address comes in t3.
#include "kernel.h"

#include <sys/auxv.h>

__asm__(
    ".pushsection .text\n"
    ".set INTEGERS, 80\n .set FLOATS, 144\n .set LINK, 208\n .set RECORD, 216\n"
    ".set BEFORE, RECORD + 8\n .set AFTER, BEFORE + 216\n .set FRAME, AFTER + 216\n"

    ".macro each op, base, at, registers:vararg\n .set place, \\at\n"
    ".irp r, \\registers\n \\op \\r, place(\\base)\n .set place, place + 8\n .endr\n .endm\n"
    ".macro marked op, base, at\n"
    "each \\op, \\base, \\at, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11\n"
    "each f\\op, \\base, \\at+96, fs0, fs1, fs2, fs3, fs4, fs5, fs6, fs7, fs8, fs9, fs10, fs11\n"
    ".endm\n"
    ".macro store_kept at\n"
    "marked sd, sp, \\at\n frrm t0\n each sd, sp, \\at+192, gp, tp, t0\n .endm\n"
    ".macro arguments op\n"
    "each \\op, sp, INTEGERS, a0, a1, a2, a3, a4, a5, a6, a7\n"
    "each f\\op, sp, FLOATS, fa0, fa1, fa2, fa3, fa4, fa5, fa6, fa7\n .endm\n"
    ".macro results op\n"
    "each \\op, sp, INTEGERS, a0, a1\n each f\\op, sp, FLOATS, fa0, fa1\n .endm\n"

    XL_FUNCTION("xl_call_kernel") //
    ".cfi_startproc\n"
    "lbu t0, xl_checks_kernels\n bnez t0, 1f\n jr t3\n"
    "1: addi sp, sp, -FRAME\n .cfi_def_cfa_offset FRAME\n"
    "each sd, sp, LINK, ra, t3\n .cfi_offset ra, LINK - FRAME\n"
    "store_kept BEFORE\n arguments sd\n"
    ".set place, BEFORE - FRAME\n"
    ".irp r, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, "
    "fs0, fs1, fs2, fs3, fs4, fs5, fs6, fs7, fs8, fs9, fs10, fs11\n"
    ".cfi_offset \\r, place\n .set place, place + 8\n .endr\n"

    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n" // arguments on the stack
    "ld t0, FRAME + 8 * \\n(sp)\n sd t0, 8 * \\n(sp)\n .endr\n"
    "addi a0, sp, RECORD\n call xl_before_kernel\n"
    "sub t1, sp, a0\n ld t0, xl_unset\n"
    "2: each sd, t1, 0, t0, t0, t0, t0, t0, t0, t0, t0, t0, t0, t0, t0, t0, t0, t0, t0\n"
    "addi t1, t1, 128\n bltu t1, sp, 2b\n"

    "arguments ld\n lla t0, xl_marks\n marked ld, t0, 0\n"
    "ld t0, xl_junk\n .irp r, t1, t2, t4, t5, t6\n mv \\r, t0\n .endr\n"
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n fmv.d.x ft\\n, t0\n .endr\n"
    "ld t3, RECORD(sp)\n jalr t3\n"

    "store_kept AFTER\n marked ld, sp, BEFORE\n each ld, sp, BEFORE+192, gp, tp\n"
    "results sd\n addi a0, sp, RECORD\n call xl_after_kernel\n results ld\n"
    "ld ra, LINK(sp)\n addi sp, sp, FRAME\n .cfi_def_cfa_offset 0\n ret\n"
    ".cfi_endproc\n" XL_END("xl_call_kernel") ".popsection\n");

void xl_restore_float_modes(const uint64_t *kept) {
    __asm__ volatile("fsrm %0" : : "r"(kept[26]));
}

// No function keeps a vector register, vl, vtype, vxrm or vxsat, so the compiler need not be told.
void xl_fill_vectors(uint64_t pattern) {
    if (getauxval(AT_HWCAP) & 1ul << ('V' - 'A'))
        __asm__ volatile(".option push\n .option arch, +v\n vsetvli t0, zero, e64, m8, ta, ma\n"
                         ".irp n, 0, 8, 16, 24\n vmv.v.x v\\n, %0\n .endr\n"
                         "vsetvl zero, %2, %3\n csrw vcsr, %1\n .option pop"
                         :
                         : "r"(pattern), "r"(xl_junk & 7), "r"(xl_junk >> 8 & 3),
                           "r"(xl_junk >> 16 & 0xdb)
                         : "t0");
}
