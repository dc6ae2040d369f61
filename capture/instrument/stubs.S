/* The hooks' outer parts, which keep every register, and the stubs that timed functions return to.
 * docs/record/instrument.md tells how they work together. */
#include "instrument/hooks.h"

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

/* The pushes make a struct gsi_registers. A caller that gcc has shown what its callee touches may
 * keep values in any of them. */
.macro save
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    lahf
    seto %al
    push %rax
    .cfi_adjust_cfa_offset 8
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    and $-16, %rsp
.endm

.macro restore
    leave
    .cfi_def_cfa_register %rsp
    .cfi_adjust_cfa_offset -8
    .cfi_restore %rbp
    pop %rax
    .cfi_adjust_cfa_offset -8
    add $0x7F, %al /* overflows if it is 1 */
    sahf
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

    .text

/* A trampoline jumps here, with its site pushed below the return address. Signals leave the 128
 * bytes below the stack pointer alone, so the next place to go can wait there. */
function gsi_entry_hook
    .cfi_def_cfa_offset 16
    save
    mov %rbp, %rdi
    call gsi_entered
    test %al, %al
    jz 1f
    .cfi_remember_state
    restore
    lea 16(%rsp), %rsp
    .cfi_adjust_cfa_offset -16
    jmp *-8(%rsp)
1:  .cfi_restore_state
    restore
    lea 8(%rsp), %rsp
    .cfi_adjust_cfa_offset -8
    jmp *-8(%rsp)
end gsi_entry_hook

/* A stub jumps here, with the true return address back in its place. */
function gsi_exit_hook
    save
    lea 88(%rbp), %rdi
    call gsi_returned
    restore
    ret
end gsi_exit_hook

function gsi_call_keeping_vectors
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $GSI_XSAVE_BYTES, %rsp
    and $-64, %rsp
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568 /* xsave fills in only part of its header */
    movq $0, \offset(%rsp)
    .endr
    mov $GSI_XSAVE_PARTS, %eax
    xor %edx, %edx
    xsave64 (%rsp)
    emms /* a result may be on the x87 stack */
    xchg %rdi, %rsi
    call *%rsi
    mov $GSI_XSAVE_PARTS, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
end gsi_call_keeping_vectors

/* Each stub stands for one return address, which lies GSI_STUBS_BYTES after it. Calling the body,
 * rather than only changing where it returns to, keeps the CPU's prediction of returns right. */
    .section .text.stubs, "ax", @progbits
    .p2align 12
    .type gsi_instrumented_call, @function
gsi_instrumented_call:
    .cfi_startproc simple
    .cfi_personality 0x1B, gsi_personality
    /* The frame's address is rsp + (rip % 16 >= 10) * 8. */
    .cfi_escape 0x0F, 11, 0x77, 0, 0x80, 0, 0x3F, 0x1A, 0x3A, 0x2A, 0x33, 0x24, 0x22
    /* The return address is at (rip & -16) + (1 << GSI_STUBS_BITS). */
    .cfi_escape 0x10, 16, 9, 0x80, 0, 0x09, 0xF0, 0x1A, 0x31, 0x30 + GSI_STUBS_BITS, 0x24, 0x22
    .skip 4096, 0xCC /* unwinders look one byte before an address */
    .globl gsi_stubs
    .hidden gsi_stubs
gsi_stubs:
    .rept GSI_STUBS_BYTES / GSI_STUB_BYTES
    call *-16(%rsp)
    pushq GSI_STUBS_BYTES - 10(%rip)
    .byte 0xE9 /* jmp, in its long form */
    .long gsi_exit_hook - . - 4
    int3
    .endr
end gsi_instrumented_call
    .skip GSI_STUBS_BYTES /* made writable at the start */

    .section .note.GNU-stack, "", @progbits
