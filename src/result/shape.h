/* A result is plain C structs, and a shape describes one. JSON, CSV, tables and schemas are all
 * made by walking shapes, so a field is declared once. */
#ifndef GS_RESULT_SHAPE_H
#define GS_RESULT_SHAPE_H

#include "base/arena.h"

enum gs_type {
    /* int64_t, missing as GS_NONE. The five differ only in how people are shown them. */
    GS_INTEGER,   /* an id or a code */
    GS_QUANTITY,  /* a count */
    GS_DURATION,  /* nanoseconds */
    GS_TIMESTAMP, /* nanoseconds on the trace's clock */
    GS_BYTES,
    /* double, missing as NAN. */
    GS_REAL,
    GS_REAL_DURATION, /* nanoseconds */
    GS_PERCENT,       /* 0 to 100 */
    GS_RATIO,         /* 0 to 1 */
    /* int64_t holding 0 or 1, missing as GS_NONE. */
    GS_BOOLEAN,
    /* const char *, missing as NULL. */
    GS_TEXT,
    GS_SYMBOL, /* a C++ name or a path of ranges, which tables shorten to fit */
    GS_JSON,   /* a JSON value of our own making, which is part of the answer as it stands */
    /* A pointer to a struct of the field's shape, missing as NULL. */
    GS_OBJECT,
    /* A struct of the field's shape, in place, whose fields count as the outer struct's own. */
    GS_INLINE,
    /* struct gs_list, missing while it has neither `items` nor `fetch`. */
    GS_OBJECTS,  /* of structs of the field's shape */
    GS_INTEGERS, /* of int64_t */
    GS_TEXTS,    /* of const char * */
    GS_MEMBERS,  /* of struct gs_member: an object whose names are known only at run time */
    /* A struct gs_member in place, whose type varies by item. It is never missing, though it may
     * be null, and its field's name may be any text. */
    GS_VARIANT,
};

static inline bool gs_type_is_integer(enum gs_type type)
{
    return type <= GS_BYTES;
}

static inline bool gs_type_is_real(enum gs_type type)
{
    return type >= GS_REAL && type <= GS_RATIO;
}

static inline bool gs_type_is_text(enum gs_type type)
{
    return type >= GS_TEXT && type <= GS_JSON;
}

static inline bool gs_type_is_struct(enum gs_type type)
{
    return type == GS_OBJECT || type == GS_INLINE;
}

enum gs_presence {
    GS_ALWAYS,   /* null when missing */
    GS_OPTIONAL, /* left out when missing */
    GS_UNLISTED, /* for table views only: never in JSON, CSV or a schema */
};

struct gs_field {
    const char *name;
    size_t offset;
    enum gs_type type;
    enum gs_presence presence;
    const char *help;
    const struct gs_shape *shape;
};

struct gs_shape {
    size_t size;
    const struct gs_field *fields;
    size_t field_count;
    bool is_open; /* it stands for shapes that are made at run time, with more fields */
};

/* GS_FIELD(struct row, total_ns, GS_DURATION, GS_ALWAYS, "Sum of the durations") and, for nested
 * structs, their shape as one more argument. */
#define GS_FIELD(owner, member, ...)                  \
    {                                                 \
#member, offsetof(owner, member), __VA_ARGS__ \
    }
#define GS_SHAPE(owner, fields)                 \
    {                                           \
        sizeof(owner), fields, GS_COUNT(fields) \
    }

/* Items in memory, or structs made one at a time so that a long answer can stream. */
struct gs_list {
    size_t count;
    const void *items;
    /* Fills a blank item. What it points to may live in `scratch`. Any order, any number of times.
     */
    void (*fetch)(const void *source, size_t index, void *item, struct gs_arena *scratch);
    const void *source;
};

struct gs_member {
    const char *name;
    enum gs_type type; /* GS_INTEGER, GS_REAL, GS_BOOLEAN, GS_TEXT or GS_SYMBOL */
    int64_t integer;
    double real;
    const char *text;
};

/* Marks every field as missing, so that a forgotten one cannot read as 0. */
void gs_shape_blank(const struct gs_shape *shape, void *item);
/* An array of blank structs; never NULL for a count of 0. NULL when memory runs out. */
void *gs_shape_new(const struct gs_shape *shape, size_t count, struct gs_arena *arena);

bool gs_field_is_missing(const struct gs_field *field, const void *item);

/* Finds a field by a dotted path such as "cpu.start_ns", through objects and inline structs, and
 * the struct that holds it in `item`. `*holder` is NULL if `item` or an object on the way is.
 * NULL if the shape has no such field. */
const struct gs_field *gs_shape_find(const struct gs_shape *shape, const char *path,
                                     const void *item, const void **holder);

/* Item `index` of a list of structs. NULL when memory runs out. */
const void *gs_list_item(const struct gs_list *list, const struct gs_shape *shape, size_t index,
                         struct gs_arena *scratch);

/* A list over a copy of the values. */
struct gs_list gs_list_of_integers(struct gs_arena *arena, const int64_t *values, size_t count);

#endif
