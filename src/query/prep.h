/* The work of `prep`, for verbs that word its answer differently. */
#ifndef GS_QUERY_PREP_H
#define GS_QUERY_PREP_H

#include "query/common/query.h"

struct gs_preparation {
    struct gs_query *query;
    struct gs_list parts; /* of gs_cache_part_shape */
    const char *folder;
    bool is_fresh;
};

extern const struct gs_shape gs_cache_part_shape;
extern const struct gs_flag gs_flag_status;

/* Builds every part, unless the call has --status, and adds a table of them to the result. */
int gs_prepare(const struct gs_call *call, struct gs_result *result, struct gs_preparation *state,
               struct gs_error *err);

#endif
