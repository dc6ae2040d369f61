/* The long layout: a row for each dispatch and counter. Workers collect runs of rows about one
 * dispatch, and the runs are then laid into columns in the file's order. */
#include <math.h>

#include "base/text.h"
#include "base/tuple_set.h"
#include "kernel/workload/csv_file.h"

enum {
    KEY_WIDTH = 6
};

/* A run ends where one of these changes. */
static const int run_roles[] = { WORKLOAD_ID,      WORKLOAD_START, WORKLOAD_END, WORKLOAD_KERNEL,
                                 WORKLOAD_PROCESS, WORKLOAD_GUID,  WORKLOAD_GRID };

struct reading {
    size_t counter; /* in its worker's `counters` */
    double value;
};

struct run {
    struct workload_row row; /* `weight` counts its readings */
    int64_t first_row;
    size_t worker, first_reading;
    size_t dispatch;
};

struct worker {
    GS_WORKER_ALIGNED GS_VECTOR(struct reading) readings;
    GS_VECTOR(struct run) runs;
    struct gs_string_set counters;
    GS_VECTOR(size_t) columns; /* the pass's, for each of `counters` */
    bool is_in_run;
    struct gs_buffer run_text;
    size_t run_sizes[GS_COUNT(run_roles)];
};

struct gathering {
    const struct workload_csv *file;
    struct worker *workers;
    GS_VECTOR(struct run) runs;
};

static bool continues_run(const struct workload_csv *file, const struct worker *worker,
                          const struct gs_csv_row *row)
{
    const char *text = worker->run_text.data;

    for (size_t i = 0; worker->is_in_run && i < GS_COUNT(run_roles); i++) {
        struct gs_slice field = gs_csv_text(row, file->columns[run_roles[i]]);

        if (field.size != worker->run_sizes[i] ||
            (field.size && memcmp(field.data, text, field.size) != 0))
            return false;
        text += field.size;
    }
    return worker->is_in_run;
}

static int begin_run(const struct gathering *gathering, size_t index, const struct gs_csv_row *row,
                     struct gs_error *err)
{
    struct worker *worker = &gathering->workers[index];
    struct run run = { .first_row = row->number,
                       .worker = index,
                       .first_reading = worker->readings.count };

    if (workload_take_row(gathering->file, index, row, &run.row, err))
        return -1;
    worker->is_in_run = run.row.kernel != GS_NONE;
    if (!worker->is_in_run)
        return 0;
    gs_buffer_clear(&worker->run_text);
    for (size_t i = 0; i < GS_COUNT(run_roles); i++) {
        struct gs_slice field = gs_csv_text(row, gathering->file->columns[run_roles[i]]);

        gs_buffer_add(&worker->run_text, field.data, field.size);
        worker->run_sizes[i] = field.size;
    }
    return !worker->run_text.failed && gs_vector_push(&worker->runs, run) ? 0 : gs_fail_memory(err);
}

static int take_row(void *user, size_t index, const struct gs_csv_row *row, struct gs_error *err)
{
    const struct gathering *gathering = user;
    const struct workload_csv *file = gathering->file;
    struct worker *worker = &gathering->workers[index];
    struct gs_slice name = gs_csv_trimmed(row->fields[file->columns[WORKLOAD_COUNTER_NAME]]);

    if (!name.size) {
        workload_count_fault(&file->faults[index], row, file->columns[WORKLOAD_COUNTER_NAME]);
        return 0;
    }
    if (!continues_run(file, worker, row) && begin_run(gathering, index, row, err))
        return -1;
    if (!worker->is_in_run)
        return 0;

    int64_t counter = gs_string_add(&worker->counters, name);
    struct reading reading = {
        (size_t)counter,
        workload_take_value(&file->faults[index], row, file->columns[WORKLOAD_COUNTER_VALUE]),
    };

    if (counter < 0 || !gs_vector_push(&worker->readings, reading))
        return gs_fail_memory(err);
    worker->runs.items[worker->runs.count - 1].row.weight++;
    return 0;
}

static int end_piece(void *user, size_t index, struct gs_error *err)
{
    (void)err;
    ((struct gathering *)user)->workers[index].is_in_run = false;
    return 0;
}

static int compare_places(const void *a, const void *b)
{
    return gs_compare(((const struct run *)a)->first_row, ((const struct run *)b)->first_row);
}

static int compare_dispatches(const void *a, const void *b)
{
    const struct run *left = a, *right = b;

    return left->dispatch != right->dispatch ? (left->dispatch < right->dispatch ? -1 : 1)
                                             : compare_places(a, b);
}

static bool collect_runs(struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->file->reader->context->threads; i++) {
        struct worker *worker = &gathering->workers[i];

        for (size_t run = 0; run < worker->runs.count; run++) {
            if (!gs_vector_push(&gathering->runs, worker->runs.items[run]))
                return false;
        }
        if (!gs_vector_extend(&worker->columns, worker->counters.ends.count))
            return false;
    }
    gs_vector_sort(&gathering->runs, compare_places);
    return true;
}

