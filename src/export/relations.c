#include "export/relations.h"

#include "base/text.h"
#include "export/columns.h"

const char *const gs_relation_type_names[] = {
    [GS_RELATION_INTEGER] = "INTEGER",
    [GS_RELATION_REAL] = "REAL",
    [GS_RELATION_TEXT] = "TEXT",
};

const char *gs_without_folder(const char *name)
{
    const char *separator;

    while (name && (separator = strpbrk(name, "/\\")))
        name = separator + 1;
    return name;
}

bool gs_csv_guards(struct gs_slice text)
{
    while (text.size && text.data[0] == '\'')
        text = (struct gs_slice){ text.data + 1, text.size - 1 };
    return gs_starts_formula(text);
}

static bool has_column(size_t relation, const struct gs_relation_column *column)
{
    if (relation >= GS_KIND_COUNT)
        return true;
    if (column->relations)
        return column->relations >> relation & 1;
    return column->slot >= GS_COLUMN_COUNT || gs_kinds[relation].columns >> column->slot & 1;
}

struct gs_relation gs_relation_of(size_t relation)
{
    struct gs_column_list list =
        relation < GS_FIRST_FACT_RELATION ? gs_stored_columns(relation) : gs_fact_columns(relation);
    struct gs_relation made = { list.name, list.help };

    for (size_t i = 0; i < list.count; i++) {
        if (has_column(relation, &list.columns[i]))
            made.columns[made.column_count++] = &list.columns[i];
    }
    return made;
}

struct gs_relation gs_relation_of_kinds(unsigned kinds)
{
    struct gs_column_list list = gs_stored_columns(GS_KERNEL);
    struct gs_relation events = { "events", "Events of every kind", 1, { &gs_kind_column } };

    for (size_t i = 0; i < list.count && events.column_count < GS_MOST_RELATION_COLUMNS; i++) {
        bool wanted = false;

        for (size_t kind = 0; kind < GS_KIND_COUNT; kind++)
            wanted |= kinds >> kind & 1 && has_column(kind, &list.columns[i]);
        if (wanted && !(list.columns[i].traits & GS_MINOR))
            events.columns[events.column_count++] = &list.columns[i];
    }
    return events;
}

int gs_relation_find(const struct gs_relation *relation, const char *column)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        if (strcmp(relation->columns[i]->name, column) == 0)
            return (int)i;
    }
    return -1;
}

static const struct gs_table *table_of(const struct gs_relation_rows *rows)
{
    return rows->relation < GS_KIND_COUNT ? &rows->trace->events[rows->relation]
                                          : &rows->trace->frames;
}

size_t gs_relation_block_count(const struct gs_relation_rows *rows)
{
    if (rows->relation < GS_FIRST_FACT_RELATION)
        return table_of(rows)->header.block_count;
    return (gs_fact_count(rows) + GS_BLOCK_ROWS - 1) / GS_BLOCK_ROWS;
}

size_t gs_relation_block_rows(const struct gs_relation_rows *rows)
{
    if (rows->relation < GS_FIRST_FACT_RELATION)
        return gs_table_block_rows(table_of(rows), rows->block);
    return gs_min_size(gs_fact_count(rows) - rows->block * GS_BLOCK_ROWS, GS_BLOCK_ROWS);
}

static int64_t label_value(const struct gs_label *label, unsigned slot)
{
    int64_t short_name = gs_or(label->short_name, label->kind == GS_NONE ? GS_NONE : label->name);
    const int64_t values[] = { label->flags, label->code, label->name, short_name, label->variant };

    return values[slot - GS_FIRST_LABEL_SLOT];
}

static int64_t domain_name(const struct gs_trace *trace, const struct gs_place *place)
{
    for (size_t i = 0; i < trace->domains.count; i++) {
        const struct gs_domain *domain = &trace->domains.items[i];

        if (domain->process == place->process && domain->id == place->domain)
            return domain->name;
    }
    return GS_NONE;
}

static int64_t lane_value(const struct gs_trace *trace, const struct gs_lane *lane, unsigned slot)
{
    const struct gs_process *process = gs_lane_process(trace, lane);
    const struct gs_place *place = &lane->place;
    const int64_t values[] = { process->host,  process->pid,  process->rank, place->global_id,
                               place->thread,  place->domain, GS_NONE,       place->device,
                               place->context, place->stream };

    return slot == GS_SLOT_DOMAIN_NAME ? domain_name(trace, place)
                                       : values[slot - GS_FIRST_LANE_SLOT];
}

