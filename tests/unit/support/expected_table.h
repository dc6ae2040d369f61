/* A table whose content is known, to hold a database's scans and rows against. */
#ifndef GS_TESTS_EXPECTED_TABLE_H
#define GS_TESTS_EXPECTED_TABLE_H

#include <sqlite3.h>

#include "codec/parquet/writer.h"

enum {
    EXPECTED_MAX_COLUMNS = 128
};

/* A missing value is GS_NONE, NAN or a NULL slice. Free `arena` after use. */
struct expected_table {
    struct gs_arena arena;
    size_t rows;
    size_t column_count;
    struct gs_scan_column columns[EXPECTED_MAX_COLUMNS];
    struct {
        int64_t *integers;
        double *reals;
        struct gs_slice *texts;
    } values[EXPECTED_MAX_COLUMNS];
};

struct scan_outcome {
    int rc;
    struct gs_error err;
    size_t rows;
    size_t wrong_rows; /* with another value than expected, repeated, or out of order */
    size_t pieces;
    struct gs_scan_losses losses;
};

/* Adds a column of `table->rows` missing values, and returns its index. */
size_t expected_add_column(struct expected_table *table, const char *name, enum gs_value_type type);
/* Each column takes the type of its first value; one with none is an integer. */
void expected_from_query(struct expected_table *table, sqlite3 *db, const char *query);

/* Writes FOLDER/NAME.parquet with our writer, in batches of uneven sizes. */
struct gs_parquet_written expected_write(const struct expected_table *table, const char *folder,
                                         const char *name, size_t group_rows);

/* Scans FOLDER/NAME.parquet for the expected columns, of which it takes at most a scan's worth
 * from `first_column` on. */
struct scan_outcome expected_scan(const struct expected_table *table, const char *folder,
                                  const char *name, size_t first_column, size_t threads);
/* Asserts that scans give the table exactly, and so do some single rows. */
void expected_assert_equal(const struct expected_table *table, const char *folder,
                           const char *name);

#endif
