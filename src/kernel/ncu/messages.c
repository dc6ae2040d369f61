#include "kernel/ncu/messages.h"

#include <math.h>

enum {
    LOWEST_ADDRESS = 1 << 16 /* other instances are numbered from 0 */
};

static bool next_child(struct gs_protobuf_reader *fields, unsigned number, struct gs_slice *bytes)
{
    for (struct gs_protobuf_field field; gs_protobuf_next(fields, &field);) {
        *bytes = field.bytes;
        if (field.key == GS_BYTES_FIELD(number))
            return true;
    }
    return false;
}

#define FOR_EACH_CHILD(item, message, number)                            \
    for (struct gs_protobuf_reader item##_s = gs_protobuf_read(message); \
         next_child(&item##_s, number, &(item));)

static double number_of(struct gs_slice value, bool *is_integer)
{
    struct gs_protobuf_reader fields = gs_protobuf_read(value);
    struct gs_protobuf_field field;
    double number = NAN;

    *is_integer = false;
    while (gs_protobuf_next(&fields, &field)) {
        float single;

        memcpy(&single, &(uint32_t){ (uint32_t)field.value }, sizeof(single));
        if (field.key == (2 << 3 | GS_WIRE_FIXED32))
            number = single;
        if (field.key == GS_FIXED64_FIELD(3))
            number = gs_protobuf_double(field.value);
        if (field.key == GS_VARINT_FIELD(4) || field.key == GS_VARINT_FIELD(5)) {
            number = (double)field.value;
            *is_integer = true;
        }
    }
    return isfinite(number) ? number : NAN;
}

static struct gs_ncu_instance instance_of(struct gs_slice message)
{
    bool is_integer;

    return (struct gs_ncu_instance){ gs_ncu_count(number_of(child(message, 1), &is_integer)),
                                     number_of(child(message, 2), &is_integer) };
}

/* The instances of a metric such as "pmsampling:..." are times. */
static void keep_instances(struct reader *reader, struct gs_slice message,
                           struct gs_ncu_metric *metric)
{
    struct gs_slice item;
    size_t count = 0;

    if (strchr(metric->name, ':') || instance_of(child(message, 3)).address < LOWEST_ADDRESS)
        return;
    FOR_EACH_CHILD(item, message, 3)
    count++;

    struct gs_ncu_instance *instances =
        gs_arena_new(&reader->report->arena, struct gs_ncu_instance, count);

    metric->instances = instances;
    FOR_EACH_CHILD(item, message, 3)
    {
        struct gs_ncu_instance instance = instance_of(item);

        if (instances && instance.address != GS_NONE && !isnan(instance.value))
            instances[metric->instance_count++] = instance;
    }
}

static void take_metric(struct reader *reader, struct gs_slice message, bool with_detail,
                        struct gs_ncu_launch *launch)
{
    int64_t index = gs_or(integer(message, 1), 0);
    struct gs_slice value = child(message, 2), first = { 0 };

    if ((size_t)index >= reader->names.count || !reader->names.items[index].name ||
        !is_whole(message)) {
        reader->malformed++;
        return;
    }

    struct gs_ncu_metric metric = reader->names.items[index];

    metric.number = number_of(value, &metric.is_integer);
    metric.text = ncu_text(reader->report, child(value, 1));
    if (strcmp(metric.name, "launch__function_pcs") == 0) {
        struct gs_protobuf_reader instances = gs_protobuf_read(message);

        if (next_child(&instances, 3, &first))
            launch->entry = gs_ncu_count(instance_of(first).value);
    } else if (with_detail) {
        keep_instances(reader, message, &metric);
    }
    ncu_push(reader->report, &launch->metrics, metric);
}

static void take_rule(struct gs_ncu_report *report, struct gs_slice message,
                      struct gs_ncu_launch *launch)
{
    static const char *const types[] = { NULL, "info", "warning", "error", "optimization" };
    struct gs_slice item;

    FOR_EACH_CHILD(item, child(message, 3), 1)
    {
        int64_t type = integer(child(item, 1), 2);
        struct gs_protobuf_field speedup = gs_protobuf_find(child(item, 10), GS_FIXED64_FIELD(2));
        double percent = speedup.key ? gs_protobuf_double(speedup.value) : NAN;
        struct gs_ncu_rule rule = {
            ncu_text(report, child(message, 1)),
            ncu_text(report, child(message, 4)),
            (uint64_t)type < GS_COUNT(types) ? types[type] : NULL,
            ncu_text(report, child(child(item, 1), 1)),
            isfinite(percent) ? percent : NAN,
        };

        if (rule.text)
            ncu_push(report, &launch->rules, rule);
    }
}

/* A range has a name, or in the next field attributes with a message. */
static void take_ranges(struct gs_ncu_report *report, struct gs_slice domain, unsigned name_field,
                        struct gs_ncu_launch *launch)
{
    struct gs_slice range;

    FOR_EACH_CHILD(range, domain, 2)
    {
        struct gs_slice name = child(range, name_field);

        if (!name.size)
            name = child(child(child(range, name_field + 1), 5), 2);

        const char *text = ncu_text(report, name);

        if (text)
            ncu_push(report, &launch->nvtx_ranges, text);
    }
}

static void take_nvtx(struct gs_ncu_report *report, struct gs_slice state,
                      struct gs_ncu_launch *launch)
{
    struct gs_slice thread, domain;

    FOR_EACH_CHILD(domain, state, 3)
    take_ranges(report, domain, 2, launch);
    FOR_EACH_CHILD(thread, state, 2)
    {
        FOR_EACH_CHILD(domain, thread, 2)
        take_ranges(report, domain, 1, launch);
    }
}

static struct gs_slice binary_of(const struct reader *reader, int64_t reference)
{
    for (size_t i = reader->sources.count; i--;) {
        const struct source *source = &reader->sources.items[i];

        if (source->process == reader->process && source->reference == reference)
            return source->binary;
    }
    return (struct gs_slice){ 0 };
}

void ncu_take_result(struct reader *reader, struct gs_slice message)
{
    struct gs_ncu_report *report = reader->report;
    struct gs_ncu_launch launch = ncu_blank_launch();
    struct gs_protobuf_reader fields = gs_protobuf_read(message);
    bool with_detail =
        reader->detail == GS_NCU_ALL_DETAIL || reader->detail == (int64_t)report->launches.count;

    launch.process = reader->process;
    for (struct gs_protobuf_field field; gs_protobuf_next(&fields, &field);) {
        switch (field.key) {
        case GS_BYTES_FIELD(RESULT_MANGLED):
            launch.mangled = ncu_text(report, field.bytes);
            break;
        case GS_BYTES_FIELD(RESULT_FUNCTION):
            launch.function = ncu_text(report, field.bytes);
            break;
        case GS_BYTES_FIELD(RESULT_DEMANGLED):
            launch.name = ncu_text(report, field.bytes);
            break;
        case GS_BYTES_FIELD(RESULT_GRID):
        case GS_BYTES_FIELD(RESULT_BLOCK):
            for (unsigned axis = 0; axis < 3; axis++)
                (field.key == GS_BYTES_FIELD(RESULT_GRID) ? launch.grid : launch.block)[axis] =
                    integer(field.bytes, axis + 1);
            break;
        case GS_BYTES_FIELD(RESULT_METRIC):
            take_metric(reader, field.bytes, with_detail, &launch);
            break;
        case GS_BYTES_FIELD(RESULT_SOURCE):
            launch.binary = binary_of(reader, integer(field.bytes, SOURCE_REFERENCE));
            break;
        case GS_BYTES_FIELD(RESULT_RULE):
            take_rule(report, field.bytes, &launch);
            break;
        case GS_BYTES_FIELD(RESULT_NVTX):
            take_nvtx(report, field.bytes, &launch);
            break;
        case GS_VARINT_FIELD(RESULT_CONTEXT):
            launch.context = (int64_t)field.value;
            break;
        case GS_VARINT_FIELD(RESULT_STREAM):
            launch.stream = (int64_t)field.value;
            break;
        default:
            break;
        }
    }
    reader->malformed += fields.failed;
    report->launches.items[report->launches.count++] = launch;
    ncu_settle(report, report->launches.count - 1);
}

void ncu_take_source(struct reader *reader, struct gs_slice message)
{
    struct gs_slice binary = child(message, SOURCE_BINARY);

    binary.data = reader->detail == GS_NCU_NO_DETAIL
                      ? NULL
                      : gs_arena_copy(&reader->report->arena, binary.data, binary.size);
    if (binary.size && !reader->report->arena.failed)
        ncu_push(reader->report, &reader->sources,
                 (struct source){ reader->process, integer(message, SOURCE_REFERENCE), binary });
}

void ncu_take_header(struct reader *reader, struct gs_slice header)
{
    struct gs_ncu_report *report = reader->report;
    struct gs_slice item, strings = child(header, BLOCK_STRINGS);

    reader->process = integer(child(header, BLOCK_PROCESS), 1);
    FOR_EACH_CHILD(item, child(header, BLOCK_SESSION), SESSION_VERSION)
    {
        struct gs_ncu_version version = { ncu_text(report, child(item, 1)),
                                          ncu_text(report, child(item, 2)) };
        bool is_new = version.provider && version.version;

        for (size_t i = 0; is_new && i < report->versions.count; i++)
            is_new = report->versions.items[i].provider != version.provider;
        if (is_new)
            ncu_push(report, &report->versions, version);
    }
    /* An empty table means that the last one still applies. */
    if (strings.size)
        reader->names.count = 0;
    FOR_EACH_CHILD(item, strings, 1)
    {
        const char *name = ncu_text(report, item);

        ncu_push(report, &reader->names,
                 (struct gs_ncu_metric){ name, name ? ncu_unit_of(name) : NULL });
    }
}
