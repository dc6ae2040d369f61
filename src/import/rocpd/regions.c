/* What happens on threads: the `region` table, and the instants among the `sample` table's rows. */
#include "base/text.h"
#include "import/labels.h"
#include "import/markers.h"
#include "import/range_text.h"
#include "import/rocpd/records.h"

static const struct gs_remark_type mirrored = {
    "mirrored-regions",
    GS_INFO,
    "region repeats",
    "regions repeat",
    "a kernel, copy or allocation, as early builds of ROCm Systems Profiler wrote them. Left out.",
};

enum {
    EVENT_COLUMNS = ROCPD_BIT(ROCPD_CATEGORY) | ROCPD_BIT(ROCPD_STACK) | ROCPD_BIT(ROCPD_TEXT) |
                    ROCPD_BIT(ROCPD_DETAIL) | ROCPD_BIT(ROCPD_SEQUENCE) | ROCPD_BIT(ROCPD_OPERATOR),
    /* In the sort of a range that is named by a string, which may have to be split. */
    SPLIT_NAME = GS_KIND_COUNT,
};

struct job {
    const struct gs_id_table *measured;
    atomic_int_fast64_t mirrors;
    atomic_bool has_samples;
};

static struct gs_label range_label(int64_t name, struct gs_slice function, bool is_instant)
{
    struct gs_label label = gs_label_named(GS_RANGE, name);

    if (is_instant || gs_slice_is(function, "roctxMarkA"))
        label.flags = GS_LABEL_MARK;
    else if (gs_is_one_of(function, "roctxRangeStartA,roctxProcessRangeA"))
        label.flags = GS_LABEL_START_END;
    else
        label.flags = GS_LABEL_PUSH_POP;
    return label;
}

/* `ids` are the category, the name, the message's string and whether it is an instant. */
static int64_t find_sort(void *user, const int64_t *ids)
{
    const struct rocpd_set *set = ((const struct rocpd_records *)user)->set;
    struct gs_slice category_name = rocpd_category_name(set, ids[0]);
    struct gs_rocm_category category = gs_rocm_category(category_name);
    struct gs_slice name = rocpd_string(set, ids[1]);
    bool is_nameless = !name.data && ids[2] == GS_NONE;

    if (category.kind == GS_CPU_SAMPLE || GS_KIND(category.kind) & GS_LOCATED_KINDS)
        return category.kind;
    if (!name.data)
        name = gs_slice_of("<unnamed region>");
    if (category.kind == GS_RANGE && gs_is_roctx_call(name))
        category = (struct gs_rocm_category){ GS_CALL, "roctx" };
    /* Where the event is lost, a call is still known by its name. */
    if (category.kind == GS_CALL || !category_name.data) {
        struct gs_label call = gs_call_label(set->builder, name, category.api);

        if (category.kind == GS_CALL || call.variant != GS_NONE)
            return gs_sort_of(set->builder, call, is_nameless);
    }
    if (category.kind != GS_RANGE)
        return gs_sort_of(set->builder,
                          gs_label_named(category.kind, gs_builder_string(set->builder, name)),
                          is_nameless);

    struct gs_slice shown = gs_split_range_text(name).name;
    int64_t text = ids[2] != GS_NONE ? ids[2] : gs_builder_string(set->builder, shown);
    int64_t sort = gs_sort_of(set->builder, range_label(text, name, ids[3]), is_nameless);

    return ids[2] == GS_NONE && shown.size < name.size ? sort - GS_RANGE + SPLIT_NAME : sort;
}

/* ROCm Systems Profiler has a range's text as its name, where rocprofv3 has it in the event. */
static void split_name(struct rocpd_records *records, size_t i, int64_t name)
{
    struct gs_range_text parts = gs_split_range_text(rocpd_string(records->set, name));

    records->event[ROCPD_DETAIL][i] = gs_emitter_string(records->emitter, parts.detail);
    records->event[ROCPD_SEQUENCE][i] = parts.sequence;
    records->event[ROCPD_OPERATOR][i] = parts.operator_id;
}

static bool find_sorts(struct rocpd_records *records, const int64_t *names, int64_t *sorts)
{
    int64_t instants[GS_BATCH_ROWS], domains[GS_BATCH_ROWS];
    const int64_t *ids[] = { records->event[ROCPD_CATEGORY], names, records->event[ROCPD_TEXT],
                             instants };
    size_t count = records->rows.count;

    for (size_t i = 0; i < count; i++)
        instants[i] = records->starts[i] == records->ends[i];
    if (!rocpd_translate(records, &records->labels, ids, GS_COUNT(ids), find_sort, sorts))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (GS_UNLIKELY((sorts[i] & GS_SORT_KIND_MASK) == SPLIT_NAME)) {
            split_name(records, i, names[i]);
            sorts[i] += GS_RANGE - SPLIT_NAME;
        }
        domains[i] = gs_sort_kind(sorts[i]) == GS_RANGE ? 0 : GS_NONE;
    }
    return rocpd_find_thread_lanes(records, domains);
}

