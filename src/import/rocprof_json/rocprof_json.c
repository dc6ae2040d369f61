/* Walks the file's processes. rocprofv3 writes a process's tables before its records, so one walk
 * is the rule. Records that come before their tables wait for a second. */
#include "import/rocprof_json/rocprof_json.h"

#include <inttypes.h>

#include "base/file.h"
#include "import/remarks.h"
#include "import/rocprof_json/events.h"
#include "import/rocprof_json/record.h"

#define TOP_KEY "rocprofiler-sdk-tool"
#define STREAMS_KEY "spm_counter_collection"

static const struct gs_remark_type broken_syntax = {
    "damaged-source", GS_DAMAGE, "place in the file is", "places in the file are",
    "not JSON. Some of what follows is left out."
};

struct process {
    struct v3_catalogue catalogue;
    bool is_put_off; /* its records came before its tables */
    bool has_kernels, has_counters, has_streams;
};

struct reader {
    struct v3_events events;
    struct gs_json_document document;
    GS_VECTOR(struct process) processes;
    size_t processes_met;
    bool is_second_walk;
    bool is_adrift; /* reading resumed after damage, so nothing beyond that process is sure */
    struct gs_string_set hosts;
    struct gs_tuple_map gpus; /* by host and ordinal */
};

static bool needs_second_walk(const struct process *process)
{
    return process->is_put_off || process->has_streams ||
           (process->has_counters && !process->has_kernels);
}

static int name_process(struct reader *reader, struct v3_catalogue *catalogue, struct gs_error *err)
{
    struct gs_builder *builder = reader->events.builder;

    if (catalogue->process != GS_NONE)
        return 0;
    catalogue->host = gs_string_add(&reader->hosts, catalogue->host_name.data ? catalogue->host_name
                                                                              : gs_slice_of(""));
    if (catalogue->host < 0)
        return gs_fail_memory(err);
    catalogue->process = gs_builder_process(builder, catalogue->host, catalogue->pid);
    if (catalogue->program.data)
        gs_builder_name_process(
            builder, catalogue->process,
            gs_builder_string(builder, gs_slice_of(gs_base_name(catalogue->program.data))),
            GS_NONE);
    return 0;
}

static int add_devices(struct reader *reader, const struct v3_catalogue *catalogue,
                       struct gs_error *err)
{
    struct gs_builder *builder = reader->events.builder;

    for (size_t i = 0; i < catalogue->agents.count; i++) {
        const struct v3_agent *agent = &catalogue->agents.items[i];
        struct gs_gpu gpu = agent->gpu;

        if (!agent->is_gpu)
            continue;
        gpu.host = catalogue->host;

        int64_t *index = gs_tuple_map_at(&reader->gpus, (int64_t[]){ gpu.host, gpu.id }, GS_NONE);

        if (!index)
            return gs_fail_memory(err);
        if (*index == GS_NONE)
            *index = gs_builder_add_gpu(builder, gpu);
        if (agent->is_used)
            gs_builder_add_device(builder, catalogue->process, gpu.id, *index, gpu.name);
    }
    return 0;
}

static int finish_process(struct reader *reader, struct v3_catalogue *catalogue,
                          struct gs_error *err)
{
    int rc = name_process(reader, catalogue, err) ? -1 : add_devices(reader, catalogue, err);
    bool is_unlisted = false;

    for (size_t i = 0; !rc && i < catalogue->code_objects.count; i++) {
        struct gs_code_object object = catalogue->code_objects.items[i];

        object.process = catalogue->process;
        object.device = v3_device_of(catalogue, object.device, &is_unlisted);
        gs_builder_add_code_object(reader->events.builder, object);
    }
    v3_catalogue_free(catalogue);
    v3_catalogue_init(catalogue);
    return rc;
}

/* PC samples are no part of a timeline. */
static bool is_unmodelled(struct gs_slice key)
{
    return gs_is_one_of(key, "pc_sample_host_trap,pc_sample_stochastic");
}

/* What this walk takes from an array of that key. */
static unsigned parts_wanted(const struct reader *reader, const struct process *process,
                             struct gs_slice key)
{
    bool is_due = reader->is_second_walk == process->is_put_off;

