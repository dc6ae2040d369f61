/* The lists of columns that relations are made of. */
#ifndef GS_EXPORT_COLUMNS_H
#define GS_EXPORT_COLUMNS_H

#include "export/relations.h"

struct gs_column_list {
    const char *name, *help;
    const struct gs_relation_column *columns;
    size_t count;
};

/* event_columns.c. The columns of a list are those of all kinds, or of both tables of frames. */
struct gs_column_list gs_stored_columns(size_t relation);
extern const struct gs_relation_column gs_kind_column;

/* fact_columns.c */
struct gs_column_list gs_fact_columns(size_t relation);
size_t gs_fact_count(const struct gs_relation_rows *rows);

#endif
