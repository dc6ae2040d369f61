#include "import/nsys/nsys.h"

#include "import/nsys/events.h"

static bool recognises(const struct gs_source *source)
{
    static const char *const signs[] = { "StringIds", "META_DATA_EXPORT",
                                         "CUPTI_ACTIVITY_KIND_KERNEL", "NVTX_EVENTS" };

    for (size_t i = 0; source->database && i < GS_COUNT(signs); i++) {
        if (gs_database_has_table(source->database, signs[i]))
            return true;
    }
    return false;
}

static int read_rare_tables(struct nsys_reader *reader, struct gs_error *err)
{
    struct gs_context one_thread = { 1 };
    struct gs_emitter *emitter = gs_emitters_new(reader->builder, &one_thread);

    if (!emitter)
        return gs_fail_memory(err);

    int rc = nsys_read_mpi(reader, emitter, err) || nsys_read_allocations(reader, emitter, err)
                 ? -1
                 : gs_emitter_flush(emitter, err);

    gs_emitters_free(emitter, &one_thread);
    return rc;
}

static int read_events(struct nsys_reader *reader, struct gs_error *err)
{
    if (nsys_read_cuda(reader, err) || nsys_read_nvtx(reader, err) ||
        read_rare_tables(reader, err) || nsys_read_facts(reader, err))
        return -1;
    return nsys_read_devices(reader, err);
}

static int import(struct gs_source *source, struct gs_builder *builder,
                  const struct gs_context *context,
                  int (*read)(struct nsys_reader *, struct gs_error *), struct gs_error *err)
{
    struct nsys_reader reader = {
        source->database,
        builder,
        context,
        .text_of_id.keys.width = 1,
        .pid_of_global.keys.width = 1,
        .name_of_global.keys.width = 1,
        .range_types.keys.width = 1,
        .state_names.keys.width = 1,
        .work_devices.keys.width = 2,
        .used_devices.width = 2,
        .visited_kind = GS_KIND_COUNT,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .process_of_pid.keys.width = 1,
        .global_of_process.keys.width = 1,
    };
    int rc =
        nsys_read_strings(&reader, err) || nsys_read_owners(&reader, err) ? -1 : read(&reader, err);

    nsys_reader_free(&reader);
    return rc;
}

static int import_events(struct gs_source *source, struct gs_builder *builder,
                         const struct gs_context *context, struct gs_error *err)
{
    return import(source, builder, context, read_events, err);
}

static int import_samples(struct gs_source *source, struct gs_builder *builder,
                          const struct gs_context *context, struct gs_error *err)
{
    return import(source, builder, context, nsys_read_samples, err);
}

static int read_record(struct gs_source *source, struct gs_record_place place,
                       struct gs_arena *arena, struct gs_cell **cells, size_t *count,
                       struct gs_error *err)
{
    if (place.kind == GS_MPI)
        place = nsys_mpi_place(place);
    return place.table ? gs_database_read_row(source->database, place.table, place.row, arena,
                                              cells, count, err)
                       : 0;
}

const struct gs_importer gs_nsys_importer = {
    "nsys", "Nsight Systems", 3, recognises, import_events, import_samples, read_record,
};
