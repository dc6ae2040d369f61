/* First instructions that are hard or impossible to move, and a caller that trusts its callee with
 * every register. */
.macro function name, alignment=4
    .globl \name
    .type \name, @function
    .p2align \alignment
\name:
.endm

.macro end name
    .size \name, . - \name
.endm

    .data
number: .long 40
pointer: .quad add_three

    .text
add_three:
    lea 3(%rdi), %eax
    ret

function timed_relative_with_immediate
    addl $1, number(%rip)
    mov number(%rip), %eax
    ret
end timed_relative_with_immediate

function timed_short_branch
    test %edi, %edi
    jz 1f
    lea 10(%rdi), %eax
    ret
1:  mov $-1, %eax
    ret
end timed_short_branch

function timed_calling
    push %rax
    call add_three
    pop %rcx
    ret
end timed_calling

function timed_calling_indirectly
    push %rax
    call *pointer(%rip)
    pop %rcx
    ret
end timed_calling_indirectly

function timed_marked
    endbr64
    lea 5(%rdi), %eax
    ret
end timed_marked

function timed_padded
    mov %edi, %eax
    ret
end timed_padded

function timed_jumping
    jmp timed_padded
end timed_jumping

function refused_short
    mov %edi, %eax
    ret
end refused_short

function refused_loop, 0
    mov %edi, %eax
1:  sub $2, %eax
    jns 1b
    ret
end refused_loop

function refused_entered
    inc %edi
2:  lea 100(%rdi), %eax
    ret
end refused_entered

function refused_unmovable
    mov %edi, %ecx
    jrcxz 1f
    inc %ecx
1:  mov %ecx, %eax
    ret
end refused_unmovable

    .skip 200, 0xCC
function timed_entering
    jmp 2b
end timed_entering

function timed_touching_nothing
    nopl 0x100(%rax)
    ret
end timed_touching_nothing

#define GENERAL rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

/* Loads a struct registers, calls, and stores it again. It needs AVX. */
function call_with_registers
    push %rbx
    mov %rdi, %rbx
    .irp i, VECTORS
    vmovdqu 32 * \i(%rbx), %ymm\i
    .endr
    .set at, 512
    .irp register, GENERAL
    mov at(%rbx), %\register
    .set at, at + 8
    .endr
    cmp %rax, %rcx
    pushf
    popq at(%rbx)
    call timed_touching_nothing
    pushf
    popq at + 8(%rbx)
    .irp i, VECTORS
    vmovdqu %ymm\i, 32 * \i(%rbx)
    .endr
    .set at, 512
    .irp register, GENERAL
    mov %\register, at(%rbx)
    .set at, at + 8
    .endr
    vzeroupper
    pop %rbx
    ret
end call_with_registers

    .section .note.GNU-stack, "", @progbits
