/* The launcher's side of --python. */
#include "record/functions/functions.h"

struct python {
    struct gs_recorder *recorder;
    bool was_seen;
};

const struct gs_flag gs_python_flag = {
    "python", NULL, "Record each call of a Python function, and waits for the GIL"
};

static int prepare(struct gs_recorder *recorder, const struct gs_call *call, void **state,
                   struct gs_error *err)
{
    struct python *python;

    if (!gs_call_has(call, gs_python_flag.name))
        return 0;
    if (!gs_recorder_preload(recorder, "python")) {
        gs_error_set(err, 0, "record.python-off", "--python needs libgpuscope-python.so.");
        return gs_hint(err, "Build or install gpuscope again; `gpuscope doctor` checks it.");
    }
    python = gs_arena_new(gs_recorder_arena(recorder), struct python, 1);
    if (!python)
        return gs_fail_memory(err);
    gs_recorder_set(recorder, "python", "");
    *python = (struct python){ recorder };
    *state = python;
    return 0;
}

static void take(void *state, const struct gs_recorded_process *process, int64_t thread,
                 const struct gs_rec_head *record)
{
    struct python *python = state;

    (void)process;
    (void)thread;
    python->was_seen |= record->type == GS_RAW_PYTHON;
}

static void finish(void *state, int64_t status)
{
    const struct python *python = state;

    (void)status;
    if (!python->was_seen)
        gs_recorder_remark(python->recorder, GS_REC_WARNING, GS_REC_KIND_PYTHON, "python-not-seen",
                           GS_REC_NONE,
                           "No Python frames were recorded: no CPython of a "
                           "version that --python knows, 3.9 to 3.14, was seen to run.");
}

static bool examine(gs_checks *checks, struct gs_arena *arena)
{
    struct gs_check check = { "python", "ready", "--python follows CPython 3.9 to 3.14" };

    if (!gs_capture_library("python", arena))
        check = (struct gs_check){ "python", "off", "libgpuscope-python.so is missing",
                                   "Build or install gpuscope again." };
    return gs_vector_push(checks, check);
}

const struct gs_backend gs_python_backend = {
    .prepare = prepare, .take = take, .finish = finish, .examine = examine
};
