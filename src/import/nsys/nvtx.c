/* NVTX ranges and marks, and the rows that name their domains. */
#include "base/text.h"
#include "import/nsys/events.h"
#include "import/range_text.h"

static const struct {
    const char *name; /* in ENUM_NSYS_EVENT_TYPE */
    int64_t usual_id;
    enum nsys_range_type type;
} event_types[] = {
    { "NvtxPushPopRange", 59, NSYS_PUSH_POP },
    { "NvtxtPushPopRange", 70, NSYS_PUSH_POP },
    { "NvtxStartEndRange", 60, NSYS_START_END },
    { "NvtxtStartEndRange", 71, NSYS_START_END },
    { "NvtxMark", 34, NSYS_MARK },
    { "NvtxtMark", 65, NSYS_MARK },
    { "NvtxDomainCreate", 75, NSYS_DOMAIN_NAME },
    { "NvtxDomainDestroy", 76, NSYS_OTHER_NAME },
    { "NvtxCategory", 33, NSYS_OTHER_NAME },
    { "NvtxThread", 39, NSYS_OTHER_NAME },
};

static bool learn_type(void *user, const struct gs_batch *batch, size_t row)
{
    struct nsys_reader *reader = user;

    for (size_t i = 0; i < GS_COUNT(event_types); i++) {
        if (gs_slice_is(batch->columns[1].texts[row], event_types[i].name))
            return gs_tuple_map_at(&reader->range_types, &batch->columns[0].integers[row],
                                   event_types[i].type);
    }
    return true;
}

static int read_types(struct nsys_reader *reader, struct gs_error *err)
{
    static const struct gs_scan_column columns[] = { { "id" }, { "name", GS_VALUE_TEXT } };

    if (nsys_visit(reader, "ENUM_NSYS_EVENT_TYPE", columns, GS_COUNT(columns), learn_type, reader,
                   err))
        return -1;
    for (size_t i = 0; i < GS_COUNT(event_types); i++) {
        if (!gs_tuple_map_at(&reader->range_types, &event_types[i].usual_id, event_types[i].type))
            return gs_fail_memory(err);
    }
    return 0;
}

static void name_domain(struct nsys_worker *worker, size_t i, struct gs_slice text)
{
    struct gs_builder *builder = worker->reader->builder;
    struct gs_place place = gs_builder_get_place(builder, worker->lane[i]);

    gs_builder_add_domain(builder, (struct gs_domain){ place.process, place.domain,
                                                       gs_builder_string(builder, text) });
}

/* Leaves the label ids as: eventType, the name's string, the label's flags. */
static void read_texts(struct nsys_worker *worker)
{
    struct nsys_reader *reader = worker->reader;
    int64_t *name = worker->spare[0], *flags = worker->spare[1], *sequence = worker->spare[2];
    int64_t *operator_id = worker->spare[3], *detail = worker->spare[4], *ends = worker->spare[5];
    int64_t type = GS_NONE;

    for (size_t i = 0; i < worker->rows.count; i++) {
        struct gs_slice text =
            worker->texts[i].data ? worker->texts[i] : nsys_text(reader, worker->label_ids[1][i]);
        struct gs_range_text parts =
            gs_split_range_text(text.data ? text : gs_slice_of("<unnamed nvtx range>"));

        if (i == 0 || worker->label_ids[0][i] != worker->label_ids[0][i - 1])
            type = gs_tuple_map_get(&reader->range_types, &worker->label_ids[0][i]);

        bool is_instant = type == GS_NONE ? worker->ends[i] == GS_NONE : type >= NSYS_MARK;

        name[i] = gs_memo_string(&worker->strings, reader->builder, parts.name);
        detail[i] = parts.detail.data
                        ? gs_memo_string(&worker->strings, reader->builder, parts.detail)
                        : GS_NONE;
        sequence[i] = parts.sequence;
        operator_id[i] = parts.operator_id;
        flags[i] = is_instant               ? GS_LABEL_MARK
                   : type == NSYS_PUSH_POP  ? GS_LABEL_PUSH_POP
                   : type == NSYS_START_END ? GS_LABEL_START_END
                                            : 0;
        ends[i] = is_instant ? worker->rows.columns[GS_COL_START][i] : worker->ends[i];
        worker->exclusion[i] = type >= NSYS_DOMAIN_NAME ? GS_NOTE_NAMING_ROW : GS_NONE;
        if (type == NSYS_DOMAIN_NAME)
            name_domain(worker, i, text);
        if (GS_UNLIKELY(!text.data && worker->label_ids[1][i] != GS_NONE))
            gs_tally_add(worker->tally, GS_NOTE_MISSING_NAME, GS_RANGE, GS_NONE, 1);
    }
    worker->label_ids[1] = name;
    worker->label_ids[2] = flags;
    worker->ends = ends;
    worker->rows.columns[GS_COL_SEQUENCE] = sequence;
    worker->rows.columns[GS_COL_OPERATOR] = operator_id;
    worker->rows.columns[GS_COL_DETAIL] = detail;
    worker->rows.columns[GS_COL_EXCLUSION] = worker->exclusion;
}

static struct gs_label range_label(struct nsys_worker *worker, const int64_t *ids)
{
    struct gs_label label = gs_label_named(worker->table->kind, ids[1]);

    label.code = ids[0];
    label.flags = ids[2];
    return label;
}

static const struct nsys_table ranges = {
    "NVTX_EVENTS",         GS_RANGE,
    GS_HAS_NVTX,           .label_columns = { "eventType", "textId", "end" },
    .text_column = "text", .adjust = read_texts,
    .label = range_label,
};

int nsys_read_nvtx(struct nsys_reader *reader, struct gs_error *err)
{
    return read_types(reader, err) ? -1 : nsys_read_table(reader, &ranges, err);
}
