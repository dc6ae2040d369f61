/* Modules and unwinding, which serve gsc_stack and the sampler. */
#ifndef GS_CAPTURE_CORE_STACKS_H
#define GS_CAPTURE_CORE_STACKS_H

#include "core/capture.h"

/* Logs the libraries that were loaded or unloaded since it last ran. In a forked child it logs only
 * those of the parent, since the dynamic linker's lock may be held there for ever. */
GSC_EXPORT void gsc_log_modules(struct gsc_thread *thread);

/* modules.c */

/* Changes whenever an address on a stack may have come to mean something else. */
uint32_t gsc_module_epoch(void);
/* Makes sure that the modules of a new stack are logged. */
void gsc_note_stack(struct gsc_thread *thread, void *const *addresses, size_t count);
/* Whether a library that was on a stack has been unloaded. */
bool gsc_lost_unwound_module(void);

/* In the child of a process with threads, one of which may have been in the dynamic linker. */
bool gsc_may_have_stuck_locks(void);
/* These enclose work that takes locks of the dynamic linker or the unwinder. The first says no in a
 * child that was forked during such work, and then the second is not called. */
bool gsc_begin_locking(void);
void gsc_end_locking(void);

/* unwinder.c */

/* The thread's return addresses, leaf first. */
size_t gsc_unwind(void **addresses, size_t most);

#endif
