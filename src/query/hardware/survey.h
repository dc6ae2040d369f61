/* The hosts that a trace's files describe, merged by name. */
#ifndef GS_QUERY_HARDWARE_SURVEY_H
#define GS_QUERY_HARDWARE_SURVEY_H

#include "import/describe/describe.h"
#include "query/common/query.h"

struct gs_machine {
    struct gs_host host;
    GS_VECTOR(const char *) files;
};

struct gs_host_survey {
    const struct gs_query *query;
    GS_VECTOR(struct gs_machine) machines;
    int64_t damaged_files;
    bool has_visible_gpus;
};

/* Set `query` in a zeroed one. It needs freeing either way. */
int gs_survey_hosts(struct gs_host_survey *survey, struct gs_error *err);
void gs_host_survey_free(struct gs_host_survey *survey);

#endif