int64_t gs_relation_value(const struct gs_relation_rows *rows,
                          const struct gs_relation_column *column, int64_t source)
{
    int64_t value = source;

    if (source == GS_NONE)
        return GS_NONE;
    if (gs_slot_source(column->slot) != column->slot)
        value = column->slot < GS_FIRST_LANE_SLOT
                    ? label_value(gs_trace_label(rows->trace, source), column->slot)
                    : lane_value(rows->trace, &rows->trace->lanes.items[source], column->slot);
    if (column->flags && !column->words)
        return (value & column->flags) != 0;
    if (column->flags)
        return value & column->flags ? value & column->flags : GS_NONE;
    return column->derive && value != GS_NONE ? column->derive(rows, value) : value;
}

const char *gs_relation_text(const struct gs_relation_rows *rows,
                             const struct gs_relation_column *column, int64_t value,
                             struct gs_arena *arena)
{
    if (value == GS_NONE)
        return NULL;
    if (column->words)
        return column
            ->words[__builtin_ctzll((uint64_t)value) - __builtin_ctzll((uint64_t)column->flags)];
    return column->spell ? column->spell(rows, value, arena) : gs_trace_string(rows->trace, value);
}

static void read_stored(const struct gs_relation_rows *rows, const struct gs_table *table,
                        enum gs_column column, int64_t *out)
{
    struct gs_chunk_view view = gs_table_view(table, rows->block, column);

    if (!rows->indexes)
        gs_chunk_unpack(&view, 0, rows->count, out);
    for (size_t i = 0; rows->indexes && i < rows->count; i++)
        out[i] = gs_chunk_value(&view, rows->indexes[i]);
}

static void read_ends(const struct gs_relation_rows *rows, int64_t *out)
{
    int64_t durations[GS_BLOCK_ROWS];

    read_stored(rows, table_of(rows), GS_COL_START, out);
    read_stored(rows, table_of(rows), GS_COL_DURATION, durations);
    for (size_t i = 0; i < rows->count; i++)
        out[i] = out[i] == GS_NONE || durations[i] == GS_NONE ? GS_NONE : out[i] + durations[i];
}

/* What the column's values are made from. */
static void read_sources(const struct gs_relation_rows *rows,
                         const struct gs_relation_column *column, int64_t *out)
{
    if (!has_column(rows->relation, column)) {
        for (size_t i = 0; i < rows->count; i++)
            out[i] = GS_NONE;
    } else if (column->slot == GS_SLOT_POSITION) {
        for (size_t i = 0; i < rows->count; i++)
            out[i] = gs_position(rows->block, rows->indexes ? rows->indexes[i] : i);
    } else if (column->slot == GS_SLOT_END) {
        read_ends(rows, out);
    } else {
        read_stored(rows,
                    column->traits & GS_LINKED ? &rows->links->of[rows->relation] : table_of(rows),
                    (enum gs_column)gs_slot_source(column->slot), out);
    }
}

void gs_relation_read_integers(const struct gs_relation_rows *rows,
                               const struct gs_relation_column *column, int64_t *out)
{
    int64_t source = GS_NONE, value = GS_NONE;

    read_sources(rows, column, out);
    if (!column->derive && gs_slot_source(column->slot) == column->slot)
        return;
    for (size_t i = 0; i < rows->count; i++) {
        if (out[i] != source) {
            source = out[i];
            value = gs_relation_value(rows, column, source);
        }
        out[i] = value;
    }
}

void gs_relation_read_reals(const struct gs_relation_rows *rows,
                            const struct gs_relation_column *column, double *out)
{
    int64_t bits[GS_BLOCK_ROWS];
    size_t count = rows->count;

    read_sources(rows, column, bits);
    for (size_t i = 0; i < count; i++)
        out[i] = gs_column_to_real(bits[i]);
}

void gs_relation_read_texts(const struct gs_relation_rows *rows,
                            const struct gs_relation_column *column, struct gs_slice *out,
                            struct gs_arena *arena)
{
    size_t count = rows->count;
    int64_t sources[GS_BLOCK_ROWS];
    /* Labels and paths repeat, so each is spelt once: the row that last had a source, plus one. */
    uint16_t seen[256] = { 0 };

    read_sources(rows, column, sources);
    for (size_t i = 0; i < count; i++) {
        uint16_t *last = &seen[(uint64_t)sources[i] % GS_COUNT(seen)];

        if (*last && sources[*last - 1] == sources[i])
            out[i] = out[*last - 1];
        else
            out[i] = gs_slice_of(
                gs_relation_text(rows, column, gs_relation_value(rows, column, sources[i]), arena));
        *last = (uint16_t)(i + 1);
    }
}
