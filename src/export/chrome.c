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

static void put_real(struct chrome *chrome, double real)
{
    gs_json_put_real(&(struct gs_json_writer){ &chrome->out }, real);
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

/* `members` are the first ones, already JSON. A row of facts has no track. */
static void open_event(struct chrome *chrome, const char *members, const struct gs_track *track)
{
    gs_sink_text(&chrome->out, chrome->has_events ? ",\n{" : "\n{");
    gs_sink_text(&chrome->out, members);
    put_integer(chrome, ",\"pid\":", track ? chrome->pids.items[track->number] : 0);
    put_integer(chrome, ",\"tid\":", track ? gs_shown_tid(track) : 0);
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

    if (gs_track_is_on_device(track)) {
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
    bool on_device = gs_track_is_on_device(track);
    size_t known = chrome->groups.count;
    int64_t group = gs_tuple_add(
        &chrome->groups, (int64_t[]){ place->process, on_device, on_device ? place->device : 0 });
    int64_t pid = on_device ? GS_MADE_UP_ID + (int64_t)chrome->trace->processes.count + group
                            : gs_shown_pid(chrome->trace, place->process);

    if (group < 0 || !gs_vector_push(&chrome->pids, pid))
        return false;
    if (chrome->groups.count > known)
        name_group(chrome, track);
    if (track->role == GS_TRACK_COUNTER)
        return true;
    gs_name_track(chrome->trace, track, &chrome->name);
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
    } else if (argument->type == GS_ARGUMENT_REAL) {
        put_real(chrome, argument->real);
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

/* Ends the event. */
static void write_arguments(struct chrome *chrome, const char *member, const struct gs_drawn *event)
{
    gs_sink_text(&chrome->out, member);
    for (size_t i = 0; i < event->argument_count; i++) {
        if (i)
            gs_sink_char(&chrome->out, ',');
        write_argument(chrome, &event->arguments[i]);
    }
    gs_sink_text(&chrome->out, "}}");
}

static void write_head(struct chrome *chrome, const char *phase, const struct gs_drawn *event,
                       const char *name)
{
    open_event(chrome, phase, event->track);
    put_microseconds(chrome, ",\"ts\":", event->time);
    if (!event->is_instant)
        put_microseconds(chrome, ",\"dur\":", event->duration);
    gs_sink_text(&chrome->out, ",\"cat\":");
    put_text(chrome, gs_category(event->kind));
    gs_sink_text(&chrome->out, ",\"name\":");
    put_text(chrome, name);
}

/* Viewers plot every argument of a counter, so the others go in a member that they pass over. */
static void write_counter(struct chrome *chrome, const struct gs_drawn *event)
{
    gs_name_track(chrome->trace, event->track, &chrome->name);
    if (chrome->name.failed)
        gs_sink_fail_memory(&chrome->out);
    write_head(chrome, "\"ph\":\"C\"", event, gs_buffer_text(&chrome->name));
    gs_buffer_clear(&chrome->name);
    gs_sink_text(&chrome->out, ",\"args\":{\"value\":");
    put_real(chrome, event->value);
    write_arguments(chrome, "},\"fields\":{", event);
}

static const char *phase_of(const struct gs_drawn *event)
{
    if (!event->track)
        return "\"ph\":\"M\"";
    return event->is_instant ? "\"ph\":\"i\",\"s\":\"t\"" : "\"ph\":\"X\"";
}

static bool draw(void *user, struct gs_drawn *event)
{
    struct chrome *chrome = user;

    if (event->is_first_on_track && !introduce(chrome, event->track)) {
        gs_sink_fail_memory(&chrome->out);
    } else if (event->track && event->track->role == GS_TRACK_COUNTER) {
        gs_add_duration_argument(event);
        write_counter(chrome, event);
    } else {
        write_head(chrome, phase_of(event), event, event->name);
        write_arguments(chrome, ",\"args\":{", event);
        write_flows(chrome, event);
    }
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
                job->header.base_time);
    gs_sink_text(&chrome.out, ",\"traceEvents\":[");

    int rc = gs_draw_events(job, draw, &chrome, err);

    gs_sink_text(&chrome.out, "\n]}\n");
    gs_tuple_set_free(&chrome.groups);
    gs_vector_free(&chrome.pids);
    gs_buffer_free(&chrome.name);
    return gs_export_close(job, &chrome.out,
                           (struct gs_written){ NULL, "events", job->header.event_count }, rc, err);
}
