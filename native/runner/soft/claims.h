// Included before each source, so that its CPUID and XGETBV also report what has stand-ins.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
// From now on the CPU seems to have these features too. With "unsaved" among them, the system
// seems not to save their registers.
void xl_claim_features(const char *names);
#ifdef __cplusplus
}
#endif

// The words of xl_soft_claims are in the order of `claimed` in claims.c. The labels are numbers
// that no subject is likely to have, since clang gives each use of a macro the same \@.
__asm__(".ifndef .Lxl_has_claims\n"
        ".set .Lxl_has_claims, 1\n"
        ".macro cpuid\n"
        "    cmp $7, %eax\n"
        "    je 7001f\n"
        "    .short 0xa20f\n"
        "    jmp 7003f\n"
        "7001:\n"
        "    test %ecx, %ecx\n"
        "    .short 0xa20f\n"
        "    jz 7002f\n"
        "    or xl_soft_claims + 12(%rip), %eax\n"
        "    jmp 7003f\n"
        "7002:\n"
        "    or $1, %eax\n"
        "    or xl_soft_claims(%rip), %ebx\n"
        "    or xl_soft_claims + 4(%rip), %ecx\n"
        "    or xl_soft_claims + 8(%rip), %edx\n"
        "7003:\n"
        ".endm\n"
        ".macro xgetbv\n"
        "    .short 0x010f; .byte 0xd0\n"
        "    or xl_soft_claims + 16(%rip), %eax\n"
        ".endm\n"
        ".endif\n");
