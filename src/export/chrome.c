/* Chrome trace JSON, laid out as PyTorch's profiler does: a line for each event, and a "process"
 * for each GPU. */
#include <inttypes.h>

#include "export/drawing.h"
#include "output/json.h"

/* Viewers read microseconds as doubles, which hold every nanosecond well past this. */
#define LATEST_WITHOUT_BASE INT64_C(100000000000000)

struct chrome {
    const struct gs_trace *trace;
    struct gs_sink out;
    bool has_events;
    struct gs_tuple_set groups; /* (process, whether on a device, device) */
    GS_VECTOR(int64_t) pids;    /* by track */
    struct gs_buffer name;
};

static void put_text(struct chrome *chrome, const char *text)
{
    gs_json_put_text(&(struct gs_json_writer){ &chrome->out }, text);
}

static void put_integer(struct chrome *chrome, const char *prefix, int64_t value)
{
    gs_sink_text(&chrome->out, prefix);
    gs_sink_integer(&chrome->out, value);
}

static void put_microseconds(struct chrome *chrome, const char *prefix, uint64_t ns)
{
    char fraction[] = { '.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                        (char)('0' + ns % 10) };

    put_integer(chrome, prefix, (int64_t)(ns / 1000));
    gs_sink_add(&chrome->out, fraction, sizeof(fraction));
}

/* `members` are the first ones, already JSON. */
static void open_event(struct chrome *chrome, const char *members, const struct gs_track *track)
{
    gs_sink_text(&chrome->out, chrome->has_events ? ",\n{" : "\n{");
    gs_sink_text(&chrome->out, members);
    put_integer(chrome, ",\"pid\":", chrome->pids.items[track->number]);
    put_integer(chrome, ",\"tid\":", gs_shown_tid(track));
    chrome->has_events = true;
}

/* Writes the name that has been built, and clears it. */
static void write_name(struct chrome *chrome, const char *members, const struct gs_track *track)
{
    open_event(chrome, members, track);
    gs_sink_text(&chrome->out, ",\"args\":{\"name\":");
    put_text(chrome, gs_buffer_text(&chrome->name));
    gs_sink_text(&chrome->out, "}}");
    if (chrome->name.failed)
        gs_sink_fail_memory(&chrome->out);
    gs_buffer_clear(&chrome->name);
}

static void name_group(struct chrome *chrome, const struct gs_track *track)
{
    int64_t pid = gs_lane_process(chrome->trace, track->lane)->pid;

    if (track->role != GS_TRACK_THREAD) {
        gs_name_device(track->lane, &chrome->name);
        gs_buffer_add_text(&chrome->name, " of ");
    }
    gs_name_process(chrome->trace, track->lane->place.process, &chrome->name);
    if (pid != GS_NONE && pid != chrome->pids.items[track->number])
        gs_buffer_printf(&chrome->name, ", pid %" PRId64, pid);
    write_name(chrome, "\"ph\":\"M\",\"name\":\"process_name\"", track);
}

static bool introduce(struct chrome *chrome, const struct gs_track *track)
{
    const struct gs_place *place = &track->lane->place;
    bool on_device = track->role != GS_TRACK_THREAD;
    size_t known = chrome->groups.count;
    int64_t group = gs_tuple_add(
        &chrome->groups, (int64_t[]){ place->process, on_device, on_device ? place->device : 0 });
    int64_t pid = on_device ? GS_MADE_UP_ID + (int64_t)chrome->trace->processes.count + group
                            : gs_shown_pid(chrome->trace, place->process);

    if (group < 0 || !gs_vector_push(&chrome->pids, pid))
        return false;
    if (chrome->groups.count > known)
        name_group(chrome, track);
    gs_name_track(track, &chrome->name);
    write_name(chrome, "\"ph\":\"M\",\"name\":\"thread_name\"", track);
    return true;
}

static void write_argument(struct chrome *chrome, const struct gs_argument *argument)
{
    gs_sink_char(&chrome->out, '"');
    gs_sink_text(&chrome->out, argument->name);
    gs_sink_text(&chrome->out, "\":");
    if (argument->text) {
        put_text(chrome, argument->text);
    } else if (argument->type == GS_ARGUMENT_TRUE) {
        gs_sink_text(&chrome->out, "true");
    } else if (argument->type == GS_ARGUMENT_TRIPLE) {
        for (size_t i = 0; i < GS_COUNT(argument->values); i++)
            put_integer(chrome, i ? "," : "[", argument->values[i]);
        gs_sink_char(&chrome->out, ']');
    } else {
        gs_sink_integer(&chrome->out, argument->values[0]);
    }
}

static void write_flows(struct chrome *chrome, const struct gs_drawn *event)
{
    for (int64_t i = 0; i < event->flow_count; i++) {
        open_event(chrome, event->kind == GS_CALL ? "\"ph\":\"s\"" : "\"ph\":\"f\",\"bp\":\"e\"",
                   event->track);
        put_microseconds(chrome, ",\"ts\":", event->time);
        put_integer(chrome, ",\"cat\":\"ac2g\",\"name\":\"ac2g\",\"id\":", event->first_flow + i);
        gs_sink_char(&chrome->out, '}');
    }
}

static bool draw(void *user, const struct gs_drawn *event)
{
    struct chrome *chrome = user;

    if (event->is_first_on_track && !introduce(chrome, event->track)) {
        gs_sink_fail_memory(&chrome->out);
        return false;
    }
    open_event(chrome, event->is_instant ? "\"ph\":\"i\",\"s\":\"t\"" : "\"ph\":\"X\"",
               event->track);
    put_microseconds(chrome, ",\"ts\":", event->time);
    if (!event->is_instant)
        put_microseconds(chrome, ",\"dur\":", event->duration);
    gs_sink_text(&chrome->out, ",\"cat\":");
    put_text(chrome, gs_category(event->kind));
    gs_sink_text(&chrome->out, ",\"name\":");
    put_text(chrome, event->name);
    gs_sink_text(&chrome->out, ",\"args\":{");
    for (size_t i = 0; i < event->argument_count; i++) {
        if (i)
            gs_sink_char(&chrome->out, ',');
        write_argument(chrome, &event->arguments[i]);
    }
    gs_sink_text(&chrome->out, "}}");
    write_flows(chrome, event);
    return !chrome->out.failure;
}

int gs_export_chrome(struct gs_export_job *job, struct gs_error *err)
{
    struct chrome chrome = { job->trace, .groups = { .width = 3 } };

    if (gs_export_open(job, NULL, &chrome.out, err))
        return -1;
    gs_choose_base_time(job, LATEST_WITHOUT_BASE);
    put_integer(&chrome,
                "{\"schemaVersion\":1,\"producer\":\"gpuscope\",\"displayTimeUnit\":\"ns\","
                "\"baseTimeNanoseconds\":",
                job->base_time);
    gs_sink_text(&chrome.out, ",\"traceEvents\":[");

    int rc = gs_draw_events(job, draw, &chrome, err);

    gs_sink_text(&chrome.out, "\n]}\n");
    gs_tuple_set_free(&chrome.groups);
    gs_vector_free(&chrome.pids);
    gs_buffer_free(&chrome.name);
    return gs_export_close(job, &chrome.out,
                           (struct gs_written){ NULL, "events", job->chosen_count }, rc, err);
}
