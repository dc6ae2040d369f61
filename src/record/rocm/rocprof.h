/* What the files of this folder share. */
#ifndef GS_RECORD_ROCM_ROCPROF_H
#define GS_RECORD_ROCM_ROCPROF_H

#include "record/rocm/rocm.h"

struct rocprof {
    const char *path; /* NULL if there is none */
    const char *help; /* what --help printed, since flags vary by release; NULL if that failed */
};

typedef GS_VECTOR(const char *) rocprof_words;

/* tool.c */

/* `given` may be NULL. Then it looks on PATH, in ROCM_PATH and in /opt/rocm. */
const char *rocprof_find(const char *given, struct gs_arena *arena);
/* What it prints for that one argument, or NULL. */
const char *rocprof_ask(const char *path, const char *argument, struct gs_arena *arena);
bool rocprof_has(const struct rocprof *tool, const char *word);
bool rocprof_sees_gpu(void);
bool rocprof_examine(gs_checks *checks, struct gs_arena *arena);

/* command.c: the words that go before the program. */
int rocprof_plan(struct gs_recorder *recorder, const struct gs_call *call,
                 const struct rocprof *tool, const char *folder, rocprof_words *words,
                 struct gs_error *err);

/* results.c */

struct rocprof_results {
    int64_t files, thread_traces;
    int64_t unscrubbed; /* databases that still hold the program's environment */
};

/* Counts what was written, and empties the environment that a database holds. */
void rocprof_collect(const char *folder, struct rocprof_results *results);

#endif
