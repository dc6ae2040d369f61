/* The model as flat relations that know no vendor, for SQL and for exports. They hold the events
 * that every verb counts, and never an environment, a program's arguments or its folder. */
#ifndef GS_EXPORT_RELATIONS_H
#define GS_EXPORT_RELATIONS_H

#include "codec/database.h"
#include "result/result.h"
#include "trace/links.h"

/* A relation's id is its gs_kind, or one of these. */
enum {
    GS_RELATION_FRAMES = GS_KIND_COUNT,
    GS_RELATION_SAMPLE_FRAMES,
    GS_RELATION_PROCESSES,
    GS_RELATION_GPUS,
    GS_RELATION_DEVICES,
    GS_RELATION_CODE_OBJECTS,
    GS_RELATION_FILES,
    GS_RELATION_QUALITY,
    GS_RELATION_HEADER,
    GS_RELATION_COUNT,
    GS_FIRST_FACT_RELATION = GS_RELATION_PROCESSES, /* those before it are tables of the store */
    GS_FIRST_EXPORT_RELATION = GS_RELATION_QUALITY, /* SQL has only those before it */
};

enum {
    GS_MOST_RELATION_COLUMNS = 63,
    GS_EXPORT_SCHEMA = 1, /* raise it when an older gpuscope would misread an export */
};

enum gs_relation_type {
    GS_RELATION_INTEGER, /* int64_t, null as GS_NONE */
    GS_RELATION_REAL,    /* double, null as NAN */
    GS_RELATION_TEXT,    /* a gs_slice of clean UTF-8 with a terminator after it, null as NULL */
};

/* As SQL spells them. */
extern const char *const gs_relation_type_names[];

/* Where the model keeps a value of an event or frame: a gs_column, or one of these. */
enum {
    GS_SLOT_FLAGS = GS_COLUMN_COUNT,
    GS_SLOT_CODE,
    GS_SLOT_NAME,
    GS_SLOT_SHORT_NAME,
    GS_SLOT_VARIANT,
    GS_SLOT_HOST,
    GS_SLOT_PID,
    GS_SLOT_RANK,
    GS_SLOT_GLOBAL_ID,
    GS_SLOT_THREAD,
    GS_SLOT_DOMAIN,
    GS_SLOT_DOMAIN_NAME,
    GS_SLOT_DEVICE,
    GS_SLOT_CONTEXT,
    GS_SLOT_STREAM,
    GS_SLOT_END,
    GS_SLOT_POSITION, /* also the number of a fact's row */
    GS_SLOT_COUNT,
    GS_FIRST_LABEL_SLOT = GS_SLOT_FLAGS,
    GS_FIRST_LANE_SLOT = GS_SLOT_HOST,
};

/* By gs_clock. */
extern const char *const gs_clock_names[GS_CLOCK_MONOTONIC + 1];

/* What an export says of itself. */
struct gs_export_header {
    int64_t event_count, sample_count; /* the events include the samples */
    int64_t base_time;                 /* add it to a written time to get the trace's */
    const struct gs_quality *quality;
    size_t quality_count;
};

/* Some rows of one block of a relation. Blocks are those of its table in the store. */
struct gs_relation_rows {
    const struct gs_trace *trace; /* the samples part's, if gs_relation_is_sampled */
    const struct gs_links *links; /* may be NULL unless the column needs links */
    size_t relation, block;
    size_t count;
    const uint16_t *indexes;               /* within the block; NULL for its first `count` rows */
    const struct gs_export_header *header; /* NULL outside an export */
};

enum gs_column_trait {
    GS_DERIVED = 1 << 0,  /* follows from other columns, so it is neither drawn nor read back */
    GS_LINKED = 1 << 1,   /* its slot is a column of the links */
    GS_MINOR = 1 << 2,    /* left out of `events` */
    GS_NOT_DRAWN = 1 << 3 /* no argument in a timeline */
};

