/* Adds the text of sampled instructions to a recording, from the modules that the program saved. */
#ifndef GS_RECORD_CUDA_SASS_H
#define GS_RECORD_CUDA_SASS_H

#include "base/string_set.h"
#include "base/tuple_set.h"
#include "record/backend.h"

/* Zeroed, it is empty. */
struct cuda_sass {
    struct gs_string_set functions;
    struct gs_tuple_map places; /* (module, function, offset) to its last item of `sampled` */
    GS_VECTOR(struct cuda_sampled {
        struct gs_recorded_process process;
        uint32_t id;
        int64_t earlier; /* the same instruction in another process, or GS_NONE */
    })
    sampled;
    int64_t without_line;
};

void cuda_sass_note(struct cuda_sass *sass, const struct gs_recorded_process *process,
                    const struct gs_rec_head *instruction);
/* Once the program has ended: a large module takes seconds. `disassembler` may be NULL. */
void cuda_sass_resolve(struct cuda_sass *sass, struct gs_recorder *recorder,
                       const char *disassembler);
void cuda_sass_free(struct cuda_sass *sass);

#endif
