/* The launcher's side of --instrument: it checks the patterns, and says what was not patched. */
#include <stdio.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/staging.h"
#include "base/string_set.h"
#include "record/functions/functions.h"
#include "record/raw_functions.h"

#ifdef __x86_64__
#define WHY_OFF "gpuscope was built without Capstone, or without a static PCRE2 or C++ library"
#define REMEDY "Install libcapstone-dev and g++, and build gpuscope again."
#else
#define WHY_OFF "it can only patch x86-64 programs"
#define REMEDY "Mark the functions with NVTX or ROCTx ranges instead."
#endif

enum {
    MOST_NAMES = 12, /* in one remark */
    LONGEST_NAME = 200,
};

struct instrument {
    struct gs_recorder *recorder;
    const char *patterns[GS_LOG_MOST_PATTERNS];
    size_t pattern_count;
    uint64_t matched;
    bool has_stripped_program;
    struct gs_string_set refused[GS_REFUSAL_COUNT];
};

static const struct {
    const char *code, *reason;
} refusals[GS_REFUSAL_COUNT] = {
    [GS_REFUSED_SHORT] = { "unpatched-too-short", "shorter than a jump" },
    [GS_REFUSED_JUMPED_INTO] = { "unpatched-jumped-into", "code jumps into the first bytes" },
    [GS_REFUSED_UNMOVABLE] = { "unpatched-unmovable", "the first instructions cannot be moved" },
    [GS_REFUSED_SIZELESS] = { "unpatched-sizeless", "the symbol has no size" },
    [GS_REFUSED_INDIRECT] = { "unpatched-indirect", "an IFUNC, which only picks a variant" },
    [GS_REFUSED_SPECIAL] = { "unpatched-special", "no ordinary call, or the recorder needs it" },
    [GS_REFUSED_GO] = { "unpatched-go", "Go moves its stacks" },
    [GS_REFUSED_UNWRITABLE] = { "unpatched-unwritable", "the code may not be changed" },
    [GS_REFUSED_NO_MEMORY] = { "unpatched-no-memory", "no memory was free near the code" },
    [GS_REFUSED_UNREADABLE] = { "unpatched-unreadable", "the file is unreadable or has changed" },
};

const struct gs_flag gs_instrument_flag = { "instrument", "REGEX",
                                            "Time every call of the functions whose names match",
                                            .repeatable = true };

static int check_pattern(const char *pattern, struct gs_error *err)
{
    PCRE2_UCHAR reason[128];
    size_t offset;
    int code;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);

    pcre2_code_free(compiled);
    if (compiled)
        return 0;
    pcre2_get_error_message(code, reason, sizeof reason);
    gs_error_set(err, 0, GS_ERROR_USAGE, "--instrument '%s' is no regular expression: %s.", pattern,
                 (const char *)reason);
    return gs_hint(err, "It may match any part of a name: write gemm, not *gemm*. Put a backslash "
                        "before ( [ * + and ? to match them as they are.");
}

static int take_patterns(struct instrument *instrument, const struct gs_call *call,
                         struct gs_error *err)
{
    const char *pattern;

    for (size_t i = 0; (pattern = gs_call_text_at(call, gs_instrument_flag.name, i)); i++) {
        char name[32];

        if (i == GS_LOG_MOST_PATTERNS) {
            gs_error_set(err, 0, GS_ERROR_USAGE, "--instrument was given over %zu times.", i);
            return gs_hint(err, "Join the patterns with |.");
        }
        if (check_pattern(pattern, err))
            return -1;
        snprintf(name, sizeof name, "instrument%zu", i);
        gs_recorder_set(instrument->recorder, name, pattern);
        instrument->patterns[instrument->pattern_count++] = pattern;
    }
    return 0;
}

static int prepare(struct gs_recorder *recorder, const struct gs_call *call, void **state,
                   struct gs_error *err)
{
    struct instrument *instrument;

    if (!gs_call_has(call, gs_instrument_flag.name))
        return 0;
    instrument = gs_arena_new(gs_recorder_arena(recorder), struct instrument, 1);
    if (!instrument)
        return gs_fail_memory(err);
    *instrument = (struct instrument){ recorder };
    if (take_patterns(instrument, call, err))
        return -1;
    if (!gs_recorder_preload(recorder, "instrument")) {
        gs_error_set(err, 0, "record.instrument-off", "--instrument is off: " WHY_OFF ".");
        return gs_hint(err, REMEDY);
    }
    *state = instrument;
    return 0;
}

