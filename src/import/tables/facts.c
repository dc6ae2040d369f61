/* The small relations are kept until the end, and then told to the builder from one thread. */
#include <inttypes.h>

#include "base/text.h"
#include "import/tables/state.h"

/* A fact with the means to read it. */
struct row {
    const struct gs_restorer *restorer;
    struct gs_builder *builder;
    const struct gs_fact *fact;
};

static int64_t get(struct row row, const char *column)
{
    int at = gs_relation_find(&row.restorer->relations[row.fact->relation], column);

    return at >= 0 && at < GS_MOST_FACT_COLUMNS ? row.fact->values[at] : GS_NONE;
}

/* "" if it is missing. */
static const char *get_text(struct row row, const char *column, struct gs_arena *arena)
{
    struct gs_buffer text = { 0 };

    gs_builder_get_string(row.builder, get(row, column), &text);

    const char *copy = gs_buffer_finish(&text, arena);

    return copy ? copy : "";
}

int gs_keep_fact(struct gs_restorer *restorer, struct gs_fact fact, struct gs_error *err)
{
    int64_t schema = get((struct row){ restorer, restorer->builder, &fact }, "gpuscope_schema");

    if (schema > GS_EXPORT_SCHEMA) {
        gs_error_set(err, 0, "input.unsupported",
                     "a newer gpuscope exported it, in schema %" PRId64 "; this one reads up to %d",
                     schema, GS_EXPORT_SCHEMA);
        return gs_hint(err, "Update gpuscope, or export the trace again with this one.");
    }
    pthread_mutex_lock(&restorer->lock);
    bool is_kept = gs_vector_push(&restorer->facts, fact);

    if (fact.relation == GS_RELATION_FILES)
        restorer->file_count++;
    pthread_mutex_unlock(&restorer->lock);
    return is_kept ? 0 : gs_fail_memory(err);
}

static int64_t owner(struct row row)
{
    return gs_builder_process(row.builder, gs_or(get(row, "host_id"), 0), get(row, "process_id"));
}

static void add_process(struct row row)
{
    int64_t file = get(row, "file_id");

    gs_builder_name_process(row.builder, owner(row), get(row, "name"), get(row, "rank"));
    if ((uint64_t)file < (uint64_t)row.restorer->file_count)
        gs_builder_place_process(row.builder, owner(row), file);
}

static int64_t add_gpu(struct row row)
{
    return gs_builder_add_gpu(
        row.builder,
        (struct gs_gpu){ get(row, "host_id"), get(row, "gpu_id"), get(row, "name"),
                         get(row, "architecture"), get(row, "compute_units"), get(row, "wave_size"),
                         get(row, "waves_per_unit"), get(row, "shared_bytes_per_unit"),
                         get(row, "memory_bytes"), get(row, "clock_hz") });
}

static void add_code_object(struct row row)
{
    gs_builder_add_code_object(row.builder,
                               (struct gs_code_object){ owner(row), get(row, "code_object_id"),
                                                        get(row, "device_id"), get(row, "name"),
                                                        get(row, "address"), get(row, "bytes") });
}

static void add_file(struct row row, struct gs_arena *arena)
{
    const char *name = get_text(row, "alignment", arena);
    enum gs_alignment alignment = 0;

    while (alignment < GS_NOT_ALIGNED && strcmp(name, gs_alignment_names[alignment]) != 0)
        alignment++;
    gs_builder_add_file(row.builder,
                        (struct gs_file){ get(row, "path"), get(row, "format"),
                                          .clock_offset = gs_or(get(row, "clock_offset_ns"), 0),
                                          .alignment = alignment, .rank = get(row, "rank"),
                                          .span = { get(row, "start_ns"), get(row, "end_ns") } });
    gs_builder_facts(row.builder)->file_count = row.restorer->file_count;
}

/* The export itself is sound, so what was damage in its source is a warning here. */
static void add_quality(struct row row, struct gs_arena *arena)
{
    static const char found_again[] =
        "unfinished-ranges,covers-later-kernels,graph-kernels-hidden,graph-launches-unrecorded,"
        "no-launch,starts-before-launch,other-thread-launches";
    struct gs_remark_type type = {
        get_text(row, "code", arena),
        strcmp(get_text(row, "severity", arena), "info") == 0 ? GS_INFO : GS_WARNING,
        .rest = get_text(row, "message", arena),
    };

    if (*type.code && !gs_is_one_of(gs_slice_of(type.code), found_again))
        gs_builder_remark(row.builder, &type,
                          gs_kind_find(gs_slice_of(get_text(row, "kind", arena))), 1, 0, NULL);
}

