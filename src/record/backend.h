/* A back end is the launcher's side of one thing that can be recorded. It reads its flags, has its
 * library injected, and may add records of its own. All its functions run on one thread. */
#ifndef GS_RECORD_BACKEND_H
#define GS_RECORD_BACKEND_H

#include <sys/types.h>

#include "record/event_log.h"
#include "result/verb.h"

struct gs_recorder;
struct gs_part_file;

/* One program image. It lasts until the back ends have been told of its end. */
struct gs_recorded_process {
    uint32_t id; /* of its GS_REC_PROCESS; a later image has a greater one */
    int64_t pid, parent_pid, rank;
    int64_t start;
    struct gs_part_file *part;
};

/* A row of `gpuscope doctor`. */
struct gs_check {
    const char *key;    /* such as "cpu.perf-events" */
    const char *status; /* "ready", "limited" or "off" */
    const char *detail;
    const char *remedy; /* NULL if there is nothing to do */
};

typedef GS_VECTOR(struct gs_check) gs_checks;

/* All but the first function are optional. None can fail once the program runs: they remark. */
struct gs_backend {
    /* Before anything is made. Leaving `*state` NULL means that nothing more is called. When an
     * unfinished recording is completed, the call has no flags, and only `take`, `process_ended`,
     * `finish` and `free` follow; `take` first gets the stored GS_REC_MODULE records again. */
    int (*prepare)(struct gs_recorder *recorder, const struct gs_call *call, void **state,
                   struct gs_error *err);
    /* The program's process exists, and will exec once all back ends have returned. */
    int (*attach)(void *state, pid_t pid, struct gs_error *err);
    /* Each logged record but the events. Its size is checked, and its content is not. */
    void (*take)(void *state, const struct gs_recorded_process *process, int64_t thread,
                 const struct gs_rec_head *record);
    /* After each draining of the logs: at least every 50 ms, and once after the program's end. */
    void (*poll)(void *state, int64_t now);
    void (*process_ended)(void *state, const struct gs_recorded_process *process);
    /* `status` is the program's, as a shell gives it; GS_NONE if it is not known. */
    void (*finish)(void *state, int64_t status);
    void (*free)(void *state);
    /* For `doctor`. Texts go in the arena. False when memory runs out. */
    bool (*examine)(gs_checks *checks, struct gs_arena *arena);
};

/* Ends with NULL. */
extern const struct gs_backend *const gs_backends[];

/* Now, on the clock of recordings. */
int64_t gs_boot_time(void);

/* For `prepare`. Running out of memory marks the arena, which the launcher checks. */

struct gs_arena *gs_recorder_arena(struct gs_recorder *recorder);
/* Whether --trace, or its default, names it. */
bool gs_recorder_traces(const struct gs_recorder *recorder, const char *name);
/* Whether --trace names it outright, so that the user should hear if it cannot be had. */
bool gs_recorder_is_asked_for(const struct gs_recorder *recorder, const char *name);
bool gs_recorder_is_completing(const struct gs_recorder *recorder);
/* The path of libgpuscope-NAME.so; NULL if it was not built. */
const char *gs_capture_library(const char *name, struct gs_arena *arena);
/* Adds that library to LD_PRELOAD, or puts it in another variable. False if it was not built. */
bool gs_recorder_preload(struct gs_recorder *recorder, const char *name);
bool gs_recorder_inject(struct gs_recorder *recorder, const char *variable, const char *name);
void gs_recorder_set_variable(struct gs_recorder *recorder, const char *name, const char *value);
/* For gsc_setting. Names are in lower case. */
void gs_recorder_set(struct gs_recorder *recorder, const char *name, const char *value);
/* Puts words before the command, to run it under another program. */
void gs_recorder_wrap(struct gs_recorder *recorder, const char *const *words, size_t count);
/* The file that the command names, found as a shell would. */
const char *gs_recorder_program(const struct gs_recorder *recorder);
/* The recording's folder, absolute; and this launcher's name in it: "main" or "rank-3". */
const char *gs_recorder_folder(const struct gs_recorder *recorder);
const char *gs_recorder_name(const struct gs_recorder *recorder);
/* The folder in the recording for another profiler's files; NULL when memory runs out. */
const char *gs_companion_folder(const struct gs_recorder *recorder);

/* From `attach` on. */

/* Says that the companion folder got files. */
void gs_recorder_add_companion(struct gs_recorder *recorder, int64_t file_count);
const char *gs_recorder_log_folder(const struct gs_recorder *recorder);
/* `poll` is called soon after the descriptor becomes readable. A hang-up ends the watch. */
void gs_recorder_watch(struct gs_recorder *recorder, int fd);
bool gs_recorder_capturing(const struct gs_recorder *recorder);
/* The same for a moment of the recent past. */
bool gs_recorder_captured(const struct gs_recorder *recorder, int64_t time);
/* The live processes, oldest first; NULL past the last. */
const struct gs_recorded_process *gs_recorder_process_at(const struct gs_recorder *recorder,
                                                         size_t index);
/* The latest live image of the pid, or NULL. A process is known from when it loads the injected
 * library or, after a fork, first logs. */
const struct gs_recorded_process *gs_recorder_find(const struct gs_recorder *recorder, int64_t pid);
/* The same, but it adds one that is not known, unless --ranks leaves out its parent. */
const struct gs_recorded_process *gs_recorder_adopt(struct gs_recorder *recorder, int64_t pid,
                                                    int64_t parent_pid, const char *name);

/* These write to the process's part, in which alone the ids hold. A failure stops the recording.
 * A NULL process means the launcher's own part, and the program that it started. */

uint32_t gs_recorder_new_id(struct gs_recorder *recorder);
/* Equal labels get one id. The texts may be NULL. */
uint32_t gs_recorder_label(struct gs_recorder *recorder, const struct gs_recorded_process *process,
                           enum gs_rec_kind kind, const char *name, const char *variant);
void gs_recorder_event(struct gs_recorder *recorder, const struct gs_recorded_process *process,
                       int64_t thread, uint32_t label, int64_t start, int64_t end,
                       const struct gs_rec_fields *fields);
/* `size` bytes from `head`, whose type and id are set, and then the texts. */
void gs_recorder_define(struct gs_recorder *recorder, const struct gs_recorded_process *process,
                        const struct gs_rec_head *head, size_t size, const char *const *texts,
                        size_t text_count);
/* See gs_rec_remark. It may be called from `prepare` on, and also shows in the closing summary. */
void gs_recorder_remark(struct gs_recorder *recorder, enum gs_rec_weight weight,
                        enum gs_rec_kind kind, const char *code, int64_t count, const char *format,
                        ...) GS_PRINTF(6, 7);

#endif
