/* A table written to a temporary part from plain rows, which remain as the reference. */
#ifndef GS_TESTS_STORED_TABLE_H
#define GS_TESTS_STORED_TABLE_H

#include "trace/store/table_writer.h"

enum {
    TEST_IDENTITY = 77,
    TEST_SECTION = 5,
    TEST_COLUMN_COUNT = 6,
};

struct test_row {
    int64_t start, duration, lane, row, correlation, work_duration;
};

extern const enum gs_column test_columns[TEST_COLUMN_COUNT];

/* GS_NONE for a column that the rows lack. */
int64_t test_row_value(const struct test_row *row, enum gs_column column);
void test_sort_rows(struct test_row *rows, size_t count, enum gs_order order);

/* Batches of rows are dealt to the workers in turn. With GS_BY_BLOCK, each batch is one block. */
struct test_plan {
    enum gs_order order;
    size_t workers, batch_rows;
    bool ends_runs; /* after every batch */
};

struct test_store {
    char *folder;
    int fd;
    struct gs_part *part;
    struct gs_table table;
};

/* An empty file, with no part mapped. */
struct test_store test_store_new(void);
/* Writes the rows, then maps the finished part. */
struct test_store test_store_of(const struct test_row *rows, size_t count, struct test_plan plan);
void test_store_free(struct test_store *store);

/* The position of every row, in order. The caller frees it. */
int64_t *test_positions(const struct gs_table *table);

#endif