    if (!gs_slice_is(key, "counter_collection"))
        return is_due && !is_unmodelled(key) && !gs_slice_is(key, STREAMS_KEY) ? V3_TRACE_RECORDS
                                                                               : 0;
    return (is_due ? V3_COUNTER_VALUES : 0) |
           (reader->is_second_walk && !process->has_kernels ? V3_COUNTED_KERNELS : 0);
}

/* The members of buffer_records or callback_records. */
static int read_arrays(struct reader *reader, struct process *process, struct gs_error *err)
{
    struct v3_events *events = &reader->events;
    struct gs_slice key;

    if (!reader->is_second_walk)
        process->is_put_off |= !v3_has_all_sections(&process->catalogue);
    if ((reader->is_second_walk || !process->is_put_off) &&
        name_process(reader, &process->catalogue, err))
        return -1;
    while (gs_json_document_member(&reader->document, &key)) {
        bool is_counters = gs_slice_is(key, "counter_collection");
        bool is_streams = gs_slice_is(key, STREAMS_KEY);
        bool is_left_out = is_unmodelled(key) && !reader->is_second_walk;

        events->catalogue = &process->catalogue;
        events->parts = parts_wanted(reader, process, key);
        events->category = gs_rocm_category(key);
        if (reader->is_second_walk && process->has_streams && events->category.kind == GS_KERNEL)
            events->parts |= V3_STREAM_ANCHORS;
        if (reader->is_second_walk && is_streams && v3_read_streams(events, &reader->document, err))
            return -1;
        if (reader->is_second_walk && !events->parts)
            continue;
        if (v3_read_array(events, &reader->document, err))
            return -1;
        gs_builder_remark(events->builder, &gs_remark_unmodelled, GS_KIND_COUNT,
                          is_left_out ? events->record_count : 0, 0, NULL);
        process->has_streams |= is_streams && events->record_count;
        process->has_counters |= is_counters && events->record_count;
        process->has_kernels |= events->category.kind == GS_KERNEL && events->record_count;
    }
    return 0;
}

/* Reads to the end of the process's object. `has_records` is set once its main records are met. */
static int read_members(struct reader *reader, struct process *process, bool *has_records,
                        struct gs_error *err)
{
    struct gs_json_document *document = &reader->document;
    struct gs_slice key;

    while (gs_json_document_member(document, &key)) {
        bool is_main = gs_slice_is(key, "buffer_records");

        if (is_main || gs_slice_is(key, "callback_records")) {
            if (!gs_json_document_object(document))
                continue;
            *has_records |= is_main;
            if (read_arrays(reader, process, err))
                return -1;
        } else if (!reader->is_second_walk &&
                   !v3_read_section(&process->catalogue, reader->events.builder, document, key)) {
            return gs_fail_memory(err);
        }
    }
    return 0;
}

static void note_break(struct reader *reader)
{
    uint64_t offset = gs_json_document_offset(&reader->document);

    gs_builder_remark(reader->events.builder, &broken_syntax, GS_KIND_COUNT,
                      !reader->is_second_walk, (int64_t)offset, "at byte %" PRIu64, offset);
}

static int read_process(struct reader *reader, struct gs_error *err)
{
    struct gs_json_document *document = &reader->document;
    size_t index = reader->processes_met++;
    bool has_records = false;

    if (index == reader->processes.count) {
        if (!gs_vector_extend(&reader->processes, index + 1))
            return gs_fail_memory(err);
        v3_catalogue_init(&reader->processes.items[index].catalogue);
    }

    struct process *process = &reader->processes.items[index];

    if ((reader->is_second_walk && !needs_second_walk(process)) ||
        !gs_json_document_object(document))
        return 0;
    if (read_members(reader, process, &has_records, err))
        return -1;
    /* Damage among the tables need not cost the records. */
    if (document->json.state == GS_JSON_BROKEN && !has_records) {
        note_break(reader);
        reader->is_adrift = true;
        while (!has_records && gs_json_document_resume_at(document, "buffer_records")) {
            if (read_members(reader, process, &has_records, err))
                return -1;
        }
    }
    if (!reader->is_second_walk && needs_second_walk(process))
        return 0;
    return finish_process(reader, &process->catalogue, err);
}

