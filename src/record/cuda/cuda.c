/* The launcher's side of recording CUDA: its flags, and what a process cannot say of itself. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "record/cuda/backends.h"
#include "record/cuda/raw.h"
#include "record/cuda/sass.h"
#include "record/cuda/toolkit.h"

#define NOT_BUILT "this gpuscope was built without CUPTI's headers"
#define HOW_TO_BUILD "Install the CUDA toolkit and run `make` again; see docs/record/nvidia.md."
#define HOW_TO_PERMIT                                                    \
    "Run as root or with CAP_SYS_ADMIN, or load the nvidia module with " \
    "NVreg_RestrictProfilingToAdminUsers=0."

enum {
    SHORTEST_PERIOD = 5,
    LONGEST_PERIOD = 31
};

struct cuda {
    struct gs_recorder *recorder;
    bool is_asked_for, was_loaded;
    struct gs_tuple_map states; /* a process's id to its gs_raw_cuda_state */
    struct cuda_sass sass;
};

static int refuse(const char *flag, const char *value, const char *choices, struct gs_error *err)
{
    gs_error_set(err, 0, GS_ERROR_USAGE, "--%s cannot be \"%s\"", flag, value);
    return gs_hint(err, "Use %s.", choices);
}

static int choose_period(const struct gs_call *call, int64_t *period, struct gs_error *err)
{
    static const struct {
        const char *name;
        int64_t exponent;
    } periods[] = { { "min", 5 }, { "low", 10 }, { "mid", 14 }, { "high", 18 }, { "max", 22 } };
    const char *name = gs_call_text(call, "sampling-period");

    *period = gs_call_integer(call, "sampling-period-exp");
    if (*period != GS_NONE)
        return *period >= SHORTEST_PERIOD && *period <= LONGEST_PERIOD
                   ? 0
                   : refuse("sampling-period-exp", gs_call_text(call, "sampling-period-exp"),
                            "a number from 5 to 31", err);
    for (size_t i = 0; i < GS_COUNT(periods); i++) {
        *period = periods[i].exponent;
        if (strcmp(periods[i].name, name ? name : "low") == 0)
            return 0;
    }
    return refuse("sampling-period", name, "min, low, mid, high or max", err);
}

static int check_needs(const struct gs_recorder *recorder, const struct gs_call *call,
                       struct gs_error *err)
{
    static const char *const stall_flags[] = { "sampling-period", "sampling-period-exp",
                                               "show-all-stalls" };

    for (size_t i = 0; !gs_call_has(call, "stalls") && i < GS_COUNT(stall_flags); i++) {
        if (gs_call_has(call, stall_flags[i])) {
            gs_error_set(err, 0, GS_ERROR_USAGE, "--%s needs --stalls", stall_flags[i]);
            return gs_hint(err, "Add --stalls, or leave it out.");
        }
    }
    if (gs_call_has(call, "stalls") && !gs_recorder_traces(recorder, "cuda") &&
        !gs_recorder_traces(recorder, "rocm")) {
        gs_error_set(err, 0, GS_ERROR_USAGE,
                     "--stalls needs cuda or rocm, which --trace leaves out");
        return gs_hint(err, "Add one of them to --trace.");
    }
    return 0;
}

static int pass_flags(struct gs_recorder *recorder, const struct gs_call *call,
                      struct gs_error *err)
{
    const char *graphs = gs_call_text(call, "cuda-graphs");
    bool is_whole = graphs && strcmp(graphs, "whole") == 0;
    char number[24];
    int64_t period;

    if (check_needs(recorder, call, err) || choose_period(call, &period, err))
        return -1;
    if (graphs && !is_whole && strcmp(graphs, "nodes") != 0)
        return refuse("cuda-graphs", graphs, "nodes or whole", err);
    if (is_whole)
        gs_recorder_set(recorder, "cuda-whole-graphs", "1");
    snprintf(number, sizeof(number), "%d", (int)period);
    if (gs_call_has(call, "stalls"))
        gs_recorder_set(recorder, "stall-period",
                        gs_arena_text(gs_recorder_arena(recorder), number));
    return 0;
}

static void pass_libraries(struct gs_recorder *recorder)
{
    struct gs_arena *arena = gs_recorder_arena(recorder);
    const char *chosen = getenv(CUDA_CUPTI_VARIABLE);
    const char *found = cuda_list_cupti(gs_recorder_program(recorder), arena);
    const char *list =
        gs_arena_printf(arena, "%slibcupti.so.13:libcupti.so.12", found ? found : "");

    if (chosen && *chosen)
        gs_recorder_set(recorder, "cupti-chosen", chosen);
    if (list)
        gs_recorder_set(recorder, "cupti", list);
    gs_recorder_set(recorder, "cuda", "1");
}

/* On a machine with AMD's driver, --stalls may be meant for that. */
static bool is_wanted(const struct gs_recorder *recorder, const struct gs_call *call)
{
    return gs_recorder_is_asked_for(recorder, "cuda") ||
           (gs_call_has(call, "stalls") && access("/dev/kfd", F_OK) != 0);
}

static int prepare(struct gs_recorder *recorder, const struct gs_call *call, void **state,
                   struct gs_error *err)
{
    struct gs_arena *arena = gs_recorder_arena(recorder);
    bool is_completing = gs_recorder_is_completing(recorder);
    bool is_asked_for = !is_completing && is_wanted(recorder, call);

