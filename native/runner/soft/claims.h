// Included before each source, so that CPUID, XGETBV and Linux also report what has stand-ins.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
// From now on the CPU seems to have these features too. With "unsaved" among them, the system
// seems not to save their registers.
void xl_claim_features(const char *names);
// Whether this process has asked Linux for the tiles, and got them.
int xl_may_use_tiles(void);
#ifdef __cplusplus
}
#endif

// Functions of claims.c answer for these instructions. The labels are numbers that no subject is
// likely to have, since clang gives each use of a macro the same \@.
__asm__(".ifndef .Lxl_has_claims\n"
        ".set .Lxl_has_claims, 1\n"
        ".macro xl_answer function\n"
        "    lea -128(%rsp), %rsp\n"
        "    push %rdi; push %rsi; push %rdx; push %rcx; push %rbx; push %rax\n"
        "    mov %rsp, %rdi\n"
        "    call \\function\n"
        "    pop %rax; pop %rbx; pop %rcx; pop %rdx; pop %rsi; pop %rdi\n"
        "    lea 128(%rsp), %rsp\n"
        ".endm\n"
        ".macro cpuid\n"
        "    xl_answer xl_soft_cpuid\n"
        ".endm\n"
        ".macro xgetbv\n"
        "    .short 0x010f; .byte 0xd0\n"
        "    or xl_soft_claims + 16(%rip), %eax\n"
        ".endm\n"
        ".macro syscall\n"
        "    cmp $158, %eax\n" // arch_prctl
        "    je 7001f\n"
        "    .short 0x050f\n"
        "    jmp 7002f\n"
        "7001:\n"
        "    xl_answer xl_soft_arch_prctl\n"
        "7002:\n"
        ".endm\n"
        ".endif\n");
