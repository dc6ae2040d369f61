#include "query/common/time_sums.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/tuple_set.h"
#include "query/common/scan.h"

enum {
    MOST_TALLIES = 16 << 20
};

const struct gs_flag gs_flag_interval = { "interval", "TIME", "Width of a bucket, such as 10ms",
                                          .required = true };

struct tally {
    int64_t ns, count;
    int64_t passing; /* events that go on past the bucket: first the change, then the number */
};

/* A bucket in which events start or end. The buckets between two cells all have the same content.
 */
struct cell {
    int64_t bucket, first_row;
    struct tally series[];
};

struct worker {
    GS_WORKER_ALIGNED struct gs_tuple_set buckets;
    struct gs_buffer cells;
};

struct job {
    struct gs_time_sums *buckets;
    int64_t most_cells;
    struct worker *workers;
    atomic_bool is_too_fine;
};

static size_t cell_size(const struct gs_time_sums *buckets)
{
    return sizeof(struct cell) + buckets->series_count * sizeof(struct tally);
}

static struct cell *cell_at(const struct gs_time_sums *buckets, const char *cells, size_t index)
{
    return (struct cell *)(cells + index * cell_size(buckets));
}

static void add_tally(struct tally *sum, struct tally more)
{
    sum->ns += more.ns;
    sum->count += more.count;
    sum->passing += more.passing;
}

static bool add_piece(struct job *job, struct worker *worker, size_t series, int64_t bucket,
                      struct tally piece)
{
    size_t known = worker->buckets.count, size = cell_size(job->buckets);
    int64_t number = gs_tuple_add(&worker->buckets, &bucket);

    if (number > job->most_cells)
        job->is_too_fine = true;
    if (number < 0 || number > job->most_cells ||
        ((size_t)number == known && !gs_buffer_extend(&worker->cells, size)))
        return false;

    struct cell *cell = cell_at(job->buckets, worker->cells.data, (size_t)number);

    if ((size_t)number == known)
        memset(cell, 0, size);
    cell->bucket = bucket;
    add_tally(&cell->series[series], piece);
    return true;
}

/* An event that goes on past its first bucket counts as filling each later one, so the last gets a
 * correction for the part that it leaves. */
static bool add_tail(struct job *job, struct worker *worker, size_t series, int64_t first,
                     int64_t end)
{
    int64_t anchor = job->buckets->anchor, width = job->buckets->width;
    int64_t last = (end - 1 - anchor) / width;

    return add_piece(job, worker, series, first, (struct tally){ 0, 0, 1 }) &&
           add_piece(job, worker, series, last,
                     (struct tally){ end - anchor - last * width - width, 0, -1 });
}

static bool add_events(struct job *job, struct worker *worker, size_t series, const int64_t *start,
                       const int64_t *duration, size_t count)
{
    int64_t anchor = job->buckets->anchor, width = job->buckets->width;

    for (size_t i = 0; i < count;) {
        int64_t bucket = (start[i] - anchor) / width, ns = 0;
        int64_t edge = anchor + bucket * width + width;
        size_t first = i;

        for (; i < count && start[i] < edge; i++) {
            int64_t end = start[i] + duration[i];

            ns += gs_min(end, edge) - start[i];
            if (GS_UNLIKELY(end > edge) && !add_tail(job, worker, series, bucket, end))
                return false;
        }
        if (!add_piece(job, worker, series, bucket, (struct tally){ ns, (int64_t)(i - first) }))
            return false;
    }
    return true;
}

static bool add_block(void *user, size_t worker_index, const struct gs_selection *selection)
{
    struct job *job = user;
    struct worker *worker = &job->workers[worker_index];
    const uint8_t *series_of = job->buckets->series_of_label;
    int64_t start[GS_BLOCK_ROWS], duration[GS_BLOCK_ROWS], label[GS_BLOCK_ROWS];

    worker->buckets.width = 1;
    gs_selection_read(selection, selection->table, GS_COL_START, start);
    gs_selection_read(selection, selection->table, GS_COL_DURATION, duration);
    gs_selection_clip(selection, start, duration);
    if (!series_of)
        return add_events(job, worker, selection->kind, start, duration, selection->count);
    gs_selection_read(selection, selection->table, GS_COL_LABEL, label);
    for (size_t first = 0, end = 0; first < selection->count; first = end) {
        while (end < selection->count && series_of[label[end]] == series_of[label[first]])
            end++;
        if (!add_events(job, worker, series_of[label[first]], start + first, duration + first,
                        end - first))
            return false;
    }
    return true;
}

static int compare_cells(const void *a, const void *b)
{
    return gs_compare(((const struct cell *)a)->bucket, ((const struct cell *)b)->bucket);
}

