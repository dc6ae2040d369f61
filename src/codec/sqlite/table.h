/* What is known of one table or view. */
#ifndef GS_CODEC_SQLITE_TABLE_H
#define GS_CODEC_SQLITE_TABLE_H

#include <strings.h>

#include "codec/sqlite/record.h"

struct gs_sqlite_column {
    const char *name;
    bool is_rowid;    /* an INTEGER PRIMARY KEY, which records hold as null */
    bool holds_reals; /* whole numbers are stored as integers, but are reals */
    /* For rows that were written before the column was added. */
    struct gs_sqlite_value default_value;
    bool has_unusual_default; /* only the library can work it out */
};

struct gs_sqlite_table {
    const char *name;
    const char *sql;
    uint32_t root_page; /* 0 for a view or a virtual table */
    /* The rest is found on first use. */
    bool is_described;
    bool needs_library;
    const char *rowid_name; /* what selects the rowid; NULL if there is none */
    struct gs_sqlite_column *columns;
    size_t column_count; /* 0 if the definition is damaged */
};

static inline const struct gs_sqlite_column *
gs_sqlite_find_column(const struct gs_sqlite_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (strcasecmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    }
    return NULL;
}

#endif
