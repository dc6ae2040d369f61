/* The model as flat relations that know no vendor, for SQL and for exports. They hold the events
 * that every verb counts, and never an environment or a program's arguments. */
#ifndef GS_EXPORT_RELATIONS_H
#define GS_EXPORT_RELATIONS_H

#include "trace/links.h"

/* A relation's id is its gs_kind, or one of these. */
enum {
    GS_RELATION_PROCESSES = GS_KIND_COUNT,
    GS_RELATION_DEVICES,
    GS_RELATION_COUNT,
    GS_MOST_RELATION_COLUMNS = 63,
};

enum gs_relation_type {
    GS_RELATION_INTEGER, /* int64_t, null as GS_NONE */
    GS_RELATION_TEXT,    /* a gs_slice of clean UTF-8 with a terminator after it, null as NULL */
};

/* Some rows of one block of a relation. Blocks of events are those of `trace->events[relation]`. */
struct gs_relation_rows {
    const struct gs_trace *trace; /* for GS_CPU_SAMPLE, that of the samples part */
    const struct gs_links *links; /* may be NULL unless the column needs links */
    size_t relation, block;
    size_t count;
    const uint16_t *indexes; /* within the block; NULL for its first `count` rows */
};

struct gs_relation_column {
    const char *name;
    enum gs_relation_type type;
    const char *help;
    unsigned kinds; /* that have it; 0 for all whose tables have `stored` */
    /* A value starts as this column of the event or its links, or as a small relation's row
     * number. An integer with no `derive` is that value as it is. */
    enum gs_column stored;
    bool needs_links;
    int64_t (*derive)(const struct gs_relation_rows *rows, int64_t value);
    struct gs_slice (*spell)(const struct gs_relation_rows *rows, int64_t value,
                             struct gs_arena *arena);
};

struct gs_relation {
    const char *name, *help;
    size_t column_count;
    const struct gs_relation_column *columns[GS_MOST_RELATION_COLUMNS];
};

struct gs_relation gs_relation_of(size_t relation);
/* "events": a `kind` column, then every column that one of the kinds has. Its rows are read kind by
 * kind, and a column that a kind lacks is null. */
struct gs_relation gs_relation_of_kinds(unsigned kinds);

size_t gs_relation_block_count(const struct gs_trace *trace, size_t relation);
/* At most GS_BLOCK_ROWS. */
size_t gs_relation_block_rows(const struct gs_trace *trace, size_t relation, size_t block);

/* These fill `rows->count` values, and any thread may call them. Texts live in the trace or in the
 * arena, which is marked as failed when memory runs out. */
void gs_relation_read_integers(const struct gs_relation_rows *rows,
                               const struct gs_relation_column *column, int64_t *out);
void gs_relation_read_texts(const struct gs_relation_rows *rows,
                            const struct gs_relation_column *column, struct gs_slice *out,
                            struct gs_arena *arena);

#endif
