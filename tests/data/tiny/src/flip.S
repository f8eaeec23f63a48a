    .text
    .globl flip_fast
    .type flip_fast, @function
flip_fast:
    mov %edi, %eax
    not %eax
    ret
    .size flip_fast, . - flip_fast
    .section .note.GNU-stack, "", @progbits
