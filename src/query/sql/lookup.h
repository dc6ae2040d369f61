/* A hash index over some columns of a relation. SQLite makes none for a virtual table, and a join
 * without one takes quadratic time. */
#ifndef GS_QUERY_SQL_LOOKUP_H
#define GS_QUERY_SQL_LOOKUP_H

#include "export/relations.h"

struct gs_lookup {
    size_t relation;
    uint64_t columns;  /* a bit for each one's place in the table */
    uint64_t work;     /* rows that scans have read for want of it */
    uint32_t *buckets; /* where each starts in `positions`; NULL until it is built */
    uint32_t *positions;
    size_t bucket_mask;
};

/* Rising positions: every row with the wanted values, and a few others. */
struct gs_candidates {
    const uint32_t *next, *end;
};

/* A row's hash is the sum of its columns'. */
uint64_t gs_lookup_hash_integer(size_t column, int64_t value);
uint64_t gs_lookup_hash_text(size_t column, struct gs_slice text);

/* `source` gives the trace, its links and the relation. False when memory runs out. A relation with
 * too many rows stays without an index. */
bool gs_lookup_build(struct gs_lookup *lookup, const struct gs_relation *table,
                     struct gs_relation_rows source);
struct gs_candidates gs_lookup_find(const struct gs_lookup *lookup, uint64_t hash);
/* Drops the candidates before the position. */
void gs_candidates_skip(struct gs_candidates *candidates, int64_t position);
void gs_lookup_free(struct gs_lookup *lookup);

#endif
