#include "import/rocpd/rocpd.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "import/remarks.h"
#include "import/rocpd/reader.h"

const char *const rocpd_source_names[ROCPD_SOURCE_COUNT] = {
    [ROCPD_REGION] = "region",
    [ROCPD_SAMPLE] = "sample",
    [ROCPD_DISPATCH] = "kernel_dispatch",
    [ROCPD_COPY] = "memory_copy",
    [ROCPD_ALLOCATION] = "memory_allocate",
    [ROCPD_GRAPH_LAUNCH] = "graph_launch",
    [ROCPD_PMC_EVENT] = "pmc_event",
};

/* What follows the name of a table that every set has, or NULL. */
static const char *suffix_of(const char *table)
{
    static const char *const signs[] = { "rocpd_info_process", "rocpd_kernel_dispatch" };

    for (size_t i = 0; i < GS_COUNT(signs); i++) {
        if (strncasecmp(table, signs[i], strlen(signs[i])) == 0)
            return table + strlen(signs[i]);
    }
    return NULL;
}

/* Names without a suffix are views of the others, unless there are no others. */
bool rocpd_find_sets(const struct gs_database *db, struct gs_string_set *suffixes)
{
    for (size_t i = 0; db && i < gs_database_table_count(db); i++) {
        const char *suffix = suffix_of(gs_database_table_name(db, i));

        if (suffix && *suffix && gs_string_add(suffixes, gs_slice_of(suffix)) < 0)
            return false;
    }
    return !db || suffixes->ends.count || gs_string_add(suffixes, gs_slice_of("")) >= 0;
}

const char *rocpd_table(struct rocpd_set *set, const char *name)
{
    const char *table = gs_arena_printf(&set->names, "rocpd_%s%s", name,
                                        gs_string_at(&set->file->suffixes, set->index).data);

    return table ? table : "";
}

static bool recognises(const struct gs_source *source)
{
    for (size_t i = 0; source->database && i < gs_database_table_count(source->database); i++) {
        if (suffix_of(gs_database_table_name(source->database, i)))
            return true;
    }
    return false;
}

static int read_descriptions(struct rocpd_set *set, struct gs_error *err)
{
    static const struct gs_scan_column string[] = { { "id" }, { "string", GS_VALUE_TEXT } };
    static const struct gs_scan_column category[] = { { "id" }, { "name", GS_VALUE_TEXT } };
    static const struct gs_scan_column timestamp[] = { { "id" }, { "value" } };
    const struct gs_scanner *scanner = set->scanner;

    set->has_category_table = gs_database_has_table(scanner->db, rocpd_table(set, "info_category"));
    if (gs_scanner_load(scanner, ROCPD_ALL(set, "string", string), &set->strings, err) ||
        gs_scanner_load(scanner, ROCPD_ALL(set, "info_category", category), &set->categories,
                        err) ||
        gs_scanner_load(scanner, ROCPD_ALL(set, "timestamp", timestamp), &set->timestamps, err))
        return -1;
    return rocpd_read_events(set, err);
}

static bool keep_version(void *user, const struct gs_batch *batch, size_t row)
{
    struct gs_facts *facts = gs_builder_facts(user);

    if (gs_slice_is(batch->columns[0].texts[row], "schema_version") &&
        facts->schema_version == GS_NONE)
        facts->schema_version = gs_builder_string(user, batch->columns[1].texts[row]);
    return true;
}

static void name_tables(struct gs_builder *builder)
{
    static const struct {
        enum rocpd_source source;
        unsigned kinds;
    } tables[] = {
        { ROCPD_REGION, GS_KIND(GS_CALL) | GS_KIND(GS_OS_CALL) | GS_KIND(GS_RANGE) |
                            GS_KIND(GS_PYTHON) | GS_KIND(GS_MPI) | GS_KIND(GS_CPU_SAMPLE) },
        { ROCPD_DISPATCH, GS_KIND(GS_KERNEL) },
        { ROCPD_COPY, GS_KIND(GS_MEMCPY) },
        { ROCPD_ALLOCATION, GS_KIND(GS_ALLOC) },
        { ROCPD_GRAPH_LAUNCH, GS_KIND(GS_GRAPH_EVENT) },
        { ROCPD_PMC_EVENT, GS_KIND(GS_COUNTER) },
    };

    for (size_t i = 0; i < GS_COUNT(tables); i++) {
        char name[48];

        snprintf(name, sizeof(name), "rocpd_%s", rocpd_source_names[tables[i].source]);
        for (enum gs_kind kind = 0; kind < GS_KIND_COUNT; kind++) {
            if (tables[i].kinds & GS_KIND(kind))
                gs_builder_name_table(builder, kind, name);
        }
    }
}

static int read_facts(struct rocpd_set *set, struct gs_error *err)
{
    static const struct gs_scan_column setting[] = { { "tag", GS_VALUE_TEXT },
                                                     { "value", GS_VALUE_TEXT } };

    const struct gs_scanner *scanner = set->scanner;
    int64_t unread = 0;

    if (gs_scanner_visit(scanner, ROCPD_ALL(set, "metadata", setting), keep_version, set->builder,
                         err) ||
        gs_scanner_count(scanner, rocpd_table(set, "hip_event"), &unread, err) ||
        gs_scanner_count(scanner, rocpd_table(set, "event_operation"), &unread, err))
        return -1;
    gs_builder_remark(set->builder, &gs_remark_unmodelled, GS_KIND_COUNT, unread, 0,
                      "a HIP event's record or wait");
    return rocpd_read_code_objects(set, err);
}