struct gs_relation_column {
    const char *name;
    enum gs_relation_type type;
    const char *help;
    unsigned relations; /* that have it; 0 for all kinds whose tables have the slot */
    unsigned slot;
    unsigned traits;
    /* The label's flags that it shows: an integer is 1 if they are set, and a text is the word of
     * the one that is. */
    int64_t flags;
    const char *const *words;
    const char *argument; /* its name in a timeline, where PyTorch has one */
    /* Without these, an integer is the slot's value and a text is the trace's string of it. */
    int64_t (*derive)(const struct gs_relation_rows *rows, int64_t value);
    const char *(*spell)(const struct gs_relation_rows *rows, int64_t value,
                         struct gs_arena *arena);
};

struct gs_relation {
    const char *name, *help;
    size_t column_count;
    const struct gs_relation_column *columns[GS_MOST_RELATION_COLUMNS];
};

struct gs_relation gs_relation_of(size_t relation);
/* "events": a `kind` column, then those of all the kinds but the minor ones. Its rows are read kind
 * by kind, and a column that a kind lacks is null. */
struct gs_relation gs_relation_of_kinds(unsigned kinds);
/* The column's place, or -1. */
int gs_relation_find(const struct gs_relation *relation, const char *column);

static inline struct gs_scan_column gs_scan_column_of(const struct gs_relation_column *column)
{
    return (struct gs_scan_column){ column->name, column->type == GS_RELATION_TEXT ? GS_VALUE_TEXT
                                                  : column->type == GS_RELATION_REAL
                                                      ? GS_VALUE_REAL
                                                      : GS_VALUE_INTEGER };
}

/* Of the kind's events in a timeline. For GS_KIND_COUNT, that of a row of facts. */
const char *gs_category(enum gs_kind kind);
/* The argument that has the number of the trace's files, if there are several. */
#define GS_FILES_ARGUMENT "files"

static inline bool gs_relation_is_sampled(size_t relation)
{
    return relation == GS_CPU_SAMPLE || relation == GS_RELATION_SAMPLE_FRAMES;
}

/* These need the `trace`, `relation` and `header` of the rows. */
size_t gs_relation_block_count(const struct gs_relation_rows *rows);
/* Of the rows' block: at most GS_BLOCK_ROWS. */
size_t gs_relation_block_rows(const struct gs_relation_rows *rows);

/* These fill `rows->count` values, and any thread may call them. Texts live in the trace or in the
 * arena, which is marked as failed when memory runs out. */
void gs_relation_read_integers(const struct gs_relation_rows *rows,
                               const struct gs_relation_column *column, int64_t *out);
void gs_relation_read_reals(const struct gs_relation_rows *rows,
                            const struct gs_relation_column *column, double *out);
void gs_relation_read_texts(const struct gs_relation_rows *rows,
                            const struct gs_relation_column *column, struct gs_slice *out,
                            struct gs_arena *arena);

/* The slot whose value tells this one's: a label's, a lane's, or itself. */
static inline unsigned gs_slot_source(unsigned slot)
{
    if (slot < GS_FIRST_LABEL_SLOT || slot >= GS_SLOT_END)
        return slot;
    return slot < GS_FIRST_LANE_SLOT ? GS_COL_LABEL : GS_COL_LANE;
}

/* One value from that of the source slot: an integer, a real's bits, or what a text is made of. */
int64_t gs_relation_value(const struct gs_relation_rows *rows,
                          const struct gs_relation_column *column, int64_t source);
/* The text of such a value, or NULL. */
const char *gs_relation_text(const struct gs_relation_rows *rows,
                             const struct gs_relation_column *column, int64_t value,
                             struct gs_arena *arena);

/* Whether CSV has the text after an apostrophe. That goes for a formula, and so that it can be
 * undone, for a formula after any apostrophes of its own. */
bool gs_csv_guards(struct gs_slice text);

/* A program's name without its folder, which may name a user. */
const char *gs_without_folder(const char *name);

#endif