static void emit(struct rocpd_records *records, size_t i, int64_t sort)
{
    enum gs_kind kind = gs_sort_kind(sort);

    records->label[i] = gs_sort_label(records->tally, sort, records->row[i]);
    if (kind != GS_CALL)
        records->event[ROCPD_CORRELATION][i] = GS_NONE;

    struct gs_event_batch *event = rocpd_emit(records, kind, i);

    if (kind == GS_CALL || kind == GS_OS_CALL) {
        gs_emit_set(event, GS_COL_STACK, records->event[ROCPD_STACK][i]);
    } else if (kind == GS_RANGE) {
        gs_emit_set(event, GS_COL_DETAIL, records->event[ROCPD_DETAIL][i]);
        gs_emit_set(event, GS_COL_SEQUENCE, records->event[ROCPD_SEQUENCE][i]);
        gs_emit_set(event, GS_COL_OPERATOR, records->event[ROCPD_OPERATOR][i]);
    }
}

/* The usual batch, which needs no sorting out. */
static bool are_named_calls(const int64_t *sorts, size_t count)
{
    int64_t difference = 0;

    for (size_t i = 0; i < count; i++)
        difference |= sorts[i] ^ GS_CALL;
    return !(difference & (GS_SORT_KIND_MASK | GS_SORT_NAMELESS));
}

static int take_regions(struct rocpd_records *records, struct gs_error *err)
{
    struct job *job = records->reading->user;
    int64_t sorts[GS_BATCH_ROWS], mirrors = 0;
    size_t count = records->rows.count;

    if (!find_sorts(records, rocpd_own(records, 0), sorts))
        return gs_fail_memory(err);
    if (are_named_calls(sorts, count)) {
        for (size_t i = 0; i < count; i++)
            records->label[i] = sorts[i] >> GS_SORT_LABEL_SHIFT;
        records->rows.columns[GS_COL_STACK] = records->event[ROCPD_STACK];
        return rocpd_add(records, GS_CALL, err);
    }
    for (size_t i = 0; i < count; i++) {
        enum gs_kind kind = gs_sort_kind(sorts[i]);

        if (GS_KIND(kind) & GS_LOCATED_KINDS)
            mirrors++;
        else if (kind != GS_CPU_SAMPLE)
            emit(records, i, sorts[i]);
        else if (!job->has_samples)
            job->has_samples = true;
    }
    job->mirrors += mirrors;
    return gs_emitter_flush(records->emitter, err);
}

int rocpd_read_regions(struct rocpd_set *set, struct gs_error *err)
{
    struct job job = { 0 };
    const struct rocpd_reading reading = {
        ROCPD_REGION,    GS_KIND_COUNT, "Importing calls and ranges",
        ROCPD_ON_THREAD, EVENT_COLUMNS, { { "name_id" } },
        take_regions,    &job,
    };

    if (rocpd_read(set, &reading, err))
        return -1;
    set->has_mirrors = job.mirrors > 0;

    gs_builder_remark(set->builder, &mirrored, GS_KIND_COUNT, job.mirrors, 0, NULL);
    if (job.has_samples)
        gs_builder_facts(set->builder)->capabilities |=
            INT64_C(1) << GS_HAS_SAMPLING | INT64_C(1) << GS_HAS_COMPOSITE_EVENTS;
    return 0;
}

/* The other samples only give a time to counters' values, or repeat a sampled frame. */
static int take_instants(struct rocpd_records *records, struct gs_error *err)
{
    const struct job *job = records->reading->user;
    int64_t names[GS_BATCH_ROWS], sorts[GS_BATCH_ROWS], measured[GS_BATCH_ROWS];
    size_t count = records->rows.count;

    if (gs_id_table_read(job->measured, records->event_ids, count, (int64_t *[]){ measured }, 1) ==
        count)
        return 0;
    for (size_t i = 0; i < count; i++)
        names[i] = gs_or(rocpd_own(records, 0)[i], records->place[ROCPD_TRACK_NAME][i]);
    if (!find_sorts(records, names, sorts))
        return gs_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        enum gs_kind kind = gs_sort_kind(sorts[i]);

        if (measured[i] == GS_NONE && kind != GS_CPU_SAMPLE && !(GS_KIND(kind) & GS_LOCATED_KINDS))
            emit(records, i, sorts[i]);
    }
    return 0;
}

int rocpd_read_instants(struct rocpd_set *set, const struct gs_id_table *measured,
                        struct gs_error *err)
{
    struct job job = { measured };
    const struct rocpd_reading reading = {
        ROCPD_SAMPLE,      GS_KIND_COUNT,
        "Importing marks", ROCPD_ON_THREAD | ROCPD_BIT(ROCPD_TRACK_NAME),
        EVENT_COLUMNS,     { { "name_id" } },
        take_instants,     &job,
    };

    return rocpd_read(set, &reading, err);
}
