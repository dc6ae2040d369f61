/* The answer of `gaps`, for verbs that build on it. */
#ifndef GS_QUERY_GAPS_GAPS_H
#define GS_QUERY_GAPS_GAPS_H

#include "query/gaps/finder.h"

extern const struct gs_shape gs_gap_row_shape, gs_device_use_shape;
extern const struct gs_view_column gs_gap_columns[], gs_device_use_columns[];

/* Answers the flags of the query's call. The answer lives as long as the result. */
int gs_gaps_answer(struct gs_query *query, struct gs_gap_search **out, struct gs_error *err);
struct gs_list gs_gap_rows(const struct gs_gap_search *search);
/* Busy and idle time of each device that was asked about and has work. */
struct gs_list gs_device_use_rows(const struct gs_gap_search *search);

/* Adds the next step that looks into the first gap. */
void gs_suggest_gap(const struct gs_gap_search *search);

extern const struct gs_shape gs_stream_use_shape;
struct gs_list gs_stream_use_rows(const struct gs_gap_search *search);

#endif