/* Columns are numbered in the file's order, whichever worker met them. */
static bool name_columns(struct gathering *gathering, const struct run *run)
{
    struct worker *worker = &gathering->workers[run->worker];

    for (size_t i = 0; i < run->row.weight; i++) {
        size_t counter = worker->readings.items[run->first_reading + i].counter;

        if (worker->columns.items[counter])
            continue;

        int64_t column = workload_add_column(gathering->file->reader, gathering->file->pass,
                                             gs_string_at(&worker->counters, counter));

        if (column < 0)
            return false;
        worker->columns.items[counter] = (size_t)column + 1;
    }
    return true;
}

static bool find_dispatches(struct gathering *gathering, size_t *count)
{
    struct gs_tuple_set keys = { .width = KEY_WIDTH };
    bool is_done = true;

    for (size_t i = 0; is_done && i < gathering->runs.count; i++) {
        struct run *run = &gathering->runs.items[i];
        const int64_t *properties = run->row.properties;

        if (gathering->file->holds_all_passes)
            run->row.process = GS_NONE;

        int64_t number = gs_tuple_add(
            &keys, (int64_t[KEY_WIDTH]){ run->row.process, run->row.id, run->row.kernel,
                                         properties[WORKLOAD_GRID], properties[WORKLOAD_WORKGROUP],
                                         properties[WORKLOAD_LDS] });

        run->dispatch = (size_t)number;
        is_done = number >= 0 && name_columns(gathering, run);
    }
    *count = keys.count;
    gs_tuple_set_free(&keys);
    return is_done;
}

/* Rows of one counter and one start are its hardware instances, which add up. A later start is
 * another pass, whose value replaces the earlier. */
static void lay_values(const struct gathering *gathering, const struct run *run, bool is_new_pass)
{
    const struct worker *worker = &gathering->workers[run->worker];
    const struct reading *readings = worker->readings.items + run->first_reading;
    const struct workload_column *columns = gathering->file->pass->columns.items;

    for (size_t i = 0; is_new_pass && i < run->row.weight; i++)
        columns[worker->columns.items[readings[i].counter] - 1].values[run->dispatch] = NAN;
    for (size_t i = 0; i < run->row.weight; i++) {
        double *cell =
            &columns[worker->columns.items[readings[i].counter] - 1].values[run->dispatch];

        *cell = isnan(*cell) ? readings[i].value : *cell + readings[i].value;
    }
}

static bool lay_dispatches(struct gathering *gathering, size_t count)
{
    struct workload_pass *pass = gathering->file->pass;
    struct workload_timing *timings = calloc(gathering->runs.count + 1, sizeof(*timings));
    const struct run *run = gathering->runs.items;

    if (!timings || !workload_make_room(pass, count) || !gs_vector_extend(&pass->rows, count)) {
        free(timings);
        return false;
    }
    for (size_t i = 0; i < pass->columns.count; i++)
        workload_fill_with_nan(pass->columns.items[i].values, count);
    gs_vector_sort(&gathering->runs, compare_dispatches);
    for (size_t dispatch = 0; dispatch < count; dispatch++) {
        const struct run *end = gathering->runs.items + gathering->runs.count;
        struct workload_row row = run->row;
        size_t runs = 0;

        for (row.weight = 0; run < end && run->dispatch == dispatch; run++) {
            lay_values(gathering, run, runs && run->row.start_ns != run[-1].row.start_ns);
            timings[runs++] = (struct workload_timing){ run->row.duration_ns, run->row.weight };
            row.weight += run->row.weight;
        }
        row.duration_ns = workload_median(timings, runs);
        pass->rows.items[dispatch] = row;
    }
    pass->may_have_gaps = true;
    free(timings);
    return true;
}

static int widen(struct gathering *gathering, struct gs_error *err)
{
    size_t count, readings = 0, cells;

    if (!collect_runs(gathering) || !find_dispatches(gathering, &count))
        return gs_fail_memory(err);
    for (size_t i = 0; i < gathering->runs.count; i++)
        readings += gathering->runs.items[i].row.weight;
    if (__builtin_mul_overflow(count, gathering->file->pass->columns.count, &cells) ||
        cells / 256 > readings + 4096) {
        gs_error_set(err, 0, "input.corrupt",
                     "the dispatches of %s have hardly a counter in common",
                     gathering->file->pass->path);
        return gs_hint(err, "Check that its Counter_Name column holds the names of counters.");
    }
    return lay_dispatches(gathering, count) ? 0 : gs_fail_memory(err);
}

int workload_read_long(const struct workload_csv *file, struct gs_error *err)
{
    const struct gs_context *context = file->reader->context;
    struct gathering gathering = { file, gs_worker_array(context, sizeof(struct worker)) };
    struct gs_csv_scan scan = { .row = take_row, .piece_done = end_piece, .user = &gathering };

    if (!gathering.workers)
        return gs_fail_memory(err);

    int rc = workload_scan(file, &scan, err) ? -1 : widen(&gathering, err);

    for (size_t i = 0; i < context->threads; i++) {
        struct worker *worker = &gathering.workers[i];

        gs_vector_free(&worker->readings);
        gs_vector_free(&worker->runs);
        gs_vector_free(&worker->columns);
        gs_string_set_free(&worker->counters);
        gs_buffer_free(&worker->run_text);
    }
    gs_vector_free(&gathering.runs);
    free(gathering.workers);
    return rc;
}
