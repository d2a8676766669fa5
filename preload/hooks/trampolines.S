/* The entries of dlsym, dlopen and dlmopen.
 *
 * glibc reads their caller from the return address: RTLD_NEXT, $ORIGIN and RUNPATH depend on it. So
 * these must end in a jump, which no C compiler promises. Each one saves its three arguments, calls
 *
 *     void *router(void *arguments[3], void *return_address);
 *
 * and jumps to the result, with the arguments as the router left them. */

    .macro TRAMPOLINE name, router
    .text
    .globl \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    subq $24, %rsp
    .cfi_adjust_cfa_offset 24
    movq %rdi, (%rsp)
    movq %rsi, 8(%rsp)
    movq %rdx, 16(%rsp)
    movq %rsp, %rdi
    movq 24(%rsp), %rsi
    call \router
    movq (%rsp), %rdi
    movq 8(%rsp), %rsi
    movq 16(%rsp), %rdx
    addq $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
#elif defined(__aarch64__)
    hint #34 /* bti c */
    stp x29, x30, [sp, #-48]!
    .cfi_adjust_cfa_offset 48
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    stp x0, x1, [sp, #16]
    str x2, [sp, #32]
    add x0, sp, #16
    mov x1, x30
    bl \router
    mov x16, x0
    ldp x0, x1, [sp, #16]
    ldr x2, [sp, #32]
    ldp x29, x30, [sp], #48
    .cfi_adjust_cfa_offset -48
    .cfi_restore x29
    .cfi_restore x30
    br x16
#else
#error "gpuflight supports x86-64 and aarch64"
#endif
    .cfi_endproc
    .size \name, . - \name
    .endm

    TRAMPOLINE dlsym, loader_route_dlsym
    TRAMPOLINE dlopen, loader_route_dlopen
    TRAMPOLINE dlmopen, loader_route_dlmopen

    .section .note.GNU-stack, "", %progbits