static void join_equal_cells(struct gs_time_sums *buckets, char *cells, size_t count)
{
    size_t kept = 0;

    if (count)
        qsort(cells, count, cell_size(buckets), compare_cells);
    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = cell_at(buckets, cells, i);
        struct cell *last = kept ? cell_at(buckets, cells, kept - 1) : NULL;

        if (!last || last->bucket != cell->bucket) {
            memmove(cell_at(buckets, cells, kept++), cell, cell_size(buckets));
            continue;
        }
        for (size_t series = 0; series < buckets->series_count; series++)
            add_tally(&last->series[series], cell->series[series]);
    }
    buckets->cells = cells;
    buckets->cell_count = kept;
}

/* Each cell is a row, and so is each bucket after it that some event passes through. */
static void number_rows(struct gs_time_sums *buckets)
{
    for (size_t i = 0; i < buckets->cell_count; i++) {
        struct cell *cell = cell_at(buckets, buckets->cells, i);
        bool is_passed = false;

        for (size_t series = 0; series < buckets->series_count; series++) {
            if (i)
                cell->series[series].passing +=
                    cell_at(buckets, buckets->cells, i - 1)->series[series].passing;
            is_passed |= cell->series[series].passing > 0;
        }
        cell->first_row = buckets->count;
        buckets->count += is_passed && i + 1 < buckets->cell_count
                              ? cell_at(buckets, buckets->cells, i + 1)->bucket - cell->bucket
                              : 1;
    }
}

int gs_time_sums_fill(const struct gs_query *query, const struct gs_filter *filter,
                      struct gs_time_sums *buckets, struct gs_error *err)
{
    struct job job = { buckets, MOST_TALLIES / (int64_t)gs_max_size(buckets->series_count, 1),
                       gs_worker_array(query->context, sizeof(*job.workers)) };
    struct gs_buffer cells = { 0 };

    if (!job.workers)
        return gs_fail_memory(err);

    int rc = gs_scan_events(query, filter, add_block, &job, err);

    for (struct worker *worker = job.workers; worker < job.workers + query->context->threads;
         worker++) {
        if (!rc && worker->cells.size)
            gs_buffer_add(&cells, worker->cells.data, worker->cells.size);
        gs_buffer_free(&worker->cells);
        gs_tuple_set_free(&worker->buckets);
    }
    free(job.workers);
    if (gs_query_keep(query, cells.data, err))
        return -1;
    if (cells.failed)
        return gs_fail_memory(err);
    join_equal_cells(buckets, cells.data, cells.size / cell_size(buckets));
    if (job.is_too_fine || (int64_t)buckets->cell_count > job.most_cells) {
        gs_error_set(err, 0, "nsys.query.timeline-interval-too-small",
                     "events start or end in over %" PRId64 " buckets of this width",
                     job.most_cells);
        return gs_hint(err, "Give a wider --interval, or a window with --from and --to.");
    }
    number_rows(buckets);
    return rc;
}

void gs_time_sums_get(const struct gs_time_sums *buckets, size_t index,
                      struct gs_bucket_sums *bucket, struct gs_arena *arena)
{
    size_t at = 0;

    for (size_t count = buckets->cell_count; count > 1; count -= count / 2) {
        if (cell_at(buckets, buckets->cells, at + count / 2)->first_row <= (int64_t)index)
            at += count / 2;
    }

    const struct cell *cell = cell_at(buckets, buckets->cells, at);
    int64_t past = (int64_t)index - cell->first_row;
    const struct cell *before = past ? cell : at ? cell_at(buckets, buckets->cells, at - 1) : NULL;

    bucket->start = buckets->anchor + (cell->bucket + past) * buckets->width;
    bucket->end = bucket->start + buckets->width;
    bucket->key =
        gs_arena_printf(arena, "bucket|%" PRId64 "..%" PRId64, bucket->start, bucket->end);
    for (size_t series = 0; series < buckets->series_count; series++) {
        int64_t entering = before ? before->series[series].passing : 0;
        struct tally own = past ? (struct tally){ 0 } : cell->series[series];

        bucket->ns[series] =
            (int64_t)((uint64_t)entering * (uint64_t)buckets->width + (uint64_t)own.ns);
        bucket->count[series] = entering + own.count;
    }
}

int gs_time_sums_parse_width(const struct gs_call *call, int64_t *width, struct gs_error *err)
{
    const char *interval = gs_call_text(call, "interval");

    if (gs_parse_time(gs_slice_of(interval), width) && *width > 0 && *width <= GS_LONGEST_EVENT)
        return 0;
    gs_error_set(err, 0, "nsys.command.invalid-interval",
                 "--interval '%s' is not a length between 1 ns and 100 days", interval);
    return gs_hint(err, "Write a length such as 10ms. The units are ns, us, ms and s.");
}
