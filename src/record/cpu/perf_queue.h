/* The records that were taken out of perf's rings, and wait to be handled in order of time. */
#ifndef GS_RECORD_CPU_PERF_QUEUE_H
#define GS_RECORD_CPU_PERF_QUEUE_H

#include "base/buffer.h"
#include "record/cpu/perf_rings.h"

/* What the queue expects of each sample, and of the end of other records. */
#define CPU_PERF_SAMPLE_TYPE                                                        \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_REGS_USER | \
     PERF_SAMPLE_STACK_USER)
#ifdef __aarch64__
#define CPU_PERF_REGISTERS (UINT64_C(0xF) << 29) /* x29, x30, sp, pc */
#else
#define CPU_PERF_REGISTERS UINT64_C(0x1C2) /* rbx, rbp, rsp, rip */
#endif

/* Set `period` in a zeroed one. */
struct cpu_perf_queue {
    int64_t period;
    struct gs_buffer items;
    int64_t lost, lost_in_rings, throttled;
};

void cpu_queue_add(struct cpu_perf_queue *queue, const struct perf_event_header *record);
/* Hands over the items up to that time, in order, and keeps the rest. Returns how many were lost
 * for lack of memory. */
int64_t cpu_queue_release(struct gs_buffer *items, int64_t until,
                          void (*take)(void *user, const struct cpu_perf_item *item), void *user);

#endif
