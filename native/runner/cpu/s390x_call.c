// xl_call_kernel, as kernel.h describes it. The kernel's address comes in r1.
#include "kernel.h"

#include <sys/auxv.h>

__asm__(
    ".pushsection .text\n"
    ".set INTEGERS, 264\n .set FLOATS, 296\n .set LINK, 328\n .set RECORD, 336\n"
    ".set BEFORE, RECORD + 8\n .set AFTER, BEFORE + 144\n .set FRAME, AFTER + 144\n"

    ".macro each op, base, at, registers:vararg\n .set place, \\at\n"
    ".irp r, \\registers\n \\op \\r, place(\\base)\n .set place, place + 8\n .endr\n .endm\n"
    ".macro marked integers, float, base, at\n \\integers %r7, %r13, \\at(\\base)\n"
    "each \\float, \\base, \\at+56, %f8, %f9, %f10, %f11, %f12, %f13, %f14, %f15\n .endm\n"
    ".macro store_kept at\n marked stmg, std, %r15, \\at\n stg %r6, \\at+120(%r15)\n"
    "stam %a0, %a1, \\at+128(%r15)\n stfpc \\at+136(%r15)\n .endm\n"
    ".macro arguments integers, float\n \\integers %r2, %r5, INTEGERS(%r15)\n"
    "each \\float, %r15, FLOATS, %f0, %f2, %f4, %f6\n .endm\n"

    XL_FUNCTION("xl_call_kernel") //
    ".cfi_startproc\n"
    "lgr %r0, %r1\n larl %r1, xl_checks_kernels\n cli 0(%r1), 0\n lgr %r1, %r0\n ber %r1\n"
    "aghi %r15, -FRAME\n .cfi_adjust_cfa_offset FRAME\n"
    "each stg, %r15, LINK, %r14, %r1\n .cfi_rel_offset %r14, LINK\n"
    "store_kept BEFORE\n arguments stmg, std\n"
    ".set place, BEFORE\n"
    ".irp r, %r7, %r8, %r9, %r10, %r11, %r12, %r13, %f8, %f9, %f10, %f11, %f12, %f13, %f14, %f15\n"
    ".cfi_rel_offset \\r, place\n .set place, place + 8\n .endr\n"

    "mvc 160(104, %r15), FRAME + 160(%r15)\n" // arguments on the stack
    "la %r2, RECORD(%r15)\n brasl %r14, xl_before_kernel\n"
    "lgrl %r0, xl_unset\n sgrk %r1, %r15, %r2\n"
    "2: .set place, 0\n .rept 16\n stg %r0, place(%r1)\n .set place, place + 8\n .endr\n"
    "la %r1, 128(%r1)\n clgrjl %r1, %r15, 2b\n"

    "arguments lmg, ld\n larl %r1, xl_marks\n marked lmg, ld, %r1, 0\n"
    "lg %r1, RECORD(%r15)\n basr %r14, %r1\n"

    "store_kept AFTER\n marked lmg, ld, %r15, BEFORE\n"
    "lg %r6, BEFORE+120(%r15)\n lam %a0, %a1, BEFORE+128(%r15)\n"
    "arguments stmg, std\n la %r2, RECORD(%r15)\n brasl %r14, xl_after_kernel\n arguments lmg, ld\n"
    "lg %r14, LINK(%r15)\n aghi %r15, FRAME\n .cfi_adjust_cfa_offset -FRAME\n br %r14\n"
    ".cfi_endproc\n" XL_END("xl_call_kernel") ".popsection\n");

void xl_restore_float_modes(const uint64_t *kept) {
    __asm__ volatile("sfpc %0" : : "d"(kept[17] >> 32));
}

// No function keeps these, so the compiler need not be told.
void xl_fill_vectors(uint64_t pattern) {
    if (getauxval(AT_HWCAP) & HWCAP_S390_VX)
        __asm__ volatile(".machine push\n .machine z13\n"
                         ".irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                         "vlvgp %%v\\n, %0, %0\n .endr\n .machine pop"
                         :
                         : "d"(pattern));
}
