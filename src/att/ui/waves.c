/* The wave files, one to a task. Their `waitcnt` is skipped: newer writers leave it empty. */
#include "att/ui/reader.h"

struct wave_reader {
    GS_WORKER_ALIGNED struct ui_file file;
    struct gs_att_content content;
    const ui_line_map *lines;
    bool lacks_memory;
};

struct job {
    const struct gs_att_import *import;
    const ui_listed_files *waves;
    const ui_line_map *lines;
    struct wave_reader *readers;
};

enum {
    RECORD_WIDTH = 5, /* time, category, stall, duration, line */
    RUN_WIDTH = 2
};

static void take_records(void *user, const int64_t *row, size_t count)
{
    struct wave_reader *reader = user;
    const ui_line_map lines = *reader->lines;
    size_t filled = reader->content.records.count;

    if (!gs_vector_reserve(&reader->content.records, filled + count)) {
        reader->lacks_memory = true;
        return;
    }

    struct gs_att_record *records = reader->content.records.items;

    for (const int64_t *end = row + count * RECORD_WIDTH; row < end; row += RECORD_WIDTH) {
        uint32_t line = (size_t)row[4] < lines.count ? lines.items[row[4]] - 1 : GS_ATT_NO_LINE;

        if (GS_UNLIKELY((row[1] | row[2] | row[3]) > INT32_MAX))
            reader->file.bad_rows++;
        else
            records[filled++] = (struct gs_att_record){ row[0], (uint32_t)row[3], (uint32_t)row[2],
                                                        line, (uint32_t)row[1] };
    }
    reader->content.records.count = filled;
}

static void take_runs(void *user, const int64_t *row, size_t count)
{
    struct wave_reader *reader = user;
    size_t filled = reader->content.runs.count;

    if (!gs_vector_reserve(&reader->content.runs, filled + count)) {
        reader->lacks_memory = true;
        return;
    }

    struct gs_att_run *runs = reader->content.runs.items;

    for (const int64_t *end = row + count * RUN_WIDTH; row < end; row += RUN_WIDTH) {
        if (GS_UNLIKELY((row[0] | row[1]) > INT32_MAX))
            reader->file.bad_rows++;
        else
            runs[filled++] = (struct gs_att_run){ (uint32_t)row[0], (uint32_t)row[1] };
    }
    reader->content.runs.count = filled;
}

/* False if it does not say where the wave ran. */
static bool read_wave(struct wave_reader *reader, struct gs_att_wave *wave)
{
    struct ui_file *file = &reader->file;
    struct gs_slice key;
    int64_t cu = GS_NONE;

    while (gs_json_member(&file->json, &key)) {
        if (gs_slice_is(key, "instructions"))
            ui_integer_rows(file, RECORD_WIDTH, take_records, reader);
        else if (gs_slice_is(key, "timeline"))
            ui_integer_rows(file, RUN_WIDTH, take_runs, reader);
        else if (gs_slice_is(key, "begin"))
            wave->begin = gs_or(ui_integer(file), wave->begin);
        else if (gs_slice_is(key, "end"))
            wave->end = gs_or(ui_integer(file), wave->end);
        else if (gs_slice_is(key, "cu"))
            cu = ui_integer(file);
        else if (gs_slice_is(key, "workgroup_id"))
            wave->workgroup = ui_integer(file);
    }
    wave->place.cu = (uint8_t)cu;
    return cu >= 0 && cu <= UINT8_MAX;
}

static int read_file(void *user, size_t task, size_t worker, struct gs_error *err)
{
    const struct job *job = user;
    const struct ui_listed *listed = &job->waves->items[task];
    struct wave_reader *reader = &job->readers[worker];
    struct gs_att_wave wave = { { (uint8_t)listed->se, 0, (uint8_t)listed->simd,
                                  (uint8_t)listed->slot },
                                (uint32_t)listed->number,
                                listed->begin,
                                listed->end,
                                GS_NONE };
    struct gs_slice key;
    bool is_wave = false;

    reader->lines = job->lines;
    reader->content.records.count = reader->content.runs.count = 0;
    if (!ui_open(&reader->file, job->import, listed->name, "missing-waves",
                 "so that wave is in no total"))
        return 0;
    while (gs_json_member(&reader->file.json, &key)) {
        if (gs_slice_is(key, "wave") && gs_json_object(&reader->file.json))
            is_wave = read_wave(reader, &wave);
    }
    ui_close(&reader->file);
    if (reader->lacks_memory)
        return gs_fail_memory(err);
    if (is_wave)
        return gs_att_add_wave(job->import->builder, worker, &wave, &reader->content, err);
    gs_att_remark(job->import->builder, true, "missing-waves", 1,
                  "%s describes no wave, so that wave is in no total.", listed->name);
    return 0;
}

int ui_read_waves(const struct gs_att_import *import, const ui_listed_files *waves,
                  const ui_line_map *lines, struct gs_error *err)
{
    struct job job = { import, waves, lines,
                       gs_worker_array(import->context, sizeof(*job.readers)) };

    if (!job.readers)
        return gs_fail_memory(err);

    int rc = gs_parallel_for(import->context, "Reading waves", waves->count, read_file, &job, err);

    for (size_t i = 0; i < import->context->threads; i++) {
        gs_att_content_free(&job.readers[i].content);
        if (ui_free(&job.readers[i].file, err))
            rc = -1;
    }
    free(job.readers);
    return rc;
}
