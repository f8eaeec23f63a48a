// xl_call_kernel, as kernel.h describes it. The kernel's address comes in ip.
#include "kernel.h"

#include <sys/auxv.h>

__asm__(
    ".pushsection .text\n"
    ".set INTEGERS, 128\n .set FLOATS, 144\n .set LINK, 208\n .set RECORD, 216\n"
    ".set BEFORE, RECORD + 8\n .set AFTER, BEFORE + 136\n .set FRAME, AFTER + 136\n"

    ".macro each op, base, at, registers:vararg\n .set place, \\at\n"
    ".irp r, \\registers\n \\op \\r, [\\base, #place]\n .set place, place + 8\n .endr\n .endm\n"
    ".macro marked op, base, at\n each \\op, \\base, \\at, r4, r5, r6, r7, r8, r9, r10, r11\n"
    "each v\\op, \\base, \\at+64, d8, d9, d10, d11, d12, d13, d14, d15\n .endm\n"
    ".macro store_kept at\n marked str, sp, \\at\n vmrs ip, fpscr\n str ip, [sp, #\\at + 128]\n "
    ".endm\n"
    ".macro arguments op\n add ip, sp, #INTEGERS\n \\op ip!, {r0-r3}\n v\\op ip, {d0-d7}\n .endm\n"
    ".macro address r, of\n movw \\r, #:lower16:\\of\n movt \\r, #:upper16:\\of\n .endm\n"

    XL_FUNCTION("xl_call_kernel") //
    ".cfi_startproc\n"
    "push {r0}\n address r0, xl_checks_kernels\n ldrb r0, [r0]\n cmp r0, #0\n pop {r0}\n bxeq ip\n"
    "sub sp, sp, #FRAME\n .cfi_def_cfa_offset FRAME\n"
    "each str, sp, LINK, lr, ip\n .cfi_offset lr, LINK - FRAME\n"
    "store_kept BEFORE\n arguments stm\n"
    ".set place, BEFORE - FRAME\n"
    ".irp r, r4, r5, r6, r7, r8, r9, r10, r11, d8, d9, d10, d11, d12, d13, d14, d15\n"
    ".cfi_offset \\r, place\n .set place, place + 8\n .endr\n"

    "add ip, sp, #FRAME\n mov lr, sp\n" // arguments on the stack
    ".rept 8\n ldm ip!, {r0-r3}\n stm lr!, {r0-r3}\n .endr\n"
    "add r0, sp, #RECORD\n bl xl_before_kernel\n"
    "address r1, xl_unset\n ldrd r2, r3, [r1]\n mov r1, sp\n"
    "2: .rept 16\n strd r2, r3, [r1, #-8]!\n .endr\n subs r0, r0, #128\n bgt 2b\n"

    "arguments ldm\n address ip, xl_marks\n marked ldr, ip, 0\n"
    "ldr ip, [sp, #RECORD]\n blx ip\n"

    "store_kept AFTER\n marked ldr, sp, BEFORE\n"
    "arguments stm\n add r0, sp, #RECORD\n bl xl_after_kernel\n arguments ldm\n"
    "ldr lr, [sp, #LINK]\n add sp, sp, #FRAME\n .cfi_def_cfa_offset 0\n bx lr\n"
    ".cfi_endproc\n" XL_END("xl_call_kernel") ".popsection\n");

void xl_restore_float_modes(const uint64_t *kept) {
    __asm__ volatile("vmsr fpscr, %0" : : "r"((uint32_t)kept[16]));
}

// No function keeps these, so the compiler need not be told.
static void fill_upper_half(uint32_t pattern) {
    __asm__ volatile(
        ".fpu neon-vfpv4\n .irp n, 8, 9, 10, 11, 12, 13, 14, 15\n vdup.32 q\\n, %0\n .endr"
        :
        : "r"(pattern));
}

void xl_fill_vectors(uint64_t pattern) {
    if (getauxval(AT_HWCAP) & HWCAP_ARM_NEON)
        fill_upper_half((uint32_t)pattern);
}
