// xl_call_kernel, as kernel.h describes it. The kernel's address comes in t8.
#include "kernel.h"

#include <sys/auxv.h>

__asm__(
    ".pushsection .text\n"
    ".set INTEGERS, 80\n .set FLOATS, 144\n .set LINK, 208\n .set RECORD, 216\n"
    ".set BEFORE, RECORD + 8\n .set AFTER, BEFORE + 160\n .set FRAME, AFTER + 160\n"

    ".macro each op, base, at, registers:vararg\n .set place, \\at\n"
    ".irp r, \\registers\n \\op \\r, \\base, place\n .set place, place + 8\n .endr\n .endm\n"
    ".macro marked op, base, at\n"
    "each \\op, \\base, \\at, $s0, $s1, $s2, $s3, $s4, $s5, $s6, $s7, $s8, $fp\n"
    "each f\\op, \\base, \\at+80, $fs0, $fs1, $fs2, $fs3, $fs4, $fs5, $fs6, $fs7\n .endm\n"
    ".macro store_kept at\n"
    "marked st.d, $sp, \\at\n movfcsr2gr $t0, $fcsr0\n each st.d, $sp, \\at+144, $tp, $t0\n .endm\n"
    ".macro arguments op\n"
    "each \\op, $sp, INTEGERS, $a0, $a1, $a2, $a3, $a4, $a5, $a6, $a7\n"
    "each f\\op, $sp, FLOATS, $fa0, $fa1, $fa2, $fa3, $fa4, $fa5, $fa6, $fa7\n .endm\n"
    ".macro results op\n"
    "each \\op, $sp, INTEGERS, $a0, $a1\n each f\\op, $sp, FLOATS, $fa0, $fa1\n .endm\n"

    XL_FUNCTION("xl_call_kernel") //
    ".cfi_startproc\n"
    "la.local $t0, xl_checks_kernels\n ld.bu $t0, $t0, 0\n bnez $t0, 1f\n jr $t8\n"
    "1: addi.d $sp, $sp, -FRAME\n .cfi_def_cfa_offset FRAME\n"
    "each st.d, $sp, LINK, $ra, $t8\n .cfi_offset 1, LINK - FRAME\n"
    "store_kept BEFORE\n arguments st.d\n"
    ".set place, BEFORE - FRAME\n" // the marked registers, by their numbers in DWARF
    ".irp r, 23, 24, 25, 26, 27, 28, 29, 30, 31, 22, 56, 57, 58, 59, 60, 61, 62, 63\n"
    ".cfi_offset \\r, place\n .set place, place + 8\n .endr\n"

    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n" // arguments on the stack
    "ld.d $t0, $sp, FRAME + 8 * \\n\n st.d $t0, $sp, 8 * \\n\n .endr\n"
    "addi.d $a0, $sp, RECORD\n bl xl_before_kernel\n"
    "sub.d $t1, $sp, $a0\n la.local $t0, xl_unset\n ld.d $t0, $t0, 0\n"
    "2: .set place, 0\n .rept 16\n st.d $t0, $t1, place\n .set place, place + 8\n .endr\n"
    "addi.d $t1, $t1, 128\n bltu $t1, $sp, 2b\n"

    "arguments ld.d\n la.local $t0, xl_marks\n marked ld.d, $t0, 0\n"
    "ld.d $t8, $sp, RECORD\n jirl $ra, $t8, 0\n"

    "store_kept AFTER\n marked ld.d, $sp, BEFORE\n ld.d $tp, $sp, BEFORE + 144\n"
    "results st.d\n addi.d $a0, $sp, RECORD\n bl xl_after_kernel\n results ld.d\n"
    "ld.d $ra, $sp, LINK\n addi.d $sp, $sp, FRAME\n .cfi_def_cfa_offset 0\n ret\n"
    ".cfi_endproc\n" XL_END("xl_call_kernel") ".popsection\n");

void xl_restore_float_modes(const uint64_t *kept) {
    __asm__ volatile("movgr2fcsr $fcsr0, %0" : : "r"(kept[19]));
}

#define FILL(instruction)                                                                          \
    __asm__ volatile(                                                                              \
        ".irp n, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23\n" instruction       \
        "\\n, %0\n .endr"                                                                          \
        :                                                                                          \
        : "r"(pattern))

// No function keeps these, so the compiler need not be told.
void xl_fill_vectors(uint64_t pattern) {
    if (getauxval(AT_HWCAP) & HWCAP_LOONGARCH_LASX)
        FILL("xvreplgr2vr.d $xr");
    else if (getauxval(AT_HWCAP) & HWCAP_LOONGARCH_LSX)
        FILL("vreplgr2vr.d $vr");
}