static void check_count(struct row row)
{
    static const struct gs_remark_type missing = {
        "incomplete-export", GS_DAMAGE, "event is", "events are",
        "missing from the export: a table or some of its rows are gone."
    };
    bool is_of_samples = row.restorer->is_of_samples;
    int64_t samples = gs_max(get(row, "samples"), 0);
    int64_t lacking = is_of_samples ? samples : gs_max(get(row, "events"), samples) - samples;

    for (size_t i = 0; i < row.restorer->context->threads; i++)
        lacking -= row.restorer->workers[i].event_count;
    gs_builder_remark(row.builder, &missing, is_of_samples ? GS_CPU_SAMPLE : GS_KIND_COUNT, lacking,
                      0, NULL);
}

static void apply_header(struct row row, struct gs_arena *arena)
{
    struct gs_facts *facts = gs_builder_facts(row.builder);
    const char *clock = get_text(row, "clock", arena);

    for (size_t i = 0; i < GS_COUNT(gs_clock_names); i++) {
        if (strcmp(clock, gs_clock_names[i]) == 0)
            facts->clock = (int64_t)i;
    }
    facts->wall_time = get(row, "wall_time_ns");
    facts->has_mangled_names = get(row, "has_mangled_names") == 1;
    gs_builder_shift_times(row.builder, gs_or(get(row, "base_time_ns"), 0));
    check_count(row);
}

/* `gpus` maps a gpu_index to the builder's. False when memory runs out. */
static bool apply(struct row row, struct gs_tuple_map *gpus, struct gs_arena *arena)
{
    int64_t gpu = get(row, "gpu_index");

    switch (row.fact->relation) {
    case GS_RELATION_PROCESSES:
        add_process(row);
        break;
    case GS_RELATION_GPUS:
        return gpu == GS_NONE || gs_tuple_map_at(gpus, &gpu, add_gpu(row));
    case GS_RELATION_DEVICES:
        if (get(row, "device_id") != GS_NONE)
            gs_builder_add_device(row.builder, owner(row), get(row, "device_id"),
                                  gs_tuple_map_get(gpus, &gpu), get(row, "name"));
        break;
    case GS_RELATION_CODE_OBJECTS:
        add_code_object(row);
        break;
    case GS_RELATION_FILES:
        add_file(row, arena);
        break;
    case GS_RELATION_QUALITY:
        add_quality(row, arena);
        break;
    default:
        apply_header(row, arena);
    }
    return !arena->failed;
}

static bool add_domains(const struct gs_restorer *restorer)
{
    struct gs_tuple_set added = { .width = 2 };
    int64_t number = 0;

    for (size_t i = 0; number >= 0 && i < restorer->context->threads; i++) {
        const struct gs_tuple_map *domains = &restorer->workers[i].domains;

        for (size_t at = 0; number >= 0 && at < domains->keys.count; at++) {
            const int64_t *key = gs_tuple_at(&domains->keys, at);
            size_t known = added.count;

            number = gs_tuple_add(&added, key);
            if (added.count > known)
                gs_builder_add_domain(
                    restorer->builder,
                    (struct gs_domain){ key[0], key[1], domains->values.items[at] });
        }
    }
    gs_tuple_set_free(&added);
    return number >= 0;
}

/* GPUs come before the devices that name them, and the header last. */
static int compare_facts(const void *a, const void *b)
{
    const struct gs_fact *x = a, *y = b;
    int order = gs_compare((int64_t)x->relation, (int64_t)y->relation);

    _Static_assert(GS_RELATION_GPUS < GS_RELATION_DEVICES, "devices name GPUs");
    for (size_t i = 0; !order && i < GS_COUNT(x->values); i++)
        order = gs_compare(x->values[i], y->values[i]);
    return order;
}

int gs_apply_facts(struct gs_restorer *restorer, struct gs_error *err)
{
    size_t count = restorer->facts.count;
    struct gs_tuple_map gpus = { .keys.width = 1 };
    struct gs_arena arena = { 0 };

    gs_vector_sort(&restorer->facts, compare_facts);
    if (!count || restorer->facts.items[count - 1].relation != GS_RELATION_HEADER) {
        gs_error_set(err, 0, "input.corrupt",
                     "the export's own description, %s, is empty or damaged",
                     restorer->relations[GS_RELATION_HEADER].name);
        return gs_hint(err, "Copy or export it again.");
    }

    bool ok = add_domains(restorer);

    for (size_t i = 0; ok && i < count; i++)
        ok = apply((struct row){ restorer, restorer->builder, &restorer->facts.items[i] }, &gpus,
                   &arena);
    gs_tuple_map_free(&gpus);
    gs_arena_free(&arena);
    return ok ? 0 : gs_fail_memory(err);
}