static void take(void *state, const struct gs_recorded_process *process, int64_t thread,
                 const struct gs_rec_head *record)
{
    struct instrument *instrument = state;
    const struct gs_raw_patching *patching = (const struct gs_raw_patching *)record;
    struct gs_buffer text = { 0 };

    (void)process;
    (void)thread;
    if (record->type != GS_RAW_PATCHING || gs_rec_size(record) <= sizeof *patching)
        return;
    instrument->matched |= patching->matched;
    instrument->has_stripped_program |= patching->is_stripped_program != 0;

    const char *function = (const char *)(patching + 1);
    int room = (int)(gs_rec_size(record) - sizeof *patching), size = (int)strnlen(function, room);

    if (!patching->refusal || patching->refusal >= GS_REFUSAL_COUNT || size == room)
        return;
    gs_buffer_printf(&text, "%s in %.*s", size ? function : "all", room - size - 1,
                     function + size + 1);
    if (!text.failed)
        gs_string_add(&instrument->refused[patching->refusal],
                      (struct gs_slice){ text.data, text.size });
    gs_buffer_free(&text);
}

static bool write_refusals(const struct instrument *instrument, const char *path)
{
    FILE *file = fopen(path, "we");

    for (size_t refusal = 0; file && refusal < GS_REFUSAL_COUNT; refusal++) {
        const struct gs_string_set *names = &instrument->refused[refusal];

        for (size_t i = 0; i < names->ends.count; i++)
            fprintf(file, "%s\t%s\n", refusals[refusal].code, gs_string_at(names, i).data);
    }
    return file && !(ferror(file) | fclose(file));
}

/* The name of a file in the recording that lists them all, or NULL. */
static const char *list_refusals(const struct instrument *instrument)
{
    struct gs_arena *arena = gs_recorder_arena(instrument->recorder);
    const char *path =
        gs_arena_printf(arena, "%s/%s.unpatched.txt", gs_recorder_folder(instrument->recorder),
                        gs_recorder_name(instrument->recorder));
    struct gs_staging staging;
    struct gs_error err;
    bool is_written;

    if (!path || gs_staging_plan(&staging, path, arena, &err) || gs_staging_begin(&staging, &err))
        return NULL;
    is_written = write_refusals(instrument, staging.draft) && !gs_staging_publish(&staging, &err);
    gs_staging_end(&staging);
    return is_written ? strrchr(path, '/') + 1 : NULL;
}

static void remark_refusal(const struct instrument *instrument, size_t refusal, const char *list)
{
    const struct gs_string_set *names = &instrument->refused[refusal];
    size_t count = names->ends.count;
    struct gs_buffer text = { 0 };

    for (size_t i = 0; i < count && i < MOST_NAMES; i++)
        gs_buffer_printf(&text, "%s%.*s", i ? "; " : "", LONGEST_NAME, gs_string_at(names, i).data);
    if (count > MOST_NAMES)
        gs_buffer_printf(&text, "; and %zu more", count - MOST_NAMES);
    if (count > MOST_NAMES && list)
        gs_buffer_printf(&text, ", which the recording's %s lists", list);
    gs_recorder_remark(instrument->recorder, GS_REC_WARNING, GS_REC_KIND_RANGE,
                       refusals[refusal].code, GS_REC_NONE, "Not instrumented (%s): %s.",
                       refusals[refusal].reason, gs_buffer_text(&text));
    gs_buffer_free(&text);
}

static void remark_unmatched(const struct instrument *instrument)
{
    struct gs_buffer text = { 0 };

    for (size_t i = 0; i < instrument->pattern_count; i++) {
        if (!(instrument->matched >> i & 1))
            gs_buffer_printf(&text, "%s'%s'", text.size ? " or " : "", instrument->patterns[i]);
    }
    if (text.size)
        gs_recorder_remark(instrument->recorder, GS_REC_WARNING, GS_REC_KIND_RANGE,
                           "instrument-no-match", GS_REC_NONE,
                           "No function matched --instrument %s. %s", gs_buffer_text(&text),
                           instrument->has_stripped_program
                               ? "The program is stripped: use a build that has its symbols."
                               : "One that was always inlined has no symbol; `nm -C` lists those "
                                 "that do.");
    gs_buffer_free(&text);
}

static void finish(void *state, int64_t status)
{
    const struct instrument *instrument = state;
    const char *list = NULL;

    (void)status;
    remark_unmatched(instrument);
    for (size_t refusal = 0; refusal < GS_REFUSAL_COUNT; refusal++) {
        size_t count = instrument->refused[refusal].ends.count;

        if (count > MOST_NAMES && !list)
            list = list_refusals(instrument);
        if (count)
            remark_refusal(instrument, refusal, list);
    }
}

static void free_state(void *state)
{
    struct instrument *instrument = state;

    for (size_t refusal = 0; refusal < GS_REFUSAL_COUNT; refusal++)
        gs_string_set_free(&instrument->refused[refusal]);
}

static bool examine(gs_checks *checks, struct gs_arena *arena)
{
    struct gs_check check = { "instrument", "ready",
                              "--instrument patches functions as they load" };

    if (!gs_capture_library("instrument", arena))
        check = (struct gs_check){ "instrument", "off", WHY_OFF, REMEDY };
    return gs_vector_push(checks, check);
}

const struct gs_backend gs_instrument_backend = {
    .prepare = prepare, .take = take, .finish = finish, .free = free_state, .examine = examine
};
