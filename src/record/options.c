/* The flags of `record` that belong to no back end. */
#include "base/text.h"
#include "record/recorder.h"

static const struct {
    const char *name;
    bool is_default;
} sources[] = {
    { "cuda", true }, { "rocm", true }, { "opencl", true }, { "markers", true },
    { "mpi", true },  { "nccl", true }, { "omp", true },    { "telemetry", true },
    { "locks" },      { "alloc" },      { "sched" },
};

static unsigned bit_of(struct gs_slice name)
{
    for (size_t i = 0; i < GS_COUNT(sources); i++) {
        if (gs_is_one_of(name, sources[i].name))
            return 1U << i;
    }
    return 0;
}

bool gs_recorder_traces(const struct gs_recorder *recorder, const char *name)
{
    return recorder->options.traced & bit_of(gs_slice_of(name));
}

bool gs_recorder_is_asked_for(const struct gs_recorder *recorder, const char *name)
{
    return recorder->options.asked_for & bit_of(gs_slice_of(name));
}

static int refuse_source(struct gs_slice word, struct gs_error *err)
{
    struct gs_buffer names = { 0 };

    for (size_t i = 0; i < GS_COUNT(sources); i++)
        gs_buffer_printf(&names, "%s, ", sources[i].name);
    gs_error_set(err, 0, GS_ERROR_USAGE, "--trace does not take '%.*s'", (int)word.size, word.data);
    gs_error_set_hint(err, "The choices are: %sdefault, none. A - before one leaves it out.",
                      gs_buffer_text(&names));
    gs_buffer_free(&names);
    return -1;
}

static int read_sources(struct gs_record_options *options, const char *list, struct gs_error *err)
{
    struct gs_slice rest = gs_slice_of(list), word;
    unsigned defaults = 0;

    for (size_t i = 0; i < GS_COUNT(sources); i++)
        defaults |= (unsigned)sources[i].is_default << i;
    options->traced = !list || *list == '-' ? defaults : 0;
    while (list && gs_next_item(&rest, ',', &word)) {
        bool is_left_out = word.size && *word.data == '-';
        unsigned bit =
            bit_of((struct gs_slice){ word.data + is_left_out, word.size - is_left_out });

        if (!bit && !gs_is_one_of(word, "default,none"))
            return refuse_source(word, err);
        options->traced |= gs_is_one_of(word, "default") ? defaults : 0;
        options->traced = is_left_out ? options->traced & ~bit : options->traced | bit;
        options->asked_for = (options->asked_for | bit) & options->traced;
    }
    return 0;
}

/* A bare number would be nanoseconds, as in other verbs, which nobody means here. */
static int read_time(const struct gs_call *call, const char *flag, int64_t *ns,
                     struct gs_error *err)
{
    const char *text = gs_call_text(call, flag);

    if (!text || (gs_ends_with(text, "s") && gs_parse_time(gs_slice_of(text), ns) &&
                  *ns >= (strcmp(flag, "delay") != 0) && *ns < INT64_MAX / 4))
        return 0;
    gs_error_set(err, 0, GS_ERROR_USAGE, "--%s needs a length of time, not '%s'", flag, text);
    return gs_hint(err, "Write it with its unit, as in 30s or 500ms.");
}

static int read_trigger(struct gs_recorder *recorder, const char *text, struct gs_error *err)
{
    enum gs_capture_trigger *trigger = &recorder->options.trigger;

    if (!text)
        return 0;
    if (strcmp(text, "api") == 0) {
        *trigger = GS_TRIGGER_API;
        gs_recorder_set(recorder, "capture-api", "1");
    } else if (strcmp(text, "signal") == 0) {
        *trigger = GS_TRIGGER_SIGNAL;
    } else if (gs_starts_with(text, "range:") && text[strlen("range:")]) {
        *trigger = GS_TRIGGER_RANGE;
        gs_recorder_set(recorder, "capture-range", text + strlen("range:"));
    } else {
        gs_error_set(err, 0, GS_ERROR_USAGE, "--capture-range does not take '%s'", text);
        return gs_hint(err, "The choices are: api, signal, and range:GLOB as in 'range:step*'.");
    }
    return 0;
}

int gs_read_record_options(struct gs_recorder *recorder, struct gs_error *err)
{
    const struct gs_call *call = recorder->call;
    struct gs_record_options *options = &recorder->options;
    const char *ranks = gs_call_text(call, "ranks");

    if (gs_log_rank_is_chosen(ranks, 0) < 0) {
        gs_error_set(err, 0, GS_ERROR_USAGE, "--ranks does not take '%s'", ranks);
        return gs_hint(err, "Give ranks and spans of ranks, as in 0,4-7.");
    }
    if (ranks)
        gs_recorder_set(recorder, "ranks", ranks);
    if (!gs_call_has(call, "no-stacks"))
        gs_recorder_set(recorder, "stacks", "1");
    recorder->rank = gs_log_rank();
    if (read_time(call, "delay", &options->delay, err) ||
        read_time(call, "duration", &options->duration, err) ||
        read_time(call, "last", &options->last, err) ||
        read_trigger(recorder, gs_call_text(call, "capture-range"), err))
        return -1;
    return read_sources(options, gs_call_text(call, "trace"), err);
}
