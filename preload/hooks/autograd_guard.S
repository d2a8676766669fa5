/* Calls its sixth argument with the first five, in a frame that hears of C++ exceptions.
 *
 * A cleanup written in C would resume the exception through the shim's own copy of the unwinder,
 * which must not meet the program's. A personality routine, which only assembly can name, is just
 * called as the exception passes. */

    .text
    .globl autograd_guard
    .hidden autograd_guard
    .type autograd_guard, %function
    .p2align 4
autograd_guard:
    .cfi_startproc
    .cfi_personality 0x1b, autograd_unwinding /* a 32-bit offset from here */
#if defined(__x86_64__)
    endbr64
    pushq %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    movq %rsp, %rbp
    call *%r9
    popq %rbp
    .cfi_adjust_cfa_offset -8
    .cfi_restore %rbp
    ret
#elif defined(__aarch64__)
    hint #34 /* bti c */
    stp x29, x30, [sp, #-16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    blr x5
    ldp x29, x30, [sp], #16
    .cfi_adjust_cfa_offset -16
    .cfi_restore x29
    .cfi_restore x30
    ret
#else
#error "gpuflight supports x86-64 and aarch64"
#endif
    .cfi_endproc
    .size autograd_guard, . - autograd_guard
    .hidden autograd_unwinding

    .section .note.GNU-stack, "", %progbits