static int read_top(struct reader *reader, struct gs_error *err)
{
    struct gs_json_document *document = &reader->document;
    struct gs_slice key;
    bool is_object = gs_json_document_object(document);

    while (is_object && !reader->is_adrift && gs_json_document_member(document, &key)) {
        if (!gs_slice_is(key, TOP_KEY))
            continue;

        bool is_single = gs_json_document_peek(document) == '{';
        bool is_list = !is_single && gs_json_document_array(document);

        if (is_single && read_process(reader, err))
            return -1;
        while (is_list && !reader->is_adrift && gs_json_document_element(document)) {
            if (read_process(reader, err))
                return -1;
        }
    }
    return 0;
}

static void remark_on_end(struct reader *reader, const struct gs_byte_stream *stream)
{
    enum gs_json_state state = reader->document.json.state;

    gs_remark_on_stream(reader->events.builder, stream);
    gs_builder_remark(reader->events.builder, &gs_remark_cut_off, GS_KIND_COUNT,
                      state == GS_JSON_CUT_OFF && !stream->is_cut_off, 0, NULL);
    if (state == GS_JSON_BROKEN && !reader->is_adrift)
        note_break(reader);
}

static int walk(struct reader *reader, const char *path, struct gs_error *err)
{
    struct gs_byte_stream stream;
    struct gs_error closing;
    int rc = gs_stream_open(&stream, path, err);

    reader->processes_met = 0;
    reader->is_adrift = false;
    if (!rc) {
        gs_json_document_open(&reader->document, &stream);
        rc = read_top(reader, err);
        if (!reader->is_second_walk)
            remark_on_end(reader, &stream);
        rc |= gs_json_document_close(&reader->document, rc ? &closing : err);
    }
    gs_stream_close(&stream);
    return rc;
}

static void state_facts(struct reader *reader)
{
    struct gs_builder *builder = reader->events.builder;
    struct gs_facts *facts = gs_builder_facts(builder);

    facts->clock = GS_CLOCK_BOOT;
    facts->has_mangled_names = 1;
    if (reader->hosts.ends.count == 1 && gs_string_at(&reader->hosts, 0).size)
        gs_builder_name_machine(builder, gs_string_at(&reader->hosts, 0));
    gs_builder_remark(builder, &gs_remark_several_machines, GS_KIND_COUNT,
                      reader->hosts.ends.count > 1, 0, NULL);
    for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
        if (reader->events.rows[kind])
            gs_builder_name_table(builder, kind, gs_kinds[kind].name);
    }
}

static int read_file(struct reader *reader, const char *path, struct gs_error *err)
{
    if (walk(reader, path, err))
        return -1;
    for (size_t i = 0; i < reader->processes.count; i++)
        reader->is_second_walk |= needs_second_walk(&reader->processes.items[i]);
    if ((reader->is_second_walk && walk(reader, path, err)) ||
        v3_events_finish(&reader->events, err))
        return -1;
    state_facts(reader);
    return 0;
}

static int import_events(struct gs_source *source, struct gs_builder *builder,
                         const struct gs_context *context, struct gs_error *err)
{
    struct reader reader = { .gpus.keys.width = 2 };
    int rc = v3_events_open(&reader.events, builder, context, err);

    if (!rc)
        rc = read_file(&reader, source->path, err);
    for (size_t i = 0; i < reader.processes.count; i++)
        v3_catalogue_free(&reader.processes.items[i].catalogue);
    gs_vector_free(&reader.processes);
    gs_string_set_free(&reader.hosts);
    gs_tuple_map_free(&reader.gpus);
    v3_events_close(&reader.events);
    return rc;
}

static bool recognises(const struct gs_source *source)
{
    struct gs_json json = gs_json_of((struct gs_slice){ source->head, source->head_size });
    struct gs_slice key;

    for (bool is_object = source->head_size && gs_json_object(&json);
         is_object && gs_json_member(&json, &key);) {
        if (gs_slice_is(key, TOP_KEY))
            return true;
    }
    return false;
}

const struct gs_importer gs_rocprof_json_importer = {
    "rocprofv3-json", "rocprofv3 JSON", 2, recognises, import_events, .read_record = v3_list_fields,
};
