#include "import/rocprof_csv/run.h"

#include "base/file.h"
#include "base/text.h"
#include "import/remarks.h"

static int end_piece(void *user, size_t worker, struct gs_error *err)
{
    struct rocprof_run *run = user;

    return rocprof_end_piece(&run->workers[worker].writer, err);
}

static bool prepare_file(struct rocprof_run *run, const struct gs_csv_header *header,
                         const char *path)
{
    for (size_t i = 0; i < run->context->threads; i++) {
        struct rocprof_worker *worker = &run->workers[i];

        worker->faults = (struct gs_csv_faults){ path };
        worker->record = rocprof_blank_record();
        worker->record.is_flat = run->columns.is_flat;
        worker->domain = worker->last_lane = GS_NONE;
        worker->writer.kinds = worker->unmodelled = 0;
    }
    run->present_count = run->counters.count = 0;
    for (enum rocprof_value value = ROCPROF_END + 1; value < ROCPROF_VALUE_COUNT; value++) {
        if (run->columns.values[value] != GS_CSV_NO_COLUMN)
            run->present[run->present_count++] = value;
    }
    for (size_t i = 0; run->columns.table == ROCPROF_WIDE_KERNELS && i < header->count; i++) {
        if (!rocprof_is_counter(header->names[i]))
            continue;

        int64_t label =
            rocprof_counter_label(&run->workers[0].writer, gs_slice_of(header->names[i]));

        if (!gs_vector_push(&run->counters, (struct rocprof_counter_column){ i, label }))
            return false;
    }
    return true;
}

static void count_rows(struct rocprof_run *run, unsigned kinds, int64_t rows)
{
    static const char *const tables[GS_KIND_COUNT] = {
        [GS_KERNEL] = "kernel_trace",        [GS_MEMCPY] = "memory_copy_trace",
        [GS_RANGE] = "marker_api_trace",     [GS_ALLOC] = "memory_allocation_trace",
        [GS_COUNTER] = "counter_collection",
    };
    enum rocprof_table table = run->columns.table;

    if (table == ROCPROF_COUNTERS && !run->has_kernel_trace && rocprof_has_times(&run->columns))
        kinds |= GS_KIND(GS_KERNEL);
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (!(kinds & GS_KIND(kind)))
            continue;
        run->rows_before[kind] +=
            kind == GS_COUNTER && run->counters.count ? rows * (int64_t)run->counters.count : rows;
        gs_builder_name_table(run->builder, kind,
                              table == ROCPROF_WIDE_KERNELS ? "results"
                              : table == ROCPROF_COUNTERS   ? tables[GS_COUNTER]
                              : tables[kind]                ? tables[kind]
                                                            : "api_trace");
    }
    gs_builder_remark(run->builder, &gs_remark_flat_grids, GS_KERNEL,
                      run->columns.is_flat && (kinds & GS_KIND(GS_KERNEL)), 0, NULL);
}

static int read_events(struct rocprof_run *run, struct gs_csv *csv, size_t order,
                       struct gs_error *err)
{
    const char *path = gs_csv_stream(csv)->path;
    struct gs_csv_scan scan = { rocprof_read_row, end_piece, run, "Reading rows",
                                rocprof_name_column(run->columns.table) };
    struct gs_csv_faults faults = { path };
    unsigned kinds = 0;

    if (!prepare_file(run, gs_csv_header(csv), path))
        return gs_fail_memory(err);
    if (gs_csv_scan(csv, run->context, &scan, err))
        return -1;
    for (size_t i = 0; i < run->context->threads; i++) {
        gs_csv_merge_faults(&faults, &run->workers[i].faults);
        kinds |= run->workers[i].writer.kinds;
        gs_builder_remark(run->builder, &gs_remark_unmodelled, GS_KIND_COUNT,
                          run->workers[i].unmodelled, (int64_t)order, "in %s", gs_base_name(path));
    }
    count_rows(run, kinds, scan.last_number);
    return gs_csv_report(run->builder, csv, &scan, &faults, order, err);
}

static int fail_untimed(const char *path, enum rocprof_table table, struct gs_error *err)
{
    gs_error_set(
        err, 0, GS_ERROR_UNKNOWN_FORMAT, "%s has no %s columns, so it holds no timeline", path,
        table == ROCPROF_COUNTERS ? "Start_Timestamp and End_Timestamp" : "BeginNs and EndNs");
    return gs_hint(err, table == ROCPROF_COUNTERS
                            ? "Run rocprofv3 with --kernel-trace too, and pass its output folder."
                            : "Run rocprof again with --timestamp on.");
}

static int read_file(struct rocprof_run *run, const struct gs_source *source, struct gs_error *err)
{
    size_t order = run->file_count > 1 ? run->file + 1 : 0;
    struct gs_csv *csv;

    if (gs_csv_open(source->path, ROCPROF_SIGNS, &csv, err))
        return -1;
    run->columns = rocprof_find_columns(gs_csv_header(csv));

    int rc;

    if (run->columns.table == ROCPROF_AGENTS)
        rc = rocprof_read_agents(&run->owners, csv, order, err);
    else if (!rocprof_has_times(&run->columns) && run->file_count == 1)
        rc = fail_untimed(source->path, run->columns.table, err);
    else
        rc = read_events(run, csv, order, err);
    gs_csv_close(csv);
    return rc;
}

