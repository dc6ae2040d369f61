/* A thread trace's waves as a Perfetto file, for the verb `export`. */
#ifndef GS_ATT_VERBS_PERFETTO_H
#define GS_ATT_VERBS_PERFETTO_H

#include "att/verbs/query.h"
#include "output/sink.h"

/* Writes what the query's filters and --type choose, and counts the slices and readings. */
int gs_att_write_perfetto(const struct gs_att_query *query, struct gs_sink *out, int64_t *events,
                          struct gs_error *err);

#endif