/* Regions come first, since they show an early writer; and kernels tell the device of copies. */
static int read_timeline(struct rocpd_set *set, struct gs_error *err)
{
    struct gs_id_table measured = { 0 };
    bool failed = read_descriptions(set, err) || read_facts(set, err) ||
                  rocpd_read_regions(set, err) || rocpd_read_dispatches(set, err) ||
                  rocpd_read_copies(set, err) || rocpd_read_graph_launches(set, err) ||
                  rocpd_read_allocations(set, err) || rocpd_read_counters(set, &measured, err) ||
                  rocpd_read_instants(set, &measured, err);

    gs_id_table_free(&measured);
    return failed ? -1 : 0;
}

static bool find_sampling(void *user, const struct gs_batch *batch, size_t row)
{
    for (size_t c = 0; c < 2; c++)
        *(bool *)user |= gs_rocm_category(batch->columns[c].texts[row]).kind == GS_CPU_SAMPLE;
    return true;
}

/* Most files name no such category, and then their large tables need not be read. */
static int read_samples(struct rocpd_set *set, struct gs_error *err)
{
    static const struct gs_scan_column names[] = { { "string", GS_VALUE_TEXT },
                                                   { "name", GS_VALUE_TEXT } };
    bool is_sampled = false;

    if (gs_scanner_visit(set->scanner, ROCPD_ALL(set, "string", names), find_sampling, &is_sampled,
                         err) ||
        gs_scanner_visit(set->scanner, ROCPD_ALL(set, "info_category", names), find_sampling,
                         &is_sampled, err))
        return -1;
    if (!is_sampled)
        return 0;
    return read_descriptions(set, err) ? -1 : rocpd_read_cpu_samples(set, err);
}

static int read_set(struct rocpd_file *file, size_t index, struct gs_error *err)
{
    struct rocpd_set set = {
        file,
        &file->scanner,
        file->scanner.builder,
        index,
        .hosts.keys.width = 1,
        .processes.keys.width = 1,
        .ordinals.keys.width = 1,
    };
    struct gs_id_table *tables[] = { &set.strings, &set.categories, &set.threads,
                                     &set.tracks,  &set.timestamps, &set.events };
    int rc = rocpd_read_owners(&set, err);

    if (!rc)
        rc = file->reads_samples ? read_samples(&set, err) : read_timeline(&set, err);
    if (!rc && set.names.failed)
        rc = gs_fail_memory(err);
    for (size_t i = 0; i < GS_COUNT(tables); i++)
        gs_id_table_free(tables[i]);
    gs_tuple_map_free(&set.hosts);
    gs_tuple_map_free(&set.processes);
    gs_tuple_map_free(&set.ordinals);
    gs_arena_free(&set.names);
    return rc;
}

static int read_sets(struct rocpd_file *file, struct gs_error *err)
{
    const struct gs_scanner *scanner = &file->scanner;

    if (!scanner->emitters || !rocpd_find_sets(scanner->db, &file->suffixes))
        return gs_fail_memory(err);
    for (size_t i = 0; i < file->suffixes.ends.count; i++) {
        if (read_set(file, i, err))
            return -1;
    }
    rocpd_name_devices(file);
    name_tables(scanner->builder);
    gs_builder_facts(scanner->builder)->clock = GS_CLOCK_BOOT;
    if (file->hosts.count > 1 && !file->reads_samples)
        gs_builder_remark(scanner->builder, &gs_remark_several_machines, GS_KIND_COUNT, 1, 0, NULL);
    return gs_emitters_finish(scanner->emitters, scanner->context, err);
}

static int import(struct gs_source *source, struct gs_builder *builder,
                  const struct gs_context *context, bool reads_samples, struct gs_error *err)
{
    struct rocpd_file file = {
        { source->database, builder, context, gs_emitters_new(builder, context) },
        .hosts.width = 2,
        .gpus.keys.width = 2,
        .gpu_names.keys.width = 2,
        .host_of.keys.width = 1,
        .reads_samples = reads_samples,
    };
    int rc = read_sets(&file, err);

    gs_emitters_free(file.scanner.emitters, context);
    gs_tuple_set_free(&file.hosts);
    gs_tuple_map_free(&file.gpus);
    gs_tuple_map_free(&file.gpu_names);
    gs_tuple_map_free(&file.host_of);
    gs_string_set_free(&file.suffixes);
    return rc;
}

static int import_events(struct gs_source *source, struct gs_builder *builder,
                         const struct gs_context *context, struct gs_error *err)
{
    return import(source, builder, context, false, err);
}

static int import_samples(struct gs_source *source, struct gs_builder *builder,
                          const struct gs_context *context, struct gs_error *err)
{
    return import(source, builder, context, true, err);
}

const struct gs_importer gs_rocpd_importer = {
    "rocpd", "ROCm rocpd", 2, recognises, import_events, import_samples, rocpd_read_record,
};
