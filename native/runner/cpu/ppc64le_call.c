// xl_call_kernel, as kernel.h describes it. The kernel's address comes in r12.
#include "kernel.h"

#define FROM_20 "20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31"
#define FROM_14 "14, 15, 16, 17, 18, 19, " FROM_20

__asm__(
    ".pushsection .text\n"
    ".set INTEGERS, 176\n .set FLOATS, 240\n .set RECORD, 360\n"
    ".set BEFORE, RECORD + 8\n .set AFTER, BEFORE + 512\n .set FRAME, AFTER + 512\n"

    ".macro each op, base, at, registers:vararg\n .set place, \\at\n"
    ".irp r, \\registers\n \\op \\r, place(\\base)\n .set place, place + 8\n .endr\n .endm\n"
    ".macro marked integer, float, vector, base, at\n"
    "each \\integer, \\base, \\at, " FROM_14 "\n each \\float, \\base, \\at+144, " FROM_14 "\n"
    ".irp n, " FROM_20
    "\n li 0, \\at + 16 * \\n - 32\n \\vector 32 + \\n, \\base, 0\n .endr\n .endm\n"
    ".macro store_kept at\n marked std, stfd, stxvd2x, 1, \\at\n"
    "mfcr 0\n mfvscr 0\n xxswapd 32, 32\n mfvsrd 11, 32\n mffs 0\n"
    "each std, 1, \\at+480, 13, 0\n stfd 0, \\at+496(1)\n std 11, \\at+504(1)\n .endm\n"
    ".macro arguments integer, float\n each \\integer, 1, INTEGERS, 3, 4, 5, 6, 7, 8, 9, 10\n"
    "each \\float, 1, FLOATS, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13\n .endm\n"
    ".macro results integer, float\n each \\integer, 1, INTEGERS, 3, 4\n"
    "each \\float, 1, FLOATS, 1, 2, 3, 4, 5, 6, 7, 8\n .endm\n"
    ".macro address r, of\n lis \\r, \\of@ha\n addi \\r, \\r, \\of@l\n .endm\n"
    ".macro call_through_12\n mtctr 12\n bctrl\n .endm\n"

    XL_FUNCTION("xl_call_kernel") //
    ".cfi_startproc\n"
    "address 11, xl_checks_kernels\n lbz 0, 0(11)\n cmpwi 0, 0\n mtctr 12\n beqctr\n"
    "mflr 0\n std 0, 16(1)\n stdu 1, -FRAME(1)\n .cfi_def_cfa_offset FRAME\n .cfi_offset 65, 16\n"
    "std 12, RECORD(1)\n store_kept BEFORE\n arguments std, stfd\n"
    ".irp n, " FROM_14 "\n .cfi_offset \\n, BEFORE - FRAME + 8 * (\\n - 14)\n"
    ".cfi_offset 32 + \\n, BEFORE - FRAME + 8 * (\\n + 4)\n .endr\n"

    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n" // arguments on the stack
    "ld 0, FRAME + 96 + 8 * \\n(1)\n std 0, 96 + 8 * \\n(1)\n .endr\n"
    "addi 3, 1, RECORD\n address 12, xl_before_kernel\n call_through_12\n"
    "address 11, xl_unset\n ld 0, 0(11)\n mr 11, 1\n srdi 3, 3, 7\n mtctr 3\n"
    "2: .rept 16\n stdu 0, -8(11)\n .endr\n bdnz 2b\n"

    "arguments ld, lfd\n address 11, xl_marks\n marked ld, lfd, lxvd2x, 11, 0\n"
    "ld 12, RECORD(1)\n call_through_12\n"

    "store_kept AFTER\n marked ld, lfd, lxvd2x, 1, BEFORE\n"
    "each ld, 1, BEFORE+480, 13, 0\n mtcrf 0x38, 0\n"
    "results std, stfd\n addi 3, 1, RECORD\n address 12, xl_after_kernel\n call_through_12\n"
    "results ld, lfd\n addi 1, 1, FRAME\n .cfi_def_cfa_offset 0\n ld 0, 16(1)\n mtlr 0\n blr\n"
    ".cfi_endproc\n" XL_END("xl_call_kernel") ".popsection\n");

void xl_restore_float_modes(const uint64_t *kept) {
    __asm__ volatile("mtvsrd 0, %0\n mtfsf 0xff, 0\n mtvsrd 32, %1\n xxswapd 32, 32\n mtvscr 0"
                     :
                     : "r"(kept[62]), "r"(kept[63])
                     : "fr0", "v0");
}

// No function keeps these, so the compiler need not be told.
void xl_fill_vectors(uint64_t pattern) {
    __asm__ volatile(
        "mtvsrd 32, %0\n"
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19\n"
        "xxspltd 32 + \\n, 32, 0\n .endr"
        :
        : "r"(pattern));
}
