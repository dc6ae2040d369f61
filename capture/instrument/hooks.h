/* What runs at each entry and exit. A function that takes part leaves the vector and x87 registers
 * alone, and reaches all other code through gsi_sheltered. */
#ifndef GS_CAPTURE_INSTRUMENT_HOOKS_H
#define GS_CAPTURE_INSTRUMENT_HOOKS_H

#define GSI_STUB_BYTES 16
#define GSI_STUBS_BITS 20
#define GSI_STUBS_BYTES (1 << GSI_STUBS_BITS)
#define GSI_XSAVE_PARTS 0xE7 /* x87, SSE, AVX and AVX-512 */
#define GSI_XSAVE_BYTES 2688

#ifndef __ASSEMBLER__

#include "core/cycles/clock.h"
#include "instrument/instrument.h"

/* The stack as the entry hook leaves it. */
struct gsi_registers {
    uintptr_t rbp, flags, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
    union {
        struct gsi_site *site; /* on the way in */
        uintptr_t body;        /* on the way out */
    };
    uintptr_t return_address;
};

/* stubs.S */
extern const char gsi_stubs[];
void gsi_entry_hook(void);
void gsi_call_keeping_vectors(void (*function)(void *), void *argument);

static inline bool gsi_is_stub(uintptr_t address)
{
    return address - (uintptr_t)gsi_stubs < GSI_STUBS_BYTES;
}

/* Where the return address is kept that a stub stands for. */
static inline _Atomic uintptr_t *gsi_stub_word(uintptr_t stub)
{
    return (_Atomic uintptr_t *)((stub & -(uintptr_t)GSI_STUB_BYTES) + GSI_STUBS_BYTES);
}

/* shelter.c */
typedef void (*gsi_work)(struct gsc_thread *thread, void *argument);
extern GSC_THREAD_LOCAL bool gsi_is_sheltered;
/* Calls `work` inside gsc_enter, with signals held back and no function timed. `held` is what
 * gsc_hold gave, or NULL. */
void gsi_sheltered(gsi_work work, void *argument, struct gsc_thread *held);

/* hooks.c */
/* False if the stubs cannot be used. */
bool gsi_start_hooks(void);
/* True if it has put a stub in place of the return address, to be jumped to. */
bool gsi_entered(struct gsi_registers *registers);
/* `slot` is where the call's return address lies on the stack. */
void gsi_returned(const uintptr_t *slot);

#endif
#endif
