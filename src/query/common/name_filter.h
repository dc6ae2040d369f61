/* --name, --name-regex and --nvtx: patterns over the names of events. */
#ifndef GS_QUERY_COMMON_NAME_FILTER_H
#define GS_QUERY_COMMON_NAME_FILTER_H

#include "query/common/query.h"

extern const struct gs_flag gs_flag_name, gs_flag_name_regex;

struct gs_name_filter;

/* `*out` is NULL, which passes every name, if both patterns are. It lives as long as the result. */
int gs_name_filter_new(const struct gs_query *query, const char *glob, const char *regex,
                       unsigned kinds, struct gs_name_filter **out, struct gs_error *err);
/* From --name and --name-regex. */
int gs_name_filter_parse(const struct gs_query *query, unsigned kinds, struct gs_name_filter **out,
                         struct gs_error *err);

/* A range passes by its label or by its whole text. Any thread may call it. */
bool gs_name_filter_passes(struct gs_name_filter *filter, enum gs_kind kind, int64_t position,
                           int64_t label);
/* The same for a position in another table, such as the scopes. */
bool gs_name_filter_passes_in(struct gs_name_filter *filter, const struct gs_table *table,
                              int64_t position, int64_t label);

#endif