    if (!is_completing) {
        if (pass_flags(recorder, call, err))
            return -1;
        if (!gs_recorder_traces(recorder, "cuda"))
            return 0;
        if (!gs_recorder_inject(recorder, "CUDA_INJECTION64_PATH", "cupti")) {
            if (is_asked_for || cuda_driver_release(arena))
                gs_recorder_remark(recorder, GS_REC_WARNING, GS_REC_KIND_TEXT, "cuda-not-built",
                                   GS_REC_NONE,
                                   "CUDA is not recorded: " NOT_BUILT ". " HOW_TO_BUILD);
            return 0;
        }
        pass_libraries(recorder);
    }

    struct cuda *cuda = gs_arena_new(arena, struct cuda, 1);

    if (!cuda)
        return gs_fail_memory(err);
    *cuda = (struct cuda){ recorder, is_asked_for, .states.keys.width = 1 };
    *state = cuda;
    return 0;
}

static void take(void *state, const struct gs_recorded_process *process, int64_t thread,
                 const struct gs_rec_head *record)
{
    struct cuda *cuda = state;

    (void)thread;
    if (record->type == GS_REC_INSTRUCTION) {
        cuda_sass_note(&cuda->sass, process, record);
    } else if (record->type == GS_RAW_CUDA && gs_rec_size(record) >= sizeof(struct gs_raw_cuda)) {
        int64_t *known = gs_tuple_map_at(&cuda->states, (int64_t[]){ process->id }, GS_NONE);

        cuda->was_loaded = true;
        if (known)
            *known = ((const struct gs_raw_cuda *)record)->state;
    }
}

static void process_ended(void *state, const struct gs_recorded_process *process)
{
    struct cuda *cuda = state;

    if (gs_tuple_map_get(&cuda->states, (int64_t[]){ process->id }) == GS_CUDA_TRACING)
        gs_recorder_remark(cuda->recorder, GS_REC_WARNING, GS_REC_KIND_TEXT, "gpu-work-cut-off", 1,
                           "CUDA processes ended by a signal or _exit, before CUPTI gave up its "
                           "last records. Their final 100 ms or more of GPU work may be missing.");
}

static void finish(void *state, int64_t status)
{
    struct cuda *cuda = state;
    struct gs_recorder *recorder = cuda->recorder;

    (void)status;
    if (cuda->is_asked_for && !cuda->was_loaded)
        gs_recorder_remark(
            recorder, GS_REC_WARNING, GS_REC_KIND_TEXT, "cuda-unused", GS_REC_NONE,
            "No recorded process started the CUDA driver, so there is no CUDA work.");
    if (cuda->sass.sampled.count)
        cuda_sass_resolve(
            &cuda->sass, recorder,
            cuda_find_disassembler(gs_recorder_program(recorder), gs_recorder_arena(recorder)));
}

static void release(void *state)
{
    struct cuda *cuda = state;

    gs_tuple_map_free(&cuda->states);
    cuda_sass_free(&cuda->sass);
}

static struct gs_check examine_tracing(struct gs_arena *arena)
{
    const char *driver = cuda_driver_release(arena);
    const char *chosen = getenv(CUDA_CUPTI_VARIABLE);
    const char *cupti = chosen && *chosen ? chosen : cuda_list_cupti(NULL, arena);

    if (!gs_capture_library("cupti", arena))
        return (struct gs_check){ "cuda", "off", "Not built: " NOT_BUILT, HOW_TO_BUILD };
    if (!driver)
        return (struct gs_check){ "cuda", "off", "There is no NVIDIA driver",
                                  "On a machine with an NVIDIA GPU, install its driver. Start a "
                                  "container with --gpus." };
    if (!cupti || !*cupti || (cupti == chosen && access(chosen, R_OK) != 0))
        return (struct gs_check){ "cuda", "limited",
                                  "No libcupti was found; only a program that brings its own, as "
                                  "PyTorch does, can be recorded",
                                  "Install the CUDA toolkit or `pip install nvidia-cuda-cupti`, or "
                                  "name the file in " CUDA_CUPTI_VARIABLE "." };
    return (struct gs_check){ "cuda", "ready",
                              gs_arena_printf(arena, "Driver %s, with %.*s",
                                              *driver ? driver : "present",
                                              (int)strcspn(cupti, ":"), cupti) };
}

static struct gs_check examine_stalls(const struct gs_check *tracing, struct gs_arena *arena)
{
    const char *disassembler = cuda_find_disassembler(NULL, arena);

    if (strcmp(tracing->status, "off") == 0)
        return (struct gs_check){ "cuda.stalls", "off", "CUDA cannot be recorded" };
    if (cuda_counters_are_denied())
        return (struct gs_check){ "cuda.stalls", "off",
                                  "The driver allows sampling only to administrators",
                                  HOW_TO_PERMIT };
    if (!disassembler)
        return (struct gs_check){ "cuda.stalls", "limited",
                                  "Without nvdisasm, instructions are known only by their offset",
                                  "Put the CUDA toolkit's bin folder on PATH." };
    return (struct gs_check){ "cuda.stalls", "ready",
                              gs_arena_printf(arena, "With SASS from %s", disassembler) };
}

static bool examine(gs_checks *checks, struct gs_arena *arena)
{
    struct gs_check tracing = examine_tracing(arena);

    return gs_vector_push(checks, tracing) &&
           gs_vector_push(checks, examine_stalls(&tracing, arena));
}

const struct gs_backend gs_cuda_backend = {
    prepare,          .take = take,    .process_ended = process_ended,
    .finish = finish, .free = release, .examine = examine,
};