static int fail_eventless(const char *path, enum rocprof_table table, struct gs_error *err)
{
    gs_error_set(err, 0, GS_ERROR_UNKNOWN_FORMAT, "%s %s", path,
                 table == ROCPROF_AGENTS ? "lists a run's CPUs and GPUs, and holds no events"
                                         : "holds records of a sort that gpuscope does not read");
    return gs_hint(err, "Pass the run's whole folder, or its kernel_trace.csv.");
}

/* Such as kernel_trace.csv.gz beside kernel_trace.csv, whose events would count twice. */
static bool is_copy(struct rocprof_run *run, const struct gs_source *first,
                    const struct gs_source *source)
{
    static const struct gs_remark_type passed_over = {
        "duplicate-files", GS_INFO, "file is", "files are",
        "named as a copy of another of the same run. Left out."
    };
    struct gs_slice own = rocprof_name_ending(source->path);

    for (; first != source; first = first->next) {
        struct gs_slice other = rocprof_name_ending(first->path);

        if (other.size == own.size && memcmp(other.data, own.data, own.size) == 0) {
            gs_builder_remark(run->builder, &passed_over, GS_KIND_COUNT, 1, 0, "%s",
                              gs_base_name(source->path));
            return true;
        }
    }
    return false;
}

static int read_files(struct rocprof_run *run, const struct gs_source *first,
                      enum rocprof_table *tables, struct gs_error *err)
{
    struct gs_arena arena = { 0 };
    bool has_events = false;
    size_t count = 0;

    for (const struct gs_source *source = first; source; source = source->next) {
        enum rocprof_table table =
            rocprof_columns_of(source, &arena, &(struct gs_csv_header){ 0 }).table;

        if (is_copy(run, first, source))
            table = ROCPROF_NO_TABLE;
        tables[count++] = table;
        has_events |= table > ROCPROF_AGENTS && table < ROCPROF_UNMODELLED;
        run->has_kernel_trace |= table == ROCPROF_KERNELS;
        run->has_counter_rows |= table == ROCPROF_COUNTERS;
    }

    bool failed = arena.failed;

    gs_arena_free(&arena);
    if (failed || !has_events)
        return failed ? gs_fail_memory(err) : fail_eventless(first->path, tables[0], err);
    for (enum rocprof_table table = 0; table < ROCPROF_NO_TABLE; table++) {
        run->file = 0;
        run->owners.may_be_another_pass = table == ROCPROF_COUNTERS && run->has_kernel_trace;
        for (const struct gs_source *source = first; source; source = source->next, run->file++) {
            if (tables[run->file] == table && read_file(run, source, err))
                return -1;
        }
    }
    rocprof_add_counted_kernels(run);
    gs_emit_allocations(&run->allocations, run->workers[0].writer.emitter);
    rocprof_finish_owners(&run->owners);
    gs_builder_facts(run->builder)->clock = GS_CLOCK_BOOT;
    return rocprof_end_piece(&run->workers[0].writer, err);
}

static int64_t pid_in_name(const struct gs_source *source)
{
    struct gs_slice name = rocprof_run_name(source);
    int64_t pid;

    return name.size > 1 && gs_parse_integer((struct gs_slice){ name.data, name.size - 1 }, &pid)
               ? pid
               : GS_NONE;
}

int rocprof_import_run(struct gs_source *source, struct gs_builder *builder,
                       const struct gs_context *context, struct gs_error *err)
{
    struct gs_emitter *emitters = gs_emitters_new(builder, context);
    struct rocprof_run run = {
        builder,
        context,
        gs_worker_array(context, sizeof(*run.workers)),
        { builder, .named_pid = pid_in_name(source), .lock = PTHREAD_MUTEX_INITIALIZER,
          .thread_pids.keys.width = 1, .launching_threads.width = 1 },
        .file_count = 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .dispatch_keys.width = GS_COUNT(run.workers->last_dispatch),
    };

    for (const struct gs_source *each = source->next; each; each = each->next)
        run.file_count++;
    for (size_t i = 0; emitters && run.workers && i < context->threads; i++)
        run.workers[i] = (struct rocprof_worker){ { &emitters[i], .labels.keys.width = 2 },
                                                  .processes.keys.width = 3,
                                                  .devices.keys.width = 3 };

    enum rocprof_table *tables = calloc(run.file_count, sizeof(*tables));
    int rc = emitters && run.workers && tables ? read_files(&run, source, tables, err)
                                               : gs_fail_memory(err);

    for (size_t i = 0; run.workers && i < context->threads; i++) {
        gs_tuple_map_free(&run.workers[i].writer.labels);
        gs_tuple_map_free(&run.workers[i].processes);
        gs_tuple_map_free(&run.workers[i].devices);
    }
    free(tables);
    free(run.workers);
    gs_emitters_free(emitters, context);
    rocprof_owners_free(&run.owners);
    gs_vector_free(&run.allocations.held);
    gs_tuple_set_free(&run.dispatch_keys);
    gs_vector_free(&run.dispatches);
    gs_vector_free(&run.counters);
    pthread_mutex_destroy(&run.lock);
    return rc;
}
