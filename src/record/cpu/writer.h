/* Names the frames of stacks, and writes them with the samples and switches that have them. */
#ifndef GS_RECORD_CPU_WRITER_H
#define GS_RECORD_CPU_WRITER_H

#include "record/backend.h"
#include "record/cpu/unwind.h"

/* Of a thread. Recordings hold the numbers, as their labels' codes. */
enum cpu_state {
    CPU_RUNNING = 1,
    CPU_BLOCKED,
    CPU_RUNNABLE,
    CPU_EXITED,
};

/* Set `recorder` in a zeroed one. */
struct cpu_writer {
    struct gs_recorder *recorder;
    struct cpu_binaries binaries;
    struct cpu_chain chain; /* the one to write next */

    struct gs_tuple_map known;      /* by part, binary and address: a place in `runs`, or an id */
    GS_VECTOR(uint32_t) runs;       /* an address's frames, and then 0 */
    GS_VECTOR(uint32_t) record;     /* a gs_rec_stack in the making */
    struct cpu_known_stack *recent; /* a table of fixed size */
    bool has_inferred, lacks_memory;
};

/* Writes the chain as the stack of that id. */
void cpu_write_stack(struct cpu_writer *writer, const struct gs_recorded_process *process,
                     uint32_t id);
/* The id of a sample's chain, which is written unless it was lately. GS_NONE on failure. */
int64_t cpu_intern_stack(struct cpu_writer *writer, const struct gs_recorded_process *process);

struct cpu_sample {
    int64_t thread, time, duration;
    int64_t stack, cpu; /* may be GS_NONE */
    enum cpu_state state;
};

void cpu_write_sample(struct cpu_writer *writer, const struct gs_recorded_process *process,
                      struct cpu_sample sample);
/* The thread takes on that state. It has no duration or stack. */
void cpu_write_switch(struct cpu_writer *writer, const struct gs_recorded_process *process,
                      struct cpu_sample change);
/* Remarks on what could not be named. */
void cpu_writer_finish(struct cpu_writer *writer);
void cpu_writer_free(struct cpu_writer *writer);

#endif
