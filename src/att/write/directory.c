/* The files about single waves, and the list of all files. */
#include <inttypes.h>

#include "att/analysis/waits.h"
#include "att/write/write.h"
#include "base/sort.h"

enum {
    WAVE_KEYS = 3, /* the engine, SIMD and slot that a wave is filed under */
    NAME_SIZE = 64
};

struct worker {
    GS_WORKER_ALIGNED struct gs_att_content content;
};

struct job {
    const struct gs_att_trace *trace;
    struct gs_att_destination to;
    struct gs_att_waits *waits;
    struct worker *workers;
};

struct wave_file {
    const struct job *job;
    const struct gs_att_wave *wave;
    const struct gs_att_content *content;
    struct gs_json_writer *json;
};

/* Twice a time, plus 1 where a wave enters the state. */
struct state_file {
    GS_VECTOR(uint64_t) changes;
    char name[NAME_SIZE];
};

static void name_wave(const struct gs_att_wave *wave, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "se%d_sm%d_sl%d_wv%" PRIu32 ".json", wave->place.se, wave->place.simd,
             wave->place.slot, wave->number);
}

static int64_t line_of(const struct wave_file *file, size_t record)
{
    uint32_t line = file->content->records.items[record].line;

    return line == GS_ATT_NO_LINE ? 0 : line;
}

static bool put_link(void *user, const struct gs_att_link *link)
{
    const struct wave_file *file = user;

    gs_json_open(file->json, '[');
    gs_json_put_integer(file->json, line_of(file, link->wait));
    gs_json_open(file->json, '[');
    for (size_t i = 0; i < link->producer_count; i++)
        GS_ATT_PUT_ROW(file->json, line_of(file, link->producers[i]), 0);
    gs_json_close(file->json, ']');
    gs_json_close(file->json, ']');
    return true;
}

static void put_content(struct wave_file file)
{
    const struct gs_att_content *content = file.content;
    struct gs_json_writer *json = file.json;

    gs_att_open_member(json, "instructions", '[');
    for (size_t i = 0; i < content->records.count; i++) {
        const struct gs_att_record *record = &content->records.items[i];

        GS_ATT_PUT_ROW(json, record->time, record->category, record->stall, record->duration,
                       line_of(&file, i));
    }
    gs_json_close(json, ']');
    gs_att_open_member(json, "timeline", '[');
    for (size_t i = 0; i < content->runs.count; i++)
        GS_ATT_PUT_ROW(json, content->runs.items[i].state, content->runs.items[i].cycles);
    gs_json_close(json, ']');
    gs_att_open_member(json, "waitcnt", '[');
    if (!gs_att_link_waits(file.job->waits, content, put_link, &file))
        gs_sink_fail_memory(json->sink);
    gs_json_close(json, ']');
}

static void put_wave(const void *object, struct gs_json_writer *json)
{
    struct wave_file file = *(const struct wave_file *)object;
    const struct gs_att_wave *wave = file.wave;
    char name[NAME_SIZE];

    snprintf(name, sizeof(name), "SE%d", wave->place.se);
    file.json = json;
    gs_json_open(json, '{');
    gs_att_put_number(json, "duration", wave->end - wave->begin);
    gs_json_put_member(json, "name", name);
    gs_att_put_number(json, "num_insts", wave->record_count);
    gs_att_put_number(json, "num_stitched", wave->cost.hitcount);
    gs_att_open_member(json, "wave", '{');
    gs_att_put_number(json, "begin", wave->begin);
    gs_att_put_number(json, "end", wave->end);
    gs_att_put_number(json, "cu", wave->place.cu);
    gs_att_put_number(json, "simd", wave->place.simd);
    gs_att_put_number(json, "slot", wave->place.slot);
    gs_att_put_number(json, "id", wave->number);
    if (wave->workgroup != GS_NONE)
        gs_att_put_number(json, "workgroup_id", wave->workgroup);
    put_content(file);
    gs_json_close(json, '}');
    gs_json_close(json, '}');
}

static int write_wave(void *user, size_t task, size_t worker, struct gs_error *err)
{
    const struct job *job = user;
    const struct gs_att_wave *wave = &job->trace->waves.items[task];
    struct gs_att_content *content = &job->workers[worker].content;
    char name[NAME_SIZE];

    if (!gs_att_read_wave(job->trace, wave, content))
        return gs_fail_memory(err);
    name_wave(wave, name);
    return gs_att_write_file(job->to, name, put_wave, &(struct wave_file){ job, wave, content },
                             err);
}

static void put_state_column(const struct state_file *file, bool of_times,
                             struct gs_json_writer *json)
{
    const uint64_t *changes = file->changes.items;
    int64_t waves = 0;

    gs_att_open_member(json, of_times ? "time" : "state", '[');
    for (size_t i = 0; i < file->changes.count; i++) {
        waves += changes[i] & 1 ? 1 : -1;
        if (i + 1 == file->changes.count || changes[i + 1] / 2 != changes[i] / 2)
            gs_json_put_integer(json, of_times ? (int64_t)(changes[i] / 2) : waves);
    }
    gs_json_close(json, ']');
}

static void put_state(const void *object, struct gs_json_writer *json)
{
    const struct state_file *file = object;

    gs_json_open(json, '{');
    gs_json_put_member(json, "name", file->name);
    put_state_column(file, false, json);
    put_state_column(file, true, json);
    gs_json_close(json, '}');
}

static bool find_changes(const struct gs_att_trace *trace, uint32_t state,
                         struct gs_att_content *content, struct state_file *file)
{
    for (size_t i = 0; i < trace->waves.count; i++) {
        uint64_t time = (uint64_t)trace->waves.items[i].begin;

        if (!gs_att_read_wave(trace, &trace->waves.items[i], content))
            return false;
        for (size_t at = 0; at < content->runs.count; at++) {
            struct gs_att_run run = content->runs.items[at];

            if (run.state == state && !(gs_vector_push(&file->changes, 2 * time + 1) &&
                                        gs_vector_push(&file->changes, 2 * (time + run.cycles))))
                return false;
            time += run.cycles;
        }
    }
    return gs_sort_runs(file->changes.items, file->changes.count);
}

/* How many waves are in one state, over time. */
static int write_state(void *user, size_t task, size_t worker, struct gs_error *err)
{
    const struct job *job = user;
    uint32_t state = GS_ATT_IDLE + (uint32_t)task;
    struct state_file file = { 0 };

    snprintf(file.name, sizeof(file.name), "wstates%" PRIu32 ".json", state);

    int rc = find_changes(job->trace, state, &job->workers[worker].content, &file)
                 ? gs_att_write_file(job->to, file.name, put_state, &file, err)
                 : gs_fail_memory(err);

    gs_vector_free(&file.changes);
    return rc;
}

static int64_t key_of(const struct gs_att_wave *wave, size_t depth)
{
    return (const int64_t[]){ wave->place.se, wave->place.simd, wave->place.slot,
                              wave->number }[depth];
}

/* The waves share their keys above that depth. */
static void put_wave_tree(const struct gs_att_wave *waves, size_t count, size_t depth,
                          struct gs_json_writer *json)
{
    char name[NAME_SIZE];

    if (depth > WAVE_KEYS) {
        name_wave(waves, name);
        gs_json_open(json, '[');
        gs_json_put_text(json, name);
        gs_json_put_integer(json, waves->begin);
        gs_json_put_integer(json, waves->end);
        gs_json_close(json, ']');
        return;
    }
    gs_json_open(json, '{');
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && key_of(&waves[end], depth) == key_of(&waves[first], depth))
            end++;
        gs_att_put_number_key(json, "", key_of(&waves[first], depth));
        put_wave_tree(waves + first, end - first, depth + 1, json);
    }
    gs_json_close(json, '}');
}

static void put_filenames(const void *object, struct gs_json_writer *json)
{
    const struct gs_att_trace *trace = object;

    gs_json_open(json, '{');
    gs_json_put_member(json, "writer", "gpuscope");
    gs_json_put_member(json, "version", GS_ATT_UI_VERSION);
    gs_att_put_number(json, "gfxip", trace->facts.gfxip);
    gs_json_put_member(json, "gfxv", trace->facts.gfxip == 9 ? "vega" : "navi");
    gs_att_put_number(json, "global_begin_time", 0);
    gs_att_open_member(json, "counter_names", '[');
    for (size_t i = 0; i < trace->counter_names.count; i++)
        gs_json_put_text(json, gs_att_text_of(trace, trace->counter_names.items[i]));
    gs_json_close(json, ']');
    gs_json_put_key(json, "wave_filenames");
    put_wave_tree(trace->waves.items, trace->waves.count, 0, json);
    gs_att_list_engine_files(trace, json);
    gs_json_close(json, '}');
}

static int write_all(struct job *job, const struct gs_context *context, struct gs_error *err)
{
    const struct gs_att_trace *trace = job->trace;

    if (!job->waits || !job->workers)
        return gs_fail_memory(err);
    if (gs_parallel_for(context, "Writing waves", trace->waves.count, write_wave, job, err) ||
        gs_parallel_for(context, NULL, GS_ATT_STATE_COUNT - GS_ATT_IDLE, write_state, job, err) ||
        gs_att_write_listing(trace, GS_ATT_UI_VERSION, job->to, err) ||
        gs_att_write_engines(trace, job->to, err))
        return -1;
    return gs_att_write_file(job->to, "filenames.json", put_filenames, trace, err);
}

int gs_att_write_directory(const struct gs_att_trace *trace, const struct gs_context *context,
                           struct gs_att_destination to, struct gs_error *err)
{
    struct job job = { trace, to, gs_att_waits_new(trace),
                       gs_worker_array(context, sizeof(*job.workers)) };
    int rc = write_all(&job, context, err);

    for (size_t i = 0; job.workers && i < context->threads; i++)
        gs_att_content_free(&job.workers[i].content);
    free(job.workers);
    free(job.waits);
    return rc;
}
